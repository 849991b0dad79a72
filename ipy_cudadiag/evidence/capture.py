"""Captures all that running code prints, from Python or from native code, and still shows it.

Descriptors 1 and 2 go to files. A pipe would deadlock: a native write that holds the GIL waits
for a reader thread that needs it.
"""

from __future__ import annotations

import ctypes
import io
import os
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO, Callable, Iterator, Sequence

from .. import limits
from . import decoding
from .watch import patch


class Tail:
    """Passes on what is appended to a file, up to a limit."""

    def __init__(self, path: str, write: Callable[[str], object], limit: float) -> None:
        self.path = path
        self.cut = False
        self._write = write
        self._room = limit
        self._position = 0

    def pump(self, final: bool) -> None:
        with open(self.path, "rb") as file:
            file.seek(self._position)
            while not self.cut and (data := file.read(1 << 18)):
                # Whole lines, so that no character is cut; "\n" in UTF-16 ends with a zero.
                end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
                end += bool(end) and data[end : end + 1] == b"\0"
                if final and len(data) < 1 << 18 or (not end and len(data) == 1 << 18):
                    end = len(data)
                if not end:
                    return
                self._position = file.seek(self._position + end)
                self._room -= end
                self._write(decoding.decode(data[:end]).replace("\r\n", "\n"))
                self.cut = self._room < 0


def follow(undo: ExitStack, tails: Sequence[Tail]) -> None:
    """Pump `tails` on a thread until `undo` closes, and then to their ends."""
    stop = threading.Event()

    def pump() -> None:
        while not stop.wait(0.05):
            for tail in tails:
                tail.pump(final=False)

    def finish() -> None:
        stop.set()
        thread.join()
        for tail in tails:
            tail.pump(final=True)

    thread = threading.Thread(target=pump, daemon=True)
    thread.start()
    undo.callback(finish)


def flush_all() -> None:
    """C buffers its standard output when that is a file."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    with suppress(Exception):
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)


def read_files(paths: Sequence[str]) -> Iterator[str]:
    for path in paths:
        with open(path, "rb") as file:
            yield from decoding.chunks(file)


class Capture(ExitStack):
    """After it has closed, read `pieces()` and then call `discard()`."""

    def __init__(self) -> None:
        super().__init__()
        self._folder = tempfile.mkdtemp(prefix="cudadiag-")
        self._paths = [os.path.join(self._folder, name) for name in ("python", "stdout", "stderr")]
        self._tails: list[Tail] = []

    def __enter__(self) -> Capture:
        flush_all()
        with ExitStack() as undo, ExitStack() as redirects:
            log = undo.enter_context(open(self._paths[0], "wb"))
            for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)):
                self._take(undo, redirects, descriptor, stream, log)
            follow(undo, self._tails)
            self.push(undo.pop_all())
            self.push(redirects.pop_all())  # ends first, so that the tails read all that came
        self.callback(flush_all)
        return self

    def _take(
        self, undo: ExitStack, redirects: ExitStack, descriptor: int, stream: Any, log: BinaryIO
    ) -> None:
        path, show = self._paths[descriptor], stream.write
        with open(path, "ab") as file, suppress(OSError):  # pythonw has no such descriptor
            saved = os.dup(descriptor)
            undo.callback(os.close, saved)
            if _writes_to(stream, descriptor):  # a terminal: Python's text must bypass the file
                real = open(saved, "w", 1, stream.encoding, "backslashreplace", closefd=False)  # noqa: SIM115
                show = undo.enter_context(real).write
                patch(undo, stream, "flush", real.flush)
            os.dup2(file.fileno(), descriptor)
            redirects.callback(os.dup2, saved, descriptor)
        self._tails.append(Tail(path, show, limits.SHOWN_OUTPUT_BYTES))

        def write(message: str) -> object:
            written = show(message)
            with suppress(ValueError, OSError):  # closed, or the disk is full
                log.write(message.encode("utf-8", "replace"))
            return written

        # On the object itself: logging handlers keep the stream that they were given.
        with suppress(TypeError, AttributeError):
            patch(undo, stream, "write", write)

    def pieces(self) -> Iterator[str]:
        return read_files(self._paths)

    def discard(self) -> None:
        """Delete the files, but keep one whose text was too long to show."""
        kept = [tail.path for tail in self._tails if tail.cut]
        for path in kept:
            print(f"\n[cudadiag] That output is too long to show. All of it is in {path}")
        with suppress(OSError):  # on Windows, a child process may still have one open
            for path in set(self._paths) - set(kept):
                os.remove(path)
            os.rmdir(self._folder)


def _writes_to(stream: object, descriptor: int) -> bool:
    with suppress(OSError, ValueError):
        return isinstance(stream, io.TextIOWrapper) and stream.fileno() == descriptor
    return False
