"""A package accepts only some releases of one that is built on torch."""

from __future__ import annotations

from ....evidence import Clue, Evidence
from ....knowledge.cause import Reading
from ....knowledge.goals import ForTorch


def read(clue: Clue, evidence: Evidence) -> Reading:
    name, versions = clue.package, ",".join(clue.details.values())
    meaning = f"the code accepts only {name}{versions}, and another release is installed."
    if not versions:
        meaning = f"the code does not accept the installed release of {name}."
    cure = f"Install a release of {name} that it accepts, for your torch."
    # Before version 2, the flavour with compiled parts had another name.
    goal = ForTorch(name, versions=versions) if versions.startswith(">=2") else ""
    return Reading("package-mismatch", meaning, cure, follow_up="env", command=goal)
