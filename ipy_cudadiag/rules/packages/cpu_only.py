"""The installed build of a package has no GPU support."""

from __future__ import annotations

from ...evidence import Clue
from ...knowledge.messages import Complaint
from ...machine.builds import Build
from ...model import Diagnosis, Finding, Fix, Severity
from ..cause import Cause, Checks, Reading
from ..combine import as_cause


class CpuOnly(Cause):
    complaint = Complaint.CPU_ONLY

    def read(self, clue: Clue) -> Reading:
        return Reading(
            "cpu-only-build", "the package is a CPU-only build.", "Install its CUDA build."
        )

    def confirm(self, clue: Clue, checks: Checks) -> Diagnosis | None:
        if not checks.machine.build(clue.package):
            return None
        return as_cause(checks.package(clue.package), ["cpu-only-build", "package-conflict"])


def finding(build: Build, severity: Severity, who: str = "") -> Finding:
    """`who` is another package that needs the GPU build."""
    summary = f"The installed {build.title} is a CPU-only build, so it cannot use a GPU."
    fixes = [Fix(build.framework.gpu_advice)]
    if who:
        summary = f"{who} needs a CUDA build of {build.name}, but {build.title} is CPU-only."
        fixes.append(Fix("Or build or install it for the CPU alone."))
    evidence = ["Installing CUDA or a driver does not change that."]
    return Finding("cpu-only-build", severity, summary, evidence=evidence, fixes=fixes)
