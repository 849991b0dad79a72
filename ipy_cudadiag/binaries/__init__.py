"""One file -> its facts. Nothing here runs the file, maps it or leaves it open."""

from __future__ import annotations

import os
import re
import struct
from functools import lru_cache

from .. import disk
from .source import Binary, Damaged, Source, Span

__all__ = ["Binary", "mentions", "read", "sections"]

_STRINGS = (b".rodata", b".lrodata", b".rdata", b".data")
_CHUNK = 1 << 20


@disk.per_file_state
def read(path: str, system: str) -> Binary | None:
    """The facts of a library for `system`, or None if nothing is there (or a dangling link)."""
    try:
        stamp = disk.stamp(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    except OSError as error:
        return Binary(path, defect=f"cannot be read ({error.strerror})", unreadable=True)
    if system == "windows":
        from .pe import parse
    else:
        from .elf import parse
    try:
        with Source(path) as source:
            if not len(source):
                raise Damaged("is empty")
            return parse(source, stamp)
    except Damaged as damage:
        return Binary(path, stamp, defect=str(damage))
    except OSError as error:
        if os.path.isdir(disk.os_path(path)):  # Windows calls that "permission denied"
            return Binary(path, stamp, defect="is a folder, not a file")
        denied = isinstance(error, PermissionError)
        return Binary(path, stamp, defect=f"cannot be read ({error.strerror})", unreadable=denied)
    except Exception:  # a damaged table can raise almost anything
        return Binary(path, stamp, defect="is damaged")


def sections(source: Source) -> dict[bytes, Span]:
    """Empty for a file that has none, or is no library."""
    try:
        if source[:2] == b"MZ":
            from .pe import sections
        else:
            from .elf import sections
        return sections(source)
    except (Damaged, LookupError, struct.error):
        return {}


@lru_cache(maxsize=1024)
def mentions(binary: Binary, pattern: str) -> tuple[str, ...]:
    """The strings in a file that match `pattern`, such as names that it loads at run time."""
    search = re.compile(pattern.encode() + b"(?=\0)").findall
    found: dict[bytes, None] = {}
    try:
        with Source(binary.path) as source:
            spans = [span for name, span in sections(source).items() if name in _STRINGS]
            for offset, size in spans or [Span(0, len(source))]:
                for start in range(offset, min(offset + size, len(source)), _CHUNK):
                    length = min(_CHUNK, offset + size - start) + 256
                    found.update(dict.fromkeys(search(source.peek(start, length))))
    except OSError:
        return ()
    return tuple(name.decode() for name in found)
