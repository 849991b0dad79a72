"""Which package a message is about."""

from __future__ import annotations

import re

from ...evidence import Clue, Evidence
from ...knowledge import frameworks


def guests(evidence: Evidence) -> list[str]:
    """The packages in the traceback, innermost first. torch only passes their errors on."""
    return [name for name in evidence.packages if name not in ("torch", "numpy")]


def package(clue: Clue, evidence: Evidence) -> str:
    """Empty if nothing tells."""
    named = clue.package or frameworks.named_in(clue.line)
    if named and (clue.package or named != "torch"):
        return named
    elsewhere = "" if evidence.facts.mentioned == "torch" else evidence.facts.mentioned
    return evidence.facts.building or next(iter(guests(evidence)), named or elsewhere)


def is_a_checkout(package: str, evidence: Evidence) -> bool:
    """Whether pasted text shows the package's files outside any folder of installed packages."""
    own = [path for path in evidence.paths if re.search(rf"[\\/]{re.escape(package)}[\\/]", path)]
    return package not in evidence.packages and any("-packages" not in path for path in own)
