"""What both readers share: the facts that they return, and bounded access to a file."""

from __future__ import annotations

import os
import struct
from dataclasses import dataclass
from typing import Any, NamedTuple

from .. import disk

LARGEST_TABLE = 64 << 20
_PAGE = 1 << 14


@dataclass(frozen=True, eq=False, repr=False)
class Binary:
    """Compared by identity: one object stands for one state of one file."""

    path: str
    stamp: tuple[int, ...] = ()
    defect: str = ""  # why no loader takes it, as the end of a sentence: "is empty"
    unreadable: bool = False
    machine: str = ""
    needs: tuple[str, ...] = ()
    version: str = ""
    # PE
    delayed: tuple[str, ...] = ()
    toolset: tuple[int, ...] = ()  # the linker's version
    dependent_flags: int = 0
    assemblies: tuple[str, ...] = ()  # side-by-side assemblies that its manifest asks for
    builtin: bool = False  # a part of Windows whose tables cannot be relied on
    # ELF
    soname: str = ""
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] | None = None
    no_default_folders: bool = False
    executable_stack: bool = False
    program: bool = False
    needed_versions: tuple[tuple[str, str], ...] = ()  # (library, version)
    defined_versions: frozenset[str] = frozenset()


LINKER_SCRIPT = "is a linker script: a text file for compilers, which no program can load"


class Span(NamedTuple):
    offset: int
    size: int


class Damaged(Exception):
    """The message ends the sentence "The file ..."."""


class Source:
    """A file as a sequence of bytes, by seek and read. A mapping would block pip on Windows."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._file = disk.open_regular(path)
        self._size = self._file.seek(0, os.SEEK_END)
        self._page = (0, b"")

    def __enter__(self) -> Source:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(self._size)
        return self.read(start, max(stop - start, 0))

    def read(self, offset: int, size: int) -> bytes:
        if offset < 0 or not 0 <= size <= LARGEST_TABLE:
            raise Damaged("is damaged")
        start, page = self._page
        if not start <= offset <= offset + size <= start + len(page):
            self.require(offset + size)
            start = offset - offset % _PAGE if size < _PAGE else offset
            self._file.seek(start)
            page = self._file.read(max(offset + size - start, 2 * _PAGE))
            self._page = (start, page)
            if start + len(page) < offset + size:
                raise Damaged("is truncated")
        return page[offset - start : offset - start + size]

    def peek(self, offset: int, size: int) -> bytes:
        """Without reading ahead, for small records that lie far apart. Fewer bytes at the end."""
        self._file.seek(offset)
        return self._file.read(size)

    def require(self, size: int) -> None:
        if size > self._size:
            raise Damaged("is truncated")

    def unpack(self, layout: str, offset: int) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout)))

    def string(self, offset: int) -> bytes:
        for size in (256, 1 << 16):
            text, end, _ = self.read(offset, min(size, self._size - offset)).partition(b"\0")
            if end:
                return text
        raise Damaged("is damaged")
