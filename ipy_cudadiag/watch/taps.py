"""Three ways to learn what is written to a descriptor, while it still arrives unchanged."""

from __future__ import annotations

import os
import stat
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from typing import Callable, Sequence

from .. import limits
from ..inside import helpers, relay
from .output import Output

Listener = Callable[[bytes], None]
_END_SECONDS = 0.2  # the relay ends at once, unless a process outlives the watching
_DETACHED = 8  # on Windows: no console, and so no Ctrl-C


def by_destination() -> list[tuple[int, ...]]:
    """Standard output and error. Where both go one way they stay together, to keep their order."""
    found = []
    for descriptor in (1, 2):
        with suppress(OSError):  # pythonw has neither
            os.fstat(descriptor)
            found.append(descriptor)
    return [(1, 2)] if len(found) == 2 and _are_one() else [(each,) for each in found]


def _are_one() -> bool:
    if sys.platform == "win32":
        from . import console

        return console.are_one(1, 2)
    return os.path.sameopenfile(1, 2)


def on_console(undo: ExitStack, descriptor: int, output: Output, listener: Listener) -> bool:
    """Nothing can stand in for a Windows console, so its screen is read afterwards."""
    if sys.platform == "win32":
        from . import console

        def read(before: list[str]) -> None:
            text, output.has_gap = console.since(before, descriptor)
            listener(text.encode(errors="replace"))

        if (before := console.rows(descriptor)) is not None:
            undo.callback(read, before)
            return True
    return False


def on_file(undo: ExitStack, descriptor: int, output: Output) -> bool:
    """A program may sync or seek its log file, so that is read afterwards."""
    path, info = f"/proc/self/fd/{descriptor}", os.fstat(descriptor)
    if sys.platform == "win32" or not stat.S_ISREG(info.st_mode) or not os.access(path, os.R_OK):
        return False

    def read() -> None:
        size, most = os.fstat(descriptor).st_size, limits.KEPT_OUTPUT_BYTES
        with suppress(OSError), open(path, "rb") as file:
            file.seek(info.st_size if info.st_size <= size else 0)
            output.add(file.read(most))
            output.has_gap = file.tell() < size - 2 * most
            file.seek(max(file.tell(), size - 2 * most))
            output.add(file.read(most))
            output.add(file.read(most))

    undo.callback(read)
    return True


def through_relay(
    undo: ExitStack, descriptors: Sequence[int], listener: Listener, last_output: str = ""
) -> None:
    """`last_output` is a file that exists, for the end of the output."""
    mark = b"\xf5" + os.urandom(12).hex().encode()
    source, inlet = _like(descriptors[0])
    try:
        process = subprocess.Popen(
            helpers.command(relay.__file__, mark.hex(), last_output),
            stdin=source,
            stdout=descriptors[0],
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
            creationflags=_DETACHED if sys.platform == "win32" else 0,
        )
    except BaseException:
        os.close(inlet)
        raise
    finally:
        os.close(source)
    has_all = threading.Event()
    thread = threading.Thread(target=_listen, args=(process, mark, listener, has_all), daemon=True)
    thread.start()
    undo.callback(thread.join, _END_SECONDS)
    undo.callback(os.close, inlet)
    undo.callback(_drain, inlet, mark, has_all)
    for descriptor in descriptors:
        saved = os.dup(descriptor)
        undo.callback(os.close, saved)
        undo.callback(os.dup2, saved, descriptor)
        os.dup2(inlet, descriptor)


def _like(descriptor: int) -> tuple[int, int]:
    """The two ends of a pipe; of a terminal, for a terminal."""
    if sys.platform != "win32" and os.isatty(descriptor):
        import termios

        source, inlet = os.openpty()
        modes = termios.tcgetattr(descriptor)
        modes[1] &= ~termios.OPOST  # the real one does that
        termios.tcsetattr(inlet, termios.TCSANOW, modes)
        relay.match_size(descriptor, inlet)
        return source, inlet
    return os.pipe()


def _listen(
    process: subprocess.Popen[bytes], mark: bytes, listener: Listener, has_all: threading.Event
) -> None:
    assert process.stderr
    with process:
        try:
            last = b""
            while last != mark and (data := process.stderr.read(1 << 16)):
                last = (last + data)[-len(mark) :]
                listener(data[: -len(mark)] if last == mark else data)
        finally:
            has_all.set()


def _drain(inlet: int, mark: bytes, has_all: threading.Event) -> None:
    with suppress(OSError):  # the relay has ended
        os.write(inlet, mark)
    while not has_all.wait(0.1):  # in steps, or on Windows an interrupt would not get through
        pass
