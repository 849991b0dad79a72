"""A package needs another GPU package, which is not installed."""

from __future__ import annotations

from typing import Iterator

from ....advice import offers
from ....evidence import Clue, Evidence
from ....knowledge import frameworks
from ....knowledge.cause import Reading
from ....knowledge.framework import Framework
from ....knowledge.goals import ForTorch, GpuBuild
from ....machine import Machine
from ....machine.package_loads import PackageLoads
from ....model import Diagnosis, Finding, Install, Severity
from ...engine.checks import Checks


def read(clue: Clue, evidence: Evidence) -> Reading | None:
    """That a package is not installed needs no explaining, unless its name misleads."""
    framework = frameworks.get(clue.details["needed"])
    if not framework.on_windows:
        return None
    who, needed = next(iter(evidence.packages), "the code"), framework.module
    if evidence.system != "windows":
        meaning = f"{who} needs {needed}, which is not installed."
        cure = (
            "Install the version that your torch pins. On Windows, its name is "
            f"{framework.on_windows}."
        )
        return Reading("missing", meaning, cure, command=Install((needed,)))
    meaning = (
        f"{who} needs {needed}, which is not installed, and has no wheel for Windows under "
        "that name."
    )
    cure = f"On Windows, install {framework.on_windows}, in the version for your torch."
    goal = ForTorch(needed) if evidence.facts.machine.torch else Install((framework.on_windows,))
    return Reading("missing", meaning, cure, command=goal)


def confirm(clue: Clue, checks: Checks) -> Diagnosis | None:
    machine, needed = checks.machine, clue.details["needed"]
    askers = list(filter(machine.packages.locate, checks.evidence.packages))
    if needed not in frameworks.NAMES or not askers or machine.packages.locate(needed):
        return None
    return Diagnosis((_finding(machine, askers[0], frameworks.get(needed)),))


def inspect(package: PackageLoads, needs_gpu: Severity) -> Iterator[Finding]:
    for needed in sorted(package.imports.intersection(frameworks.NAMES)):
        if not package.machine.packages.locate(needed):
            yield _finding(package.machine, package.top, frameworks.get(needed))


def _finding(machine: Machine, who: str, needed: Framework) -> Finding:
    name, evidence = needed.distribution or needed.module, []
    if machine.windows and needed.on_windows:
        name = needed.on_windows
        evidence = [f"{needed.module} itself has no wheel for Windows."]
    fixes = offers.fixes(machine, f"Install {name}", Install((name,)))
    if needed.module == "torch" and machine.driver.gpus:
        fixes = offers.for_goal(machine, GpuBuild("torch"))
    elif needed.on_windows:
        fixes = offers.for_goal(machine, ForTorch(needed.module)) if machine.torch else fixes
    summary = f"{who} needs {needed.module}, which is not installed."
    return Finding("missing", "error", summary, evidence=evidence, fixes=fixes)
