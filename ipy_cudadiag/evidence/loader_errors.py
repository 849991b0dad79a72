"""Reads a loader's error number or message."""

from __future__ import annotations

import re
import sys

from ..disk import basename
from ..knowledge.loader_errors import LINUX, WINDOWS, WINDOWS_WORDS
from ..loaders.request import LoadError

DLERROR = re.compile(f": (?:{'|'.join(LINUX)})")


def of_windows(code: int, message: str) -> LoadError:
    code &= 0xFFFFFFFF
    exception_in_initialiser = code >= 0xC0000000
    known = WINDOWS.get(code, LoadError("init" if exception_in_initialiser else "unknown"))
    return known._replace(code=code, message=message)


def windows_code(text: str) -> int:
    """The error number in a line, or 0."""
    number = re.search(r"(?:WinError|error code|error:) (-?\d{1,10})\b", text)
    return int(number[1]) if number else 0


def code_of_words(message: str) -> int:
    """The number behind one of Windows's own messages, in any common language; or 0."""
    if sys.platform == "win32":
        import ctypes

        for code in WINDOWS:
            if ctypes.FormatError(code).strip() == message.strip():
                return code
    sentence = re.split(r"(?<=[.。])(?:\s|$)", message)[0]
    by_words = (code for code, words in WINDOWS_WORDS.items() if re.search(words, sentence))
    return windows_code(message) or next(by_words, 0)


def of_linux(message: str) -> LoadError:
    for pattern, known in LINUX.items():
        if found := re.search(f": (?:{pattern})", message):
            culprit = basename(message[: found.start()].rpartition(": ")[2])
            return known._replace(message=message, culprit=culprit)
    return LoadError("unknown", message=message)
