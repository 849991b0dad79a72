"""A package says that its GPU support did not load, and not why."""

from __future__ import annotations

from ...evidence import Clue, Evidence
from ...knowledge.messages import Complaint, Message
from ...model import Code, Diagnosis
from ..cause import Cause, Checks, Reading
from ..combine import as_cause, merge

# Warnings for `check`, and causes once the package has complained.
_WEAKEN_A_PACKAGE: tuple[Code, ...] = (
    "package-mismatch",
    "cpu-only-build",
    "wrong-version",
    "missing",
    "not-searched",
)


class GpuPartFailed(Cause):
    complaint = Complaint.GPU_PART_FAILED
    messages = (
        Message("Could not find cuda drivers on your machine"),
        Message("Invalid handle. Cannot load symbol cu"),
    )
    vague = True

    def read(self, clue: Clue, evidence: Evidence) -> Reading:
        if not clue.package:
            meaning = "a CUDA library failed to load, and the text does not say which."
            return Reading("unexplained", meaning, settle="env")
        meaning = f"{clue.package} could not load its GPU support."
        return Reading("unexplained", meaning, settle=f"check {clue.package}")

    def confirm(self, clue: Clue, checks: Checks) -> Diagnosis | None:
        machine = checks.machine
        if checks.is_uncertain and not clue.package:
            return None
        names = [clue.package] if clue.package else [b.module for b in machine.gpu_builds()]
        found = merge([checks.package(n, "warning") for n in names if machine.packages.locate(n)])
        if not found.ok:
            return found
        of_the_driver = as_cause(found, ["driver-missing", "driver-too-old", "gpu-unsupported"])
        return of_the_driver or as_cause(found, _WEAKEN_A_PACKAGE)
