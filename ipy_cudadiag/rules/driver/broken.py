"""The driver is installed, and does not start."""

from __future__ import annotations

from ...evidence import Clue
from ...knowledge import support
from ...knowledge.messages import Message
from ...machine import Machine, driver
from ...model import Code, Diagnosis, Finding, Fix, Severity, milder
from ..cause import Cause, Checks, Reading
from ..combine import as_cause
from . import no_driver


class PartsDiffer(Cause):
    messages = (
        Message("unsupported display driver / cuda driver combination"),
        Message("forward compatibility was attempted on non supported HW"),
        Message("Driver/library version mismatch"),
    )

    def read(self, clue: Clue) -> Reading:
        return Reading(
            "driver-missing",
            "the parts of the NVIDIA driver have different versions, as they do after an update.",
            "Restart the computer. If that does not help, reinstall the driver.",
        )

    def confirm(self, clue: Clue, checks: Checks) -> Diagnosis | None:
        return (
            as_cause(checks.driver(), ["driver-missing"])
            if checks.machine.driver.status in (803, 804)
            else None
        )


def unanswered(machine: Machine, severity: Severity) -> Finding:
    cure = (
        "Run nvidia-smi in a terminal. If that fails too, restart the computer or reinstall the "
        "driver."
    )
    return Finding(
        "driver-missing",
        milder(severity, "warning"),
        f"The NVIDIA driver could not be asked: {machine.driver.trouble}.",
        libraries=[driver.library_name(machine.process)],
        evidence=[f"The file is {machine.driver.path}."],
        fixes=[Fix(cure)],
    )


def finding(machine: Machine, severity: Severity) -> Finding:
    status = machine.driver.status or 100
    reason = support.CUDA_ERRORS.get(status, "it does not start")
    evidence, fixes = [f"It answered with CUDA error {status}."], no_driver.how_to_get(machine)
    hidden = machine.process.environ.get("CUDA_VISIBLE_DEVICES")
    if status == 100 and hidden is not None:
        evidence.append(f"CUDA_VISIBLE_DEVICES is set to {hidden!r}, which can hide every GPU.")
        fixes = (
            Fix(
                "Unset CUDA_VISIBLE_DEVICES, or give it the number of a GPU, "
                "then restart the kernel."
            ),
            *fixes,
        )
    elif status != 100:
        fixes = (Fix("Restart the computer. If that does not help, reinstall the driver."),)
    summary = f"The NVIDIA driver is installed, but {reason}."
    found: Code = "driver-too-old" if status == 35 else "driver-missing"
    return Finding(found, severity, summary, evidence=evidence, fixes=fixes)
