"""`try`: repeats a statement in fresh processes, to find the one change that makes it work."""

from __future__ import annotations

import ast
from contextlib import suppress
from typing import Sequence

from ..machine import Machine
from ..model import Diagnosis, Finding, Fix, passed
from ..words import listed, shortened
from . import trial, variations
from .trial import OwnModule, Say, Start, Trial

# An earlier import that fails by itself is not what is being looked for.
_EARLIER = "for _name in {!a}:\n    try: __import__(_name)\n    except Exception: pass\n"


def diagnose(machine: Machine, statement: str, imported: Sequence[str], say: Say) -> Diagnosis:
    """`imported` are the packages that were there before the statement, in their order."""
    start = Start.like(machine.process)._replace(installed=trial.installed_places(machine))
    try:
        return _search(machine, start, statement, imported, say)
    except OwnModule as file:
        summary = f"The trials stopped, so as not to run your own file {file} again and again."
    cure = Fix("Name an installed package that it imports", "%cudadiag try import PACKAGE")
    for change in variations.of_pythons_search(machine, start):  # that file may hide a package
        with suppress(OwnModule):
            if trial.run(change.start, statement).works:
                summary += f" Tested: {_quoted(statement)} works {change.words}."
                cure = change.cure
                break
    return Diagnosis((Finding("not-recognised", "error", summary, fixes=[cure]),))


def _search(
    machine: Machine, start: Start, whole: str, imported: Sequence[str], say: Say
) -> Diagnosis:
    own, statement = _split(whole)
    earlier = list(dict.fromkeys([*imported, *own]))
    say("trying it in a fresh process")
    alone = trial.run(start, statement)
    if not alone.works:
        return _by_its_surroundings(machine, start, statement, alone, say)
    say("trying it after the earlier imports")
    after = trial.run(start, _EARLIER.format(earlier) + statement) if earlier else alone
    if not after.works:
        return Diagnosis((_by_its_order(start, statement, earlier, after, say),))
    if own and not (as_given := trial.run(start, whole)).works:  # an import at its start fails
        return _by_its_surroundings(machine, start, whole, as_given, say)
    works = f"Tested: {_quoted(whole)} works in a fresh process"
    if not imported:
        return Diagnosis(checks=(passed(f"{works}."),))
    cure = Fix("Restart the kernel, and run it before your other code.")
    summary = f"{works}, also after the same imports. So the cause lies in what else has run."
    return Diagnosis((Finding("not-recognised", "error", summary, fixes=[cure]),))


def _split(statement: str) -> tuple[list[str], str]:
    """Imports at the start count as earlier ones, if more follows."""
    *leading, last = ast.parse(statement).body
    if not leading or not all(isinstance(node, ast.Import) for node in [*leading, last]):
        return [], statement
    names = [alias.name for node in leading if isinstance(node, ast.Import) for alias in node.names]
    return names, ast.get_source_segment(statement, last) or statement


def _quoted(statement: str) -> str:
    return f'"{shortened(statement, 120)}"'


def _how(result: Trial) -> str:
    words = f"It {result.outcome}" + (f" (exit status {result.status})" if result.status else "")
    return f"{words}, and last printed: {result.last_words}" if result.last_words else f"{words}."


def _by_its_order(
    start: Start, statement: str, earlier: Sequence[str], failed: Trial, say: Say
) -> Finding:
    """Halves the list, down to the first import after which it fails."""
    good, bad = 0, len(earlier)
    while bad - good > 1:
        middle = (good + bad) // 2
        say(f"trying it after {middle} of {len(earlier)} earlier imports")
        result = trial.run(start, _EARLIER.format(earlier[:middle]) + statement)
        good, bad, failed = (middle, bad, failed) if result.works else (good, middle, result)
    culprit = earlier[bad - 1]
    say(f"trying it before {culprit}")
    order = f"{statement}\nimport {culprit}"
    if trial.run(start, order + "\n" + _EARLIER.format(earlier[: bad - 1])).works:
        cure = Fix("Restart Python, and begin with this order, which worked", order)
    else:
        cure = Fix(
            "The other order fails too. Use the two in separate processes, or try other releases."
        )
    summary = f"Tested: {_quoted(statement)} works alone, and not once {culprit} has been imported."
    return Finding("already-loaded", "error", summary, evidence=[_how(failed)], fixes=[cure])


def _by_its_surroundings(
    machine: Machine, start: Start, statement: str, failed: Trial, say: Say
) -> Diagnosis:
    known, ruled_out = failed.diagnosis(machine) or Diagnosis(), ["in a fresh process"]
    for change in variations.of(machine, start, known):
        say(f"trying it {change.words}")
        if trial.run(change.start, f"{change.first}\n{statement}").works:
            summary = f"Tested: {_quoted(statement)} fails as things are, and works {change.words}."
            found = Finding(
                change.code, "error", summary, evidence=[_how(failed)], fixes=[change.cure]
            )
            return Diagnosis((found,))
        ruled_out.append(change.words)
    summary = (
        f"Tested: {_quoted(statement)} fails in a fresh process too, and no single change helps."
    )
    evidence = [_how(failed), f"It fails {listed(ruled_out, len(ruled_out))}."]
    cure = Fix(
        "The fault is likely in the packages themselves. Share this report with their makers."
    )
    nothing = Finding(
        "unexplained",
        "warning" if known.findings else "error",
        summary,
        evidence=evidence,
        fixes=[] if known.findings else [cure],
    )
    return known._replace(findings=(*known.findings, nothing))
