"""What the tags in a wheel's file name say, as in cp311-cp311-win_amd64."""

from __future__ import annotations

import re

# A pattern for the platform tag, and the computer that it stands for.
_PLATFORMS = {
    "win_amd64": "64-bit Windows",
    "win32": "32-bit Windows",
    "win_arm64": "Windows on ARM",
    r"musllinux\w+": "Alpine Linux",
    r"linux\w*_x86_64": "Linux on x86-64",
    r"linux\w*_aarch64": "Linux on ARM",
    r"macosx\w+_x86_64": "a Mac with an Intel processor",
    r"macosx\w+_arm64": "a Mac with an Apple processor",
}


def in_words(tags: str) -> str:
    """Such as "Python 3.11 on 64-bit Windows". Tags that are not known stay as they are."""
    minor = re.search(r"\bcp3(\d+)", tags)
    python = minor and f"Python 3.{minor[1]}" + " or newer" * ("-abi3-" in tags)
    platform = next((words for tag, words in _PLATFORMS.items() if re.search(tag, tags)), "")
    return " on ".join(filter(None, [python, platform])) or tags
