"""A compiled package was built for NumPy 1, and NumPy 2 is installed; or the reverse."""

from __future__ import annotations

import re
from typing import Iterator

from .... import binaries
from ....advice import offers
from ....disk import basename, numbers
from ....evidence import Clue, Evidence
from ....knowledge.cause import Reading
from ....knowledge.goals import Upgrade
from ....knowledge.likely import Likely
from ....machine.package_loads import PackageLoads
from ....model import Diagnosis, Finding, Install, Layer, Severity, clashing
from ...engine.checks import Checks

_NAMES = r"numpy\._?core[\w. ]*"


# NumPy's C interface puts these in a library. Built for NumPy 2, it also has "numpy._core".
_OF_THE_C_INTERFACE = re.compile(r"_multiarray_umath|failed to import")


def read(clue: Clue, evidence: Evidence) -> Reading | None:
    package = clue.package or next(iter(_suspects(evidence)), "")
    who, have = package or "a compiled package", clue.details.get("have", "2")
    upgrade = (
        f"Upgrade the package that provides {package}." if package else "Upgrade that package."
    )
    follow_up = f"check {package}" if package else ""
    told = {
        key
        for other in evidence.clues
        for key in other.details.items()
        if key[0] in ("api", "running", "want")
    }
    if told and told.isdisjoint([("want", "96"), ("running", "0x2000000")]):
        meaning = f"{who} was built for a newer NumPy than the one installed."
        return Reading(
            "package-mismatch",
            meaning,
            f"Upgrade NumPy, or build {package or 'that package'} again from source.",
            follow_up=follow_up,
        )
    if not told and all(
        "failed to import" in c.line for c in evidence.clues if c.cause is clue.cause
    ):
        for_numpy_1 = Likely(
            "it was built for NumPy 1, and NumPy 2 is installed.",
            f"{upgrade} Or go back to NumPy 1",
            Install(("numpy<2",)),
        )
        newer = Likely("it was built for a newer NumPy than the one installed.", "Upgrade NumPy.")
        return Reading(
            "package-mismatch",
            f"{who} does not fit the installed NumPy.",
            likely=(for_numpy_1, newer),
            follow_up=follow_up,
        )
    return Reading(
        "package-mismatch",
        f"{who} was built for NumPy 1, and NumPy {have} is installed.",
        f"{upgrade} If it has no newer release, go back to NumPy 1",
        command=Install(("numpy<2",)),
        follow_up=follow_up,
    )


def confirm(clue: Clue, checks: Checks) -> Diagnosis | None:
    machine = checks.machine
    for name in filter(machine.packages.locate, _suspects(checks.evidence)):
        if finding := _finding(PackageLoads(machine, name)):
            return Diagnosis((finding,))
    return None


def inspect(package: PackageLoads, needs_gpu: Severity) -> Iterator[Finding]:
    packages = package.machine.packages
    uses_numpy = any(packages.requirement(owner, "numpy") for owner in package.providers)
    if uses_numpy and package.top not in package.machine.process.modules:
        yield from filter(None, [_finding(package)])


def _suspects(evidence: Evidence) -> list[str]:
    return [name for name in evidence.packages if name != "numpy"]


def _finding(package: PackageLoads) -> Finding | None:
    machine = package.machine
    numpy = machine.packages.get("numpy")
    file = _built_for_numpy_1(package) if numpy and numbers(numpy.version) >= (2,) else ""
    if not numpy or not file:
        return None
    owner = next(iter(package.providers), None)
    found = Finding(
        "package-mismatch",
        "error",
        f"{owner.title if owner else package.top} was built for NumPy 1, and NumPy {numpy.version} "
        "is installed.",
        libraries=[basename(file)],
        fixes=offers.for_goal(machine, Upgrade(package.top, "numpy", "numpy<2"), file),
    )
    return clashing(
        found,
        Layer("Framework", numpy.title, "is installed"),
        Layer("Package", owner.title if owner else package.top, "built for NumPy 1"),
    )


def _built_for_numpy_1(package: PackageLoads) -> str:
    """The first of its files that was; "" as soon as one was built for NumPy 2."""
    machine, found = package.machine, ""
    for path in package.natives:
        binary = binaries.read(path, machine.process.system)
        is_for_python = machine.packages.is_extension(path) and not basename(path).startswith("lib")
        if binary and (is_for_python or "python" in basename(path)):
            names = " ".join(binaries.mentions(binary, _NAMES))
            if "numpy._core" in names:
                return ""
            found = found or (path if _OF_THE_C_INTERFACE.search(names) else "")
    return found
