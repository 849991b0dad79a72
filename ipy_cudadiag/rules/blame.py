"""Which package a message is about."""

from __future__ import annotations

import re

from ..evidence import Clue, Evidence
from ..knowledge import frameworks
from ..knowledge.frameworks import HOST


def guests(evidence: Evidence) -> list[str]:
    """The packages in the traceback, innermost first. The host only passes their errors on."""
    return [name for name in evidence.packages if name not in (HOST.module, "numpy")]


def package(clue: Clue, evidence: Evidence) -> str:
    """ "Empty if nothing tells."""
    named = clue.package or frameworks.named_in(clue.line)
    if named and (clue.package or named != HOST.module):
        return named
    elsewhere = "" if evidence.stated.mentioned == HOST.module else evidence.stated.mentioned
    return evidence.stated.building or next(iter(guests(evidence)), named or elsewhere)


def is_a_checkout(package: str, evidence: Evidence) -> bool:
    """Whether pasted text shows the package's files outside any folder of installed packages."""
    own = [path for path in evidence.paths if re.search(rf"[\\/]{re.escape(package)}[\\/]", path)]
    return bool(own) and package not in evidence.packages
