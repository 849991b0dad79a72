"""The questions that can be asked. None of them loads, imports or changes anything."""

from __future__ import annotations

import os
import sys
from typing import BinaryIO, Callable

from .. import limits
from ..machine import Machine
from ..model import CODES, SEVERITIES, Diagnosis, Failure, Finding, Fix
from ..rules import check, combine, variables
from .changes import STATE, this_machine
from .report import Report

_OFFERED = "_cudadiag_offered"


def diagnose(target: BaseException | str | os.PathLike[str]) -> Report:
    """Say why a load failed, given its exception; or predict the load of a target.

    A target is tried as a path, a library name, an import name, then a distribution name.
    """
    if isinstance(target, BaseException):
        return of_exception(target) or not_recognised(
            "This error is not a failed load of a native library."
        )
    if not isinstance(target, (str, os.PathLike)):
        raise TypeError(
            f"diagnose() takes an exception, a path or a name, not {type(target).__name__}"
        )
    name = os.fsdecode(target)
    if not name.strip() or "\0" in name:
        raise ValueError(f"{name!r} is not a path or a name")
    return ask(lambda machine: check.check(machine, name))


def explain(text: str | bytes) -> Report:
    """Diagnose from error or build output, which may come from another machine."""
    import io

    from ..evidence import reader

    if isinstance(text, bytes):
        return explain_file(io.BytesIO(text))
    if not isinstance(text, str):
        raise TypeError(f"explain() takes text, not {type(text).__name__}")
    return _explained(lambda: reader.read(text, pasted=True))


def explain_file(file: BinaryIO) -> Report:
    from ..evidence import decoding, reader

    return _explained(lambda: reader.read_pieces(decoding.chunks(file), pasted=True))


def _explained(read: Callable[[], Failure]) -> Report:
    try:
        report = of_failure(read())
    except limits.LimitError as error:
        return not_recognised(str(error))
    return report or not_recognised(
        "No failed load of a native library, and no CUDA build error, was recognised in this text."
    )


def env() -> Report:
    """What is installed, and whether this machine can serve it."""
    from ..rules import environment

    return ask(environment.diagnose)


def build(*, try_compile: bool = False) -> Report:
    """Which toolchain a CUDA build started from here would use, and whether it would work."""
    from ..rules import building

    return ask(lambda machine: building.diagnose(machine, try_compile))


def of_exception(error: BaseException, failure: Failure | None = None) -> Report | None:
    """`failure` is what is known of it, if that is more than the exception tells."""
    from ..evidence import exceptions

    # Kept on the exception, because only its identity tells it from a repeat after the fix.
    offered = vars(error).get(_OFFERED, set())
    report = of_failure(failure or exceptions.read(error), offered)
    if offered:
        vars(error)[_OFFERED] = offered
    return report


def of_failure(failure: Failure, offered: set[tuple[str, ...]] | None = None) -> Report | None:
    """None if it is not about a native library. `offered` collects the steps that would cure it."""
    if not (failure.loads or failure.symptoms or failure.importing):
        return None
    from ..rules import failures

    cures = set() if offered is None else offered

    def examine(machine: Machine) -> Diagnosis:
        fixed = any(step in cures for fix in STATE.fixes for step in fix._steps)
        found = failures.diagnose(machine, failure._replace(since_fixed=fixed)) or Diagnosis()
        errors = [finding for finding in found.findings if finding.severity == "error"]
        cures.update(tuple(step) for f in errors for fix in f.fixes for step in fix._steps)
        return found

    report = ask(examine)
    return report if report.findings or report._diagnosis.all_clear else None


def not_recognised(summary: str) -> Report:
    cure = Fix("If a GPU package misbehaves without an error, run %cudadiag check with its name.")
    return ask(lambda _: Diagnosis((Finding("not-recognised", "error", summary, fixes=(cure,)),)))


def ask(question: Callable[[Machine], Diagnosis], machine: Machine | None = None) -> Report:
    machine = machine or this_machine()
    try:
        if machine.process.system not in ("windows", "linux") or not machine.process.image:
            summary = (
                f"{machine.process.os_name} is not supported; ipy_cudadiag works on "
                "Windows, and on Linux with glibc."
            )
            found = Diagnosis((Finding("not-recognised", "error", summary),))
        else:
            found = question(machine)
        if not found.ok and found.libraries:
            found = combine.merge([found], *variables.findings(machine))
    except limits.LimitError as error:
        found = Diagnosis(
            (Finding("unexplained", "error", f"The diagnosis is incomplete. {error}"),)
        )
    skipped = tuple(f"{folder} did not answer, and was skipped." for folder in machine.disk.skipped)
    found = found._replace(
        findings=_in_order(found), notes=found.notes + skipped, context=_context(machine)
    )
    return Report(found, lambda: ask(question))


def _in_order(found: Diagnosis) -> tuple[Finding, ...]:
    """One cause is one finding, however many ways led to it."""
    unique: dict[object, Finding] = {}
    for finding in sorted(
        found.findings, key=lambda f: (SEVERITIES.index(f.severity), CODES.index(f.code))
    ):
        one_driver = finding.code == "driver-missing"
        unique.setdefault(
            finding.code if one_driver else (finding.summary, finding.libraries), finding
        )
    return tuple(unique.values())


def _context(machine: Machine) -> tuple[tuple[str, str], ...]:
    process = machine.process
    return (
        ("ipy_cudadiag", sys.modules["ipy_cudadiag"].__version__),
        ("System", f"{process.os_name}, {process.machine}"),
        ("Python", f"{sys.version.split()[0]}, {process.python}"),
        *variables.relevant(machine),
    )
