"""What a loader's error says about how the load failed."""

from __future__ import annotations

import re
import sys

from ..disk import basename
from ..model import LoadRequest, Outcome

WINDOWS: dict[int, Outcome] = {
    **dict.fromkeys((126, 2, 3, 14001), "not-found"),
    **dict.fromkeys((127, 182), "symbol"),
    **dict.fromkeys((193, 216, 191, 11), "bad-file"),
    **dict.fromkeys((1114, 998), "init"),
    **dict.fromkeys((5, 8, 32, 87, 206, 225, 226, 577, 1260, 1455, 4551), "blocked"),
}
# What glibc says after "FILE: ". Python leaves its messages in English.
LINUX: dict[str, Outcome] = {
    "cannot open shared object file": "not-found",
    "undefined symbol": "symbol",
    "version [`'‘][^\\s']+['’] not found": "symbol",
    "symbol \\S+ version \\S+ not defined": "symbol",
    "wrong ELF class": "bad-file",
    "invalid ELF header": "bad-file",
    "file too short": "bad-file",
    "cannot read file data": "bad-file",
    "ELF (?:file|load command)": "bad-file",
    "cannot dynamically load": "bad-file",
    "only ET_DYN": "bad-file",
    "object file has no": "bad-file",
    "cannot enable executable stack": "blocked",
    "failed to map segment": "blocked",
    "cannot allocate memory in static TLS block": "blocked",
}
ANY_LINUX = "|".join(LINUX)


def with_windows_code(request: LoadRequest, code: int) -> LoadRequest:
    code &= 0xFFFFFFFF
    exception_in_initialiser = code >= 0xC0000000
    outcome = WINDOWS.get(code, "init" if exception_in_initialiser else "unknown")
    return request._replace(outcome=outcome, code=code)


def windows_code(text: str) -> int:
    """The error number behind a system message, which is in the user's language; or 0."""
    if number := re.search(r"(?:WinError|error code|error:) (-?\d{1,10})\b", text):
        return int(number[1])
    if sys.platform == "win32":
        import ctypes

        for code in WINDOWS:
            if ctypes.FormatError(code).strip() == text.strip():
                return code
    return 0


def with_dlerror(request: LoadRequest, message: str) -> LoadRequest:
    for pattern, outcome in LINUX.items():
        if found := re.search(f": (?:{pattern})", message):
            culprit = basename(message[: found.start()].rpartition(": ")[2])
            return request._replace(outcome=outcome, culprit=culprit)
    return request._replace(outcome="unknown")
