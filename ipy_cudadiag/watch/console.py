"""Reads the screen of a Windows console, and tells whether two descriptors lead to one place."""

from __future__ import annotations

import ctypes
import os
import sys
from ctypes import byref, c_short, c_ulong, c_void_p

assert sys.platform == "win32"
import msvcrt  # noqa: E402

_kernel32 = ctypes.WinDLL("kernel32")
_MOST_ROWS = 2000


def _handle(descriptor: int) -> c_void_p:
    return c_void_p(msvcrt.get_osfhandle(descriptor))


def are_one(first: int, second: int) -> bool:
    if rows(first) is not None:
        return rows(second) is not None
    compare = getattr(ctypes.WinDLL("kernelbase"), "CompareObjectHandles", lambda *_: False)
    return bool(compare(_handle(first), _handle(second)))


def rows(descriptor: int) -> list[str] | None:
    """Down to the cursor's row, and padded to the full width. None if it is no console."""
    info = (c_short * 11)()
    if not _kernel32.GetConsoleScreenBufferInfo(_handle(descriptor), info):
        return None
    width, last, found = info[0], info[3], []
    buffer, count = ctypes.create_unicode_buffer(width), c_ulong()
    for row in range(max(last - _MOST_ROWS, 0), last + 1):
        start = c_ulong(row << 16)
        _kernel32.ReadConsoleOutputCharacterW(
            _handle(descriptor), buffer, width, start, byref(count)
        )
        found.append("".join(buffer[: count.value]))
    return found


def since(before: list[str], descriptor: int) -> tuple[str, bool]:
    """The text that has come below `before`, and whether some may have left the buffer. In
    Windows Terminal and VS Code, the buffer is only one screen."""
    old, now = before[:-1], rows(descriptor) or []
    kept = next(
        count for count in range(len(old), -1, -1) if old[len(old) - count :] == now[:count]
    )
    has_not_scrolled = kept == len(old) and len(now) < os.get_terminal_size(descriptor).lines
    # A row that is filled to its end, or but for one space, goes on in the next.
    text = "".join(row.rstrip() + "\n" if row.endswith("  ") else row for row in now[kept:])
    return text, not (has_not_scrolled or any(map(str.strip, now[:kept])))
