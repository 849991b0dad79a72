"""A package says that its GPU support did not load, and not why."""

from __future__ import annotations

from ....evidence import Clue, Evidence
from ....knowledge import frameworks, likely
from ....knowledge.cause import Reading
from ....knowledge.causes.gpu_support import FELL_BACK
from ....model import Code, Diagnosis
from ...engine import blame
from ...engine.checks import Checks
from ...engine.combine import as_cause, merge

# Warnings for `check`, and causes once the package has complained.
_WEAKEN_A_PACKAGE: tuple[Code, ...] = (
    "package-mismatch",
    "cpu-only-build",
    "wrong-version",
    "missing",
    "not-searched",
)


def read(clue: Clue, evidence: Evidence) -> Reading:
    if not clue.package:
        meaning = "a CUDA library failed to load, and the text does not say which."
        return Reading("unexplained", meaning, follow_up="env", likely=(likely.NO_CUDA_LIBRARIES,))
    meaning = f"{clue.package} could not load its GPU support."
    code: Code = "unexplained"
    if clue.cause is FELL_BACK:
        code = "cpu-only-build"
        meaning = f"{clue.package} found no usable CUDA, and loaded its library for the CPU."
    framework = frameworks.get(clue.package)
    first = [likely.CHECKOUT] if blame.is_a_checkout(clue.package, evidence) else []
    usual = (likely.NO_CUDA_LIBRARIES, likely.NO_DRIVER)
    if framework.uses_torch:
        usual = (likely.OTHER_TORCH, likely.CPU_TORCH)
    causes = (*first, *(framework.likely or usual))
    return Reading(code, meaning, follow_up=f"check {clue.package}", likely=causes)


def confirm(clue: Clue, checks: Checks) -> Diagnosis | None:
    machine = checks.machine
    if checks.is_uncertain and not clue.package:
        return None
    names = [clue.package] if clue.package else [b.module for b in machine.gpu_builds()]
    found = merge([checks.package(n, "warning") for n in names if machine.packages.locate(n)])
    if not found.ok:
        return found
    of_the_driver = as_cause(found, ["driver-missing", "driver-too-old", "gpu-unsupported"])
    return of_the_driver or as_cause(found, _WEAKEN_A_PACKAGE)
