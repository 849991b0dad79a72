"""The installed build of a package has no GPU support."""

from __future__ import annotations

from typing import ClassVar, Iterator

from ...evidence import Clue, Evidence
from ...knowledge import frameworks
from ...knowledge.messages import Complaint, Message
from ...machine import Machine
from ...machine.builds import Build
from ...machine.package_loads import PackageLoads
from ...model import Diagnosis, Finding, Fix, Severity
from ..cause import Checks, PackageCause, Reading
from ..combine import as_cause
from ..driver import no_driver

_GPU_NAME = r"\w*(?:[Gg]pu|GPU|[Cc]uda|CUDA)\w*"


class CpuOnly(PackageCause):
    complaint: ClassVar[Complaint | None] = Complaint.CPU_ONLY

    def read(self, clue: Clue, evidence: Evidence) -> Reading | None:
        package = clue.package or next(iter(evidence.packages), "")
        cure = frameworks.get(package).gpu_advice or (
            "Install its CUDA build. If you built it yourself, set CUDA_HOME and build it again."
        )
        meaning = f"{package or 'the package'} is a CPU-only build, so it cannot use a GPU."
        return Reading(
            "cpu-only-build", meaning, cure, settle=f"check {package}" if package else ""
        )

    def confirm(self, clue: Clue, checks: Checks) -> Diagnosis | None:
        return of_package(checks, clue.package or next(iter(checks.evidence.packages), ""))

    def inspect(self, package: PackageLoads, needs_gpu: Severity) -> Iterator[Finding]:
        machine, build = package.machine, package.machine.build(package.top)
        if not build or build.gpu is not False or build.framework.support == "cpu-is-usual":
            return
        if build.framework.uses_host and machine.host and machine.host.gpu is False:
            build = machine.host  # its own GPU build would be of no use
        if not machine.lacks_a_gpu and not build.other_way:
            yield finding(machine, build, needs_gpu if machine.driver.gpus else "warning")


class NoGpuFunction(CpuOnly):
    complaint = None
    messages = (
        Message(
            "has no attribute", rf"module '(?P<package>\w+)[\w.]*' has no attribute '{_GPU_NAME}'"
        ),
        Message(".cuda' has no attribute", r"module '(?P<package>\w+)\.cuda' has no attribute"),
    )
    needs_proof = True

    def read(self, clue: Clue, evidence: Evidence) -> Reading | None:
        return super().read(clue, evidence) if _omits_functions(clue.package) else None

    def confirm(self, clue: Clue, checks: Checks) -> Diagnosis | None:
        is_unlisted = clue.package not in frameworks.NAMES
        return (
            super().confirm(clue, checks) if is_unlisted or _omits_functions(clue.package) else None
        )

    def inspect(self, package: PackageLoads, needs_gpu: Severity) -> Iterator[Finding]:
        return iter(())


def _omits_functions(package: str) -> bool:
    """Others have every function in every build, so that an absent one is a typo."""
    return frameworks.get(package).support in ("cpu-build", "cpu-is-usual")


def of_package(checks: Checks, package: str) -> Diagnosis | None:
    """For code that has asked this package for the GPU."""
    build = checks.machine.build(package)
    if not build:
        return None
    if conflict := as_cause(checks.package(package, "warning"), ["package-conflict"]):
        return conflict
    return Diagnosis((finding(checks.machine, build, "error"),)) if build.gpu is False else None


def finding(machine: Machine, build: Build, severity: Severity, who: str = "") -> Finding:
    """`who` is another package that needs the GPU build."""
    kind = f"built for {build.other_way}, not for CUDA" if build.other_way else "a CPU-only build"
    summary = (
        f"The installed {build.title} is "
        f"{kind}{'' if build.other_way else ', so it cannot use a GPU'}."
    )
    evidence = ["Installing CUDA or a driver does not change that."]
    fixes = [Fix(build.framework.gpu_advice or "Install its CUDA build.")]
    if who:
        summary = f"{who} needs a CUDA build of {build.name}, but {build.title} is {kind}."
        fixes.append(Fix("Or build or install it for the CPU alone."))
    elif machine.graphics is not None and machine.lacks_a_gpu:
        evidence = [
            "A CUDA build would not help: it needs an NVIDIA GPU, and this machine has "
            f"{no_driver.other_graphics(machine)}."
        ]
        fixes = [Fix("Make the code use the CPU, or run it on a machine with an NVIDIA GPU.")]
    return Finding("cpu-only-build", severity, summary, evidence=evidence, fixes=fixes)
