"""From a diagnosis to an install: what it would change, what came of it, and the way back."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from dataclasses import replace
from typing import Collection, NamedTuple

from ..advice import managers, offers
from ..advice.managers import Manager
from ..advice.managers.base import own_command
from ..fixes.install import is_on_record, journal, resolving, transaction
from ..fixes.install.environment import Environment
from ..fixes.install.journal import Record
from ..fixes.install.restoring import WayBack
from ..fixes.install.running import Show, failure
from ..machine import Machine
from ..model import Change, Diagnosis, FixError, Install, InstallFix, Preview, StepFix
from ..words import listed
from . import answers, changes


class Outcome(NamedTuple):
    changes: tuple[Change, ...]
    needs_restart: bool
    kept: str  # what to tell of a fix that was remembered with it
    way_back: str  # the command that takes this install back


def planned(diagnosis: Diagnosis) -> InstallFix | None:
    """One install for all the gravest findings, where theirs can go together."""
    if not diagnosis.installs:
        return None
    first, *others = diagnosis.installs
    alike = [
        f
        for f in others
        if _kind(f) == _kind(first) and f.install != first.install and _is_plain(f)
    ]
    if not alike or not _is_plain(first):
        return first
    whole = _together([fix.install for fix in (first, *alike)])
    fix = offers.fix(
        managers.named(Machine.here(), first.manager), "Install what is missing", whole
    )
    if not isinstance(fix, InstallFix):
        return first
    return replace(first, install=whole) if first.keeps_fix_for else fix


def _is_plain(fix: InstallFix) -> bool:
    return not (fix.install.source or fix.install.remove or fix.install.origin)


def _together(each: list[Install]) -> Install:
    return each[0]._replace(
        requirements=tuple(dict.fromkeys(text for part in each for text in part.requirements)),
        conda=tuple(dict.fromkeys(text for part in each for text in part.conda)),
        then="restart" if any(part.then == "restart" for part in each) else "fix",
    )


def _kind(fix: InstallFix) -> tuple[str, ...]:
    return fix.manager, fix.install.verb


def preview(diagnosis: Diagnosis, show: Show) -> Preview:
    if notice := unfinished():
        raise FixError(notice)
    fix = planned(diagnosis)
    if not fix:
        raise FixError(
            "There is nothing to install."
            if diagnosis.ok
            else "No install that can be run from here would cure this."
        )
    return resolving.preview(fix, show)


def carry_out(agreed: Preview, also: Collection[str], show: Show) -> Outcome:
    """`also` names the packages beyond the plan that the user has agreed to."""
    manager = Environment(agreed.fix.manager).manager
    touched = {change.name for change in agreed.changes if change.old}
    # Which files a conda package has is not read, so its plan decides.
    is_stale = bool(touched & _in_use(manager.machine)) or (
        agreed.fix.install.then == "restart" and (not touched or not manager.uses_pypi)
    )
    try:
        install = transaction.carry_out(agreed, also, show)
    except transaction.Unrestored as error:
        raise FixError(f"{error} {unfinished()}".strip()) from None
    return Outcome(agreed.changes, is_stale, _keep_fix(agreed.fix), command("--back", install))


def _keep_fix(installed: InstallFix) -> str:
    """Keeps the fix that the new files need, if the plan said so. Returns what to tell the user."""
    package = installed.keeps_fix_for
    fix = answers.of_target(package).diagnosis.recommended if package else None
    if not fix:
        return ""
    try:
        return changes.remember([fix], for_every_python=True)
    except FixError as error:
        return f"The fix that {package} needs could not be kept: {error}"


def _forget_fixes_without_files(had_files: list[StepFix]) -> None:
    for fix in had_files:
        if not all(map(os.path.exists, fix.files)):
            changes.forget(fix)


def command(*words: str) -> str:
    """`cudadiag install` with these words, as it is typed here."""
    return own_command(Machine.here(), *words)


def unfinished(also_stopped: bool = False) -> str:
    """What to tell the user of an install that is running or was cut off, or "".

    With `also_stopped`, it tells once of an install that ended without changing anything.
    """
    if not journal.existing_folder():
        return ""
    try:
        with suppress(OSError), transaction.opened(0.2) as opened:
            for record in opened.records():
                if record.state == "applying":
                    return (
                        f"An install was cut off, so {_names(record)} may be broken.\n"
                        f"To finish it, run: {command('--finish')}\n"
                        f"To put everything back as it was, run: {command('--back')}"
                    )
                if record.state != "done" and also_stopped:
                    record.delete()
                    end = "was taken back" if record.state == "stopped" else "changed nothing"
                    return f"The install of {_names(record)} did not finish, and {end}."
    except journal.Busy:
        with suppress(OSError):
            for record in journal.read(journal.existing_folder())[-1:]:
                if record.state in ("fetching", "applying"):
                    return f"The install of {_names(record)} is still running. Wait for its end."
    return ""


def _names(record: Record) -> str:
    return listed(change.name for change in record.changes)


def go_back(install: str | None) -> str:
    """Takes back the install with that id, or else the latest. Returns what to tell the user."""
    kept: list[StepFix] = []
    with suppress(FixError):  # a damaged file is reported where it matters
        kept = [fix for fix, stale in changes.remembered() if not stale]
    record, left = _taken_back(install, only_if_cut_off=False)
    with suppress(FixError):
        _forget_fixes_without_files(kept)
    undone = listed(change.name for change in record.changes if change.name not in left)
    said = [f"Went back: {undone} as before the install."] * bool(undone)
    if left:
        said.append(
            f"Left as it is now, because you have changed it or come to need it since the install "
            f"was cut off: {listed(left, len(left))}."
        )
    in_a_kernel = undone and Machine.here().process.in_ipython
    return " ".join([*said, *["Restart the kernel."] * bool(in_a_kernel)])


def finish(show: Show) -> Outcome:
    """From the start, since nobody knows how far the manager had got."""
    record, _ = _taken_back(None, only_if_cut_off=True)
    again = resolving.preview(record.fix, show)
    if not again.changes:
        return Outcome(record.changes, True, _keep_fix(record.fix), "")
    if not (set(again.changes) <= set(record.changes) and set(again.beyond) <= set(record.also)):
        raise FixError(
            "The install was taken back. It would now make other changes than those that you "
            "agreed to, so diagnose again."
        )
    return carry_out(again, again.beyond, show)


def _taken_back(install: str | None, only_if_cut_off: bool) -> tuple[Record, list[str]]:
    """Also gives what had to stay as it is."""
    if not is_on_record():
        raise _no_record(install, only_if_cut_off)
    try:
        with transaction.opened() as opened:
            record = _chosen(opened.records(), install, only_if_cut_off)
            way = WayBack(record)
            if record.state == "done" and (obstacle := way.obstacle()):
                raise _refusal(record, obstacle, way.here.manager)
            left = transaction.restore(way)
            record.delete()
            return record, left
    except OSError as error:
        raise failure("Going back", str(error)) from None


def _chosen(records: list[Record], install: str | None, only_if_cut_off: bool) -> Record:
    """One that was cut off comes before any other."""
    cut_off = [record for record in records if record.state == "applying"]
    done = [record for record in records[::-1] if record.state == "done" and not only_if_cut_off]
    record = next((record for record in (*cut_off, *done) if install in (None, record.id)), None)
    if not record:
        raise _no_record(install, only_if_cut_off)
    if cut_off and record not in cut_off:
        raise FixError("Another install was cut off. Finish that one first, or take it back.")
    return record


def _no_record(install: str | None, only_if_cut_off: bool) -> FixError:
    if install:
        return FixError(
            f"This environment has no install {install!r} to take back. It may have been taken "
            "back already, or be more than a week old."
        )
    return FixError(
        "No install was cut off." if only_if_cut_off else "There is no install to take back."
    )


def _refusal(record: Record, obstacle: str, manager: Manager) -> FixError:
    by_hand = manager.by_hand(record.changes, record.fix.install.source)
    return FixError(
        f"The install of {_names(record)} was not taken back, because {obstacle}. Nothing was "
        "changed." + (by_hand and f"\nTo go back all the same, run:\n{by_hand}")
    )


def _in_use(machine: Machine) -> set[str]:
    """The distributions of which this process holds a module or a library."""
    packages, process = machine.packages, machine.process
    loaded = {
        owner.name
        for path in process.loaded
        if packages.package_of(path)
        for owner in packages.owners(path)
    }
    # What a failed import has left behind counts too.
    tops = {name.partition(".")[0] for name in list(sys.modules)}
    return loaded | {
        d.name
        for d in packages.distributions
        if tops.intersection(packages.import_names(d)) - {"nvidia"}
    }
