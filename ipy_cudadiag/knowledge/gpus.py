"""The compute capability that the name of a GPU stands for."""

from __future__ import annotations

import re

_NAMES = {
    r"RTX ?50[5-9]0|RTX PRO \d+ Blackwell": (12, 0),
    r"\bG?B[23]00\b": (10, 0),
    r"\bG?H[12]00\b": (9, 0),
    r"RTX ?40[5-9]0|\bL4(?:0S?)?\b": (8, 9),
    r"RTX ?30[5-9]0|RTX A\d000|\bA10G\b|\bA40\b": (8, 6),
    r"\bA[18]00\b": (8, 0),
    r"RTX ?20[6-8]0|GTX ?16[3-6]0|Tesla T4": (7, 5),
    r"\bV100\b|TITAN V\b": (7, 0),
    r"GTX? ?10[3-8]0|\bP40\b|Quadro P\d+|\bMX ?[123][0-5]0\b|TITAN Xp": (6, 1),
    r"\bP100\b": (6, 0),
    r"GTX ?9[5-8]0|\bM[46]0\b": (5, 2),
    r"Tesla K80": (3, 7),
    r"GTX ?7[68]0|GT ?7[123]0|Tesla K[24]0": (3, 5),
}


def capability_in(text: str) -> tuple[int, ...]:
    """Empty unless the text names GPUs of exactly one kind."""
    found = [capability for names, capability in _NAMES.items() if re.search(names, text)]
    return found[0] if len(found) == 1 else ()


def other_maker_in(text: str) -> str:
    """Empty if the text names one of NVIDIA's GPUs too."""
    makers = {
        "AMD": r"Radeon|\bRX ?\d{3,4}\b|\bgfx\d{3,4}",
        "Intel": r"Intel(?:\(R\))? (?:Arc|Iris|UHD)",
    }
    found = [maker for maker, names in makers.items() if re.search(names, text)]
    return found[0] if found and not re.search("GeForce|RTX|GTX|Quadro|Tesla", text) else ""
