"""Applies fixes in a Python that has just started. It prints nothing, and raises nothing.

A fix is a dict with "steps", "wanted_by" and "eager". Unless it is eager, its libraries wait
until the program asks for something that needs them. `remember --everywhere` copies this file.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO, Callable

WAITING: list[tuple[Any, Callable[[Any], bool]]] = []
_LOADING = ("preload", "share", "import")
_handles: list[object] = []


def start(fixes: list[Any], is_fresh: Callable[[Any], bool] = bool) -> None:
    was_idle = not WAITING
    for fix in fixes:
        at_once = [step for step in fix["steps"] if _is_due(step, fix["eager"])]
        later = {**fix, "steps": [step for step in fix["steps"] if step not in at_once]}
        if later["steps"]:
            WAITING.append((later, is_fresh))
        if at_once:
            _apply({**fix, "steps": at_once}, is_fresh)
    if WAITING and was_idle:
        sys.addaudithook(_on_event)


def _is_due(step: tuple[str, str, str], eager: bool) -> bool:
    return step[0] not in _LOADING or (eager and step[0] != "import")


def _apply(fix: Any, is_fresh: Callable[[Any], bool]) -> None:
    try:
        for step in fix["steps"] if is_fresh(fix) else ():
            _perform(*step)
    except Exception:  # the program then fails as it would have, with its own error
        return


def _perform(action: str, value: str, name: str) -> None:
    path = os.environ.get("PATH", "")
    if action == "add-folder" and sys.platform == "win32":
        _handles.append(os.add_dll_directory(value))
    elif action == "prepend-path" and path.partition(os.pathsep)[0] != value:
        os.environ["PATH"] = value + os.pathsep + path
    elif action == "set" and value:
        os.environ[name] = value
    elif action == "set":
        os.environ.pop(name, None)
    elif action == "import":
        __import__(value)
    elif action in _LOADING:
        import ctypes

        ctypes.CDLL(value, ctypes.RTLD_GLOBAL if action == "share" else ctypes.DEFAULT_MODE)


def _on_event(event: str, details: tuple[Any, ...]) -> None:
    if event in ("import", "ctypes.dlopen") and WAITING:
        try:
            module, path = details[:2] if event == "import" else ("", details[0])
            _release(module.partition(".")[0], os.fsdecode(path or ""))
        except Exception:
            return


def _release(package: str, path: str) -> None:
    asked = {package, os.path.basename(path).lower(), *_needs(path)} - {""}
    for entry in list(WAITING):
        if entry in WAITING and not asked.isdisjoint(entry[0]["wanted_by"]):
            WAITING.remove(entry)
            _apply(*entry)


def _needs(path: str) -> list[str]:
    """The libraries that a 64-bit ELF file names."""
    try:
        if "/" in path and os.path.isfile(path):
            with open(path, "rb") as file:
                return _elf_needs(file) if file.read(6) == b"\x7fELF\2\1" else []
    except (OSError, ValueError, LookupError):
        pass
    return []


def _elf_needs(file: BinaryIO) -> list[str]:
    def words(offset: int, size: int) -> list[int]:
        file.seek(offset)
        data = file.read(min(size, 1 << 16))
        return [int.from_bytes(data[at : at + 8], "little") for at in range(0, len(data), 8)]

    def text(offset: int) -> str:
        file.seek(offset)
        return os.fsdecode(file.read(256).partition(b"\0")[0]).lower()

    header = words(0, 64)
    table = words(header[4], 56 * (header[7] & 0xFFFF))
    # Of each segment: its kind, its offset, its address and its size.
    segments = list(
        zip((kind & 0xFFFFFFFF for kind in table[::7]), table[1::7], table[2::7], table[4::7])
    )
    dynamic = [words(offset, size) for kind, offset, _, size in segments if kind == 2][0]
    entries = list(zip(dynamic[::2], dynamic[1::2]))
    strings = dict(entries)[5]
    shift = [at - to for kind, at, to, size in segments if kind == 1 and to <= strings < to + size]
    return [text(strings + shift[0] + value) for tag, value in entries if tag == 1]
