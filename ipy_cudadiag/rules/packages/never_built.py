"""A package's compiled part was never built, or is not in the copy that was imported."""

from __future__ import annotations

import os
import re
from typing import Iterator

from ...disk import basename, read_text
from ...evidence import Clue, Evidence
from ...knowledge import frameworks, modules
from ...knowledge.messages import Complaint, Message
from ...machine.package_loads import PackageLoads
from ...model import Diagnosis, Finding, Fix, Severity
from ..cause import Checks, Likely, PackageCause, Reading

_PART = rf"(?P<part>{modules.COMPILED})"


class NeverBuilt(PackageCause):
    messages = (
        Message(
            "No module named",
            rf"No module named \\?'(?:(?P<package>\w+)\.[\w.]*?(?<=\.))?{_PART}\\?'",
        ),
        Message(
            "cannot import name",
            rf"cannot import name '{_PART}' from (?:partially initialized module )?'"
            r"(?P<package>\w+)",
        ),
        Message("is not defined", rf"NameError: name '{_PART}' is not defined"),
    )
    complaint = Complaint.NEVER_BUILT
    decisive = True

    def read(self, clue: Clue, evidence: Evidence) -> Reading | None:
        package, part = clue.package or next(iter(evidence.packages), ""), clue.details.get("part")
        if not package and not evidence.pasted:
            return None  # the user's own code imports something that is not installed
        what = f"the compiled part of {package or 'the package'}" + (f", {part}," if part else "")
        advice = frameworks.get(package).compiled_advice
        if advice:
            meaning = f"{what} is not in the flavour of {package} that is installed."
            return Reading("missing", meaning, advice, settle=f"check {package}")
        unbuilt = Likely(
            "it was never built, because no CUDA Toolkit was found or the build was skipped.",
            _BUILD,
        )
        checkout = Likely(
            "Python imported the package's source folder in place of the installed package.",
            "Run from another folder, or build it in place with pip install -e .",
        )
        in_a_checkout = evidence.paths and package not in evidence.packages
        likely = (checkout, unbuilt) if in_a_checkout else (unbuilt, checkout)
        return Reading(
            "missing",
            f"{what} is not there.",
            likely=likely,
            settle=f"check {package}" if package else "",
        )

    def confirm(self, clue: Clue, checks: Checks) -> Diagnosis | None:
        machine = checks.machine
        name = clue.package or next(iter(checks.evidence.packages), "")
        if not name or not machine.packages.locate(name):
            return None
        if found := checks.import_fault(name):
            return found
        package, part = PackageLoads(machine, name), clue.details.get("part", "")
        has_it = any(
            basename(path).partition(".")[0] == part
            for path in machine.packages.natives_of(package.location)
        )
        return None if has_it or not part else Diagnosis((_unbuilt(package, part),))

    def inspect(self, package: PackageLoads, needs_gpu: Severity) -> Iterator[Finding]:
        packages = package.machine.packages
        if not package.folder or packages.natives_of(package.location):
            return
        installed = [
            other for other in packages.hidden_by(package.location) if packages.natives_of(other)
        ]
        absent = [name for name in package.absent_modules if modules.looks_compiled(name)]
        if installed and not package.providers:
            yield _hidden(package, installed[0])
        elif _is_a_placeholder(package):
            summary = (
                f"The installed {package.top} is only a placeholder, which holds none of the real "
                "package."
            )
            cure = (
                package.framework.compiled_advice
                or "Uninstall it, and follow the project's own instructions."
            )
            yield Finding("missing", "error", summary, fixes=[Fix(cure)])
        elif absent or (package.framework.compiled_advice and package.providers):
            yield _unbuilt(package, "".join(absent[:1]))


_BUILD = (
    "Install a wheel that has it for your torch and CUDA. Or set CUDA_HOME, see that %cudadiag "
    "build "
    "is content, and install it again from source with --no-build-isolation."
)


def _is_a_placeholder(package: PackageLoads) -> bool:
    text = read_text(os.path.join(package.folder, "__init__.py"))
    files = [name for name in package.machine.disk.listing(package.folder) if name != "__pycache__"]
    return (
        len(files) == 1
        and bool(package.providers)
        and bool(re.search(r"(?m)^raise (Import|Runtime)Error", text))
    )


def _hidden(package: PackageLoads, installed: str) -> Finding:
    return Finding(
        "shadowed",
        "error",
        f"The folder {package.location} hides the installed {package.top}, and has none of its "
        "compiled parts.",
        evidence=[
            f"Python looks in {os.path.dirname(package.location)} first. The installed one is "
            f"{installed}."
        ],
        fixes=[Fix("Work in another folder, or rename that one; then restart the kernel.")],
    )


def _unbuilt(package: PackageLoads, part: str) -> Finding:
    who = (
        package.providers[0].title
        if package.providers
        else f"The {package.top} in {package.location}"
    )
    return Finding(
        "missing",
        "error",
        f"{who} does not have its compiled part{f', {part}' if part else ''}.",
        evidence=["It was never built, or was left out of this copy."],
        fixes=[Fix(package.framework.compiled_advice or _BUILD)],
    )
