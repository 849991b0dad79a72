"""The driver is older than the CUDA version that a package was built for."""

from __future__ import annotations

from ...advice import packages as package_advice
from ...advice.nvidia import DOWNLOADS
from ...disk import basename, numbers
from ...evidence import Clue, Evidence
from ...knowledge import support
from ...knowledge.messages import Message
from ...machine import Machine, gpu_fit
from ...machine.builds import Build
from ...machine.driver import library_name
from ...model import Diagnosis, Finding, Fix, Severity
from ...words import dotted
from ..cause import Cause, Checks, Reading
from ..combine import as_cause


class TooOld(Cause):
    messages = (
        Message("driver version is insufficient"),
        Message(
            "NVIDIA driver on your system is too old",
            r"NVIDIA driver on your system is too old(?: \(found version (?P<version>\d{4,5})\))?",
            package="torch",
        ),
        Message("cudaErrorInsufficientDriver"),
    )

    def read(self, clue: Clue, evidence: Evidence) -> Reading:
        return Reading(
            "driver-too-old",
            "the NVIDIA driver is older than the package's CUDA version.",
            "Update the driver, or use a build for an older CUDA.",
        )

    def confirm(self, clue: Clue, checks: Checks) -> Diagnosis | None:
        found = checks.driver()
        if checks.is_uncertain:
            stated = int(clue.details.get("version", 0))
            is_this_driver = not stated or checks.machine.driver.cuda == (
                stated // 1000,
                stated % 1000 // 10,
            )
            return as_cause(found, ["driver-too-old"]) if is_this_driver else None
        if not found.findings:
            return Diagnosis((finding(checks.machine, "This code", "", "error", None),))
        return as_cause(found, ["driver-too-old", "driver-missing"])


class NewerPtx(Cause):
    messages = (Message("PTX was compiled with an unsupported toolchain"),)

    def read(self, clue: Clue, evidence: Evidence) -> Reading:
        return Reading(
            "driver-too-old",
            "the code has to be compiled by the driver, which is older than the toolkit that made "
            "it.",
            "Update the driver, or build with a toolkit no newer than the driver.",
        )

    def confirm(self, clue: Clue, checks: Checks) -> Diagnosis | None:
        return as_cause(checks.driver(), ["driver-too-old"])


def for_ptx(machine: Machine, who: str, verdict: gpu_fit.Verdict, severity: Severity) -> Finding:
    cuda = dotted(support.cuda_of_ptx(max(target.ptx for target in verdict.code.targets)))
    name = basename(verdict.file.path)
    return Finding(
        "driver-too-old",
        severity,
        f"{who} has code for this GPU only in a form that the driver must compile, and the driver "
        "is too old for that.",
        libraries=[name],
        evidence=[
            f"{name} was made with CUDA {cuda}; the driver is for CUDA "
            f"{dotted(machine.driver.cuda)}."
        ],
        fixes=[Fix(f"Update the NVIDIA driver: {DOWNLOADS['driver']}")],
    )


def finding(
    machine: Machine, who: str, cuda: str, severity: Severity, build: Build | None
) -> Finding:
    driver = machine.driver
    floor = support.oldest_driver(numbers(cuda), machine.windows) if cuda else ""
    needs = f"CUDA {cuda}" if cuda else "a newer CUDA"
    runs = f"runs only CUDA {dotted(driver.cuda)} and older" if driver.cuda else "is too old"
    where = " in Windows" if "microsoft" in machine.process.os_name.lower() else ""
    newer = (
        f" to version {floor} or newer" if floor and numbers(cuda)[:1] != driver.cuda[:1] else ""
    )
    fixes = [Fix(f"Update the NVIDIA driver{where}{newer}: {DOWNLOADS['driver']}")]
    fixes += package_advice.other_build(
        machine, build, [dotted(driver.cuda)] if driver.cuda else []
    )
    evidence = (f"The driver is version {driver.version}.",) if driver.version else ()
    summary = f"{who} was built for {needs}, but the NVIDIA driver {runs}."
    name = (library_name(machine.process),)
    return Finding(
        "driver-too-old", severity, summary, libraries=name, evidence=evidence, fixes=fixes
    )
