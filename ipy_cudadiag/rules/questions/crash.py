"""Why a process died that left no message about it."""

from __future__ import annotations

from typing import Sequence

from ...disk import basename
from ...evidence import Death
from ...knowledge import nvidia, run_time_loads
from ...loaders.request import LoadRequest
from ...machine import Machine
from ...model import Code, Diagnosis, Finding
from .. import driver
from ..combine import as_cause
from ..loads import analysis


def diagnose(machine: Machine, death: Death) -> Diagnosis:
    """`machine` has the last known state of the process."""
    status, loading = death
    fronts = [path for path in machine.process.loaded if run_time_loads.made_by(basename(path))]
    requests = [LoadRequest.of(name) for name in ([loading] if loading else fronts)]
    found = analysis.diagnose(machine, machine.process, requests)
    # Of a load's own faults, only a damaged file kills the process; the others raise.
    deadly: Sequence[Code] = (
        ("bad-file", "shadowed") if loading else ("not-searched", "missing", "wrong-version")
    )
    if cause := as_cause(found, deadly):
        return cause
    how = _ending(status)
    if loading:
        summary = (
            f"The process died ({how}) in the start-up code of {basename(loading)} or "
            "of a library that it needs."
        )
        return found._replace(
            findings=(Finding("init-failed", "error", summary, libraries=[basename(loading)]),)
        )
    summary = f"The process died ({how}), and left no message about a library."
    used_cuda = any(nvidia.identify(basename(path)) for path in machine.process.loaded)
    others = driver.findings(machine, "CUDA", "", "warning") if used_cuda else ()
    return Diagnosis((Finding("unexplained", "error", summary), *others))


def _ending(status: int) -> str:
    if status < 0:
        return f"signal {-status}"
    return f"exit code {status if status < 256 else hex(status)}"
