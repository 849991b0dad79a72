"""What glibc's loader holds in this process."""

from __future__ import annotations

import ctypes
import os
from ctypes import byref, c_char_p, c_void_p

_LINK_MAP = 2  # a request to dlinfo
_program = ctypes.CDLL(None)


class _LinkMap(ctypes.Structure):
    _fields_ = [("base", c_void_p), ("name", c_char_p), ("dynamic", c_void_p), ("next", c_void_p)]


def loaded() -> list[str]:
    """In the order of loading, and spelt as the loader has them."""
    address, names = c_void_p(), []
    _program.dlinfo(c_void_p(_program._handle), _LINK_MAP, byref(address))
    at = address.value
    while at:
        entry = _LinkMap.from_address(at)
        names.append(entry.name or b"")
        at = entry.next
    return [name for name in os.fsdecode(b"\0".join(names)).split("\0") if "/" in name]


def image() -> str:
    return os.path.realpath("/proc/self/exe")


def parent() -> int:
    return os.getppid()


def added_folders() -> tuple[str, ...]:
    return ()  # only Windows has any
