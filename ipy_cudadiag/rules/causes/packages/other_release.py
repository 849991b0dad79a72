"""A package expects another release of a GPU package that it uses."""

from __future__ import annotations

import re

from ....evidence import Clue, Evidence
from ....knowledge import likely
from ....knowledge.cause import Cure, Reading
from ....knowledge.causes.mismatches import WHOSE_PARTS_MOVE
from ....knowledge.wishes import ForTorch


def read(clue: Clue, evidence: Evidence) -> Reading | None:
    needed, name = clue.details["needed"], clue.details["name"]
    asker = next((package for package in evidence.packages if package != needed), "")
    is_typo = "attribute" in clue.message.pattern and not re.search(r"\w_\w|[a-z][A-Z]", name)
    if not asker and not (
        evidence.pasted and not is_typo and re.fullmatch(WHOSE_PARTS_MOVE, needed)
    ):
        return None  # in the user's own code, it may be a typo
    if "(unknown location)" in clue.line:
        meaning = f"the installed {needed} has lost some of its files."
        return Reading(
            "package-conflict", meaning, likely.MIXED_INSTALL.cure, settle=f"check {needed}"
        )
    who = asker or "the code"
    cure = f"Upgrade {who}, or install the release of {needed} that it was made for."
    if needed == "triton":
        cure = (
            "Install the triton that your torch pins (on Windows, the matching "
            f"triton-windows), and upgrade {who}."
        )
    meaning = f"{who} was made for another release of {needed}: the installed one has no {name}."
    reading = Reading("package-mismatch", meaning, cure, settle="env")
    if needed == "triton" and asker in ("", "torch"):
        upgrade = Cure("If that is the one installed, upgrade the package that asks for it.")
        return reading._replace(command=ForTorch(needed), also=(upgrade,))
    return reading
