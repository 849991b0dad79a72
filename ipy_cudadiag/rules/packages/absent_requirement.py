"""A package needs another GPU package, which is not installed."""

from __future__ import annotations

from typing import Iterator

from ...advice import offers
from ...advice.install import Install
from ...evidence import Clue, Evidence
from ...knowledge import frameworks
from ...knowledge.framework import Framework
from ...knowledge.messages import Message
from ...machine import Machine
from ...machine.package_loads import PackageLoads
from ...model import Diagnosis, Finding, Severity
from ..cause import Checks, PackageCause, Reading


class AbsentRequirement(PackageCause):
    messages = (Message("No module named", r"No module named \\?'(?P<needed>\w+)\\?'"),)

    def read(self, clue: Clue, evidence: Evidence) -> Reading | None:
        """That a package is not installed needs no explaining, unless its name misleads."""
        framework = frameworks.get(clue.details["needed"])
        if not framework.on_windows:
            return None
        who, needed = next(iter(evidence.packages), "the code"), framework.module
        if evidence.system == "linux":
            meaning = f"{who} needs {needed}, which is not installed."
            return Reading("missing", meaning, "Install it.", command=f"pip install {needed}")
        meaning = (
            f"{who} needs {needed}, which is not installed, and has no wheel for Windows under "
            "that name."
        )
        cure = f"On Windows, install {framework.on_windows}, in the version for your torch."
        return Reading("missing", meaning, cure, command=f"pip install {framework.on_windows}")

    def confirm(self, clue: Clue, checks: Checks) -> Diagnosis | None:
        machine, needed = checks.machine, clue.details["needed"]
        askers = list(filter(machine.packages.locate, checks.evidence.packages))
        if needed not in frameworks.NAMES or not askers or machine.packages.locate(needed):
            return None
        return Diagnosis((_finding(machine, askers[0], frameworks.get(needed)),))

    def inspect(self, package: PackageLoads, needs_gpu: Severity) -> Iterator[Finding]:
        for needed in sorted(package.imports.intersection(frameworks.NAMES)):
            if not package.machine.packages.locate(needed):
                yield _finding(package.machine, package.top, frameworks.get(needed))


def _finding(machine: Machine, who: str, needed: Framework) -> Finding:
    name, evidence = needed.distribution or needed.module, []
    if machine.windows and needed.on_windows:
        name = needed.on_windows
        evidence = [f"{needed.module} itself has no wheel for Windows."]
    fixes = offers.fixes(machine, f"Install {name}", Install((name,)))
    summary = f"{who} needs {needed.module}, which is not installed."
    return Finding("missing", "error", summary, evidence=evidence, fixes=fixes)
