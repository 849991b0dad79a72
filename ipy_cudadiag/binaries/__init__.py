"""One file -> its facts. Nothing here runs the file, maps it or leaves it open."""

from __future__ import annotations

import os
import re
from functools import lru_cache

from .. import disk
from .source import Binary, Damaged, Source

__all__ = ["Binary", "mentions", "read"]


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
    except ImportError:
        raise
    except Exception:  # parsers raise almost anything on a damaged file
        return Binary(path, stamp, defect="is damaged")


@lru_cache(maxsize=256)
def mentions(binary: Binary, pattern: str) -> tuple[str, ...]:
    """The strings in a file that match `pattern`: names that it may load at run time."""
    search = re.compile(pattern.encode() + b"(?=\0)").findall
    found: dict[bytes, None] = {}
    try:
        with disk.open_regular(binary.path) as file:
            tail = b""
            while chunk := file.read(1 << 20):
                found.update(dict.fromkeys(search(tail + chunk[:256]) + search(chunk)))
                tail = chunk[-256:]
    except OSError:
        return ()
    return tuple(name.decode() for name in found)
