"""Why a child process died."""

from __future__ import annotations

from ..disk import basename
from ..knowledge import nvidia
from ..machine import Machine
from ..model import Diagnosis, Failure, Finding, LoadRequest
from . import drivers, failures, loads
from .combine import as_cause


def diagnose(machine: Machine, failure: Failure, loading: str, status: int) -> Diagnosis:
    """A process died. `machine` has its last known state, and `loading` its unfinished load."""
    told = failures.diagnose(machine, failure)
    if told and not told.ok:
        return told
    fronts = [path for path in machine.process.loaded if nvidia.run_time_loads(basename(path))]
    requests = [LoadRequest(name) for name in ([loading] if loading else fronts)]
    found = loads.diagnose(machine, machine.process, requests)
    # Of a load's own faults, only a damaged file kills the process; the others raise.
    deadly = ("bad-file", "shadowed") if loading else ("not-searched", "missing", "wrong-version")
    if cause := as_cause(found, deadly):
        return cause
    how = (
        f"signal {-status}"
        if status < 0
        else f"exit code {status if status < 256 else hex(status)}"
    )
    if loading:
        summary = (
            f"The process died ({how}) in the start-up code of {basename(loading)} or "
            "of a library that it needs."
        )
        return found._replace(
            findings=(Finding("init-failed", "error", summary, (basename(loading),)),)
        )
    summary = f"The process died ({how}), and left no message about a library."
    used_cuda = any(nvidia.identify(basename(path)) for path in machine.process.loaded)
    others = drivers.findings(machine, "CUDA", "", "warning") if used_cuda else ()
    return Diagnosis((Finding("unexplained", "error", summary), *others))
