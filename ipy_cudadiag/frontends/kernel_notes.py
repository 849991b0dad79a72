"""The notes that a kernel keeps on itself, and those that a dead one has left.

Beside the files of `inside.notes`, `STEM.1` and `STEM.2` hold the last native output under
%%cudadiag. `STEM.stack` gets each cell's start, then a byte for each signal, and then a zero when
the cell ends, or the stack of a crash. A kernel locks it for as long as it lives.
Every kernel imports this module, so it imports nothing costly.
"""

from __future__ import annotations

import atexit
import ctypes
import os
import signal
import sys
import time
import zlib
from contextlib import suppress
from typing import Any, NamedTuple

from .. import config, limits
from ..inside.notes import Notes
from ..inside.patching import patch
from .basics import inside_a_cell

_ENDINGS = ("notes", "stack", "1", "2")
_CELL_CHARACTERS = 300
_CELLS_KEPT = 100
_NO_NAME = "0"
_SURVIVED = "the-kernel-is-gone"


class Remains(NamedTuple):
    """The files of a kernel that died."""

    notes: str
    stack: str
    output: bytes | None


class KernelNotes(Notes):
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._folder = config.notes_folder()
        self._names = _names(shell)
        super().__init__(os.path.join(self._folder, "-".join([*self._names, os.urandom(4).hex()])))
        self._is_ending = self._in_a_cell = False
        self._cells = 0
        self._paths: object = None
        library = ctypes.PyDLL("ucrtbase" if sys.platform == "win32" else None)
        self._c_write = library["_write" if sys.platform == "win32" else "write"]

    def __enter__(self) -> KernelNotes:
        self.callback(self._delete, os.getpid())
        super().__enter__()
        self.callback(setattr, self, "_c_write", lambda *_: 0)  # before the descriptor closes
        _lock(self.stack)
        self._note_signals()
        self._post_survivor()
        for event, hook in (("pre_run_cell", self._before), ("post_run_cell", self._after)):
            self._shell.events.register(event, hook)
            self.callback(self._shell.events.unregister, event, hook)
        shut_down = self._shell.kernel.do_shutdown

        def on_request(*arguments: Any, **options: Any) -> Any:
            self._is_ending = True
            self._write(b"\0")
            return shut_down(*arguments, **options)

        patch(self, self._shell.kernel, "do_shutdown", on_request)
        atexit.register(self.close)
        self.callback(atexit.unregister, self.close)
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self.close)
        if inside_a_cell():
            self._begin(self._shell.history_manager.input_hist_raw[-1])
        return self

    def _note_signals(self) -> None:
        """A restart interrupts first. Python writes the byte at once, even in native code."""
        with suppress(ValueError, OSError):  # not the main thread
            if sys.platform != "win32":
                os.set_blocking(self.stack, False)
            if (previous := signal.set_wakeup_fd(self.stack)) != -1:
                signal.set_wakeup_fd(previous)
            self.callback(self._leave_signals)

    def _post_survivor(self) -> None:
        """A forced restart kills the whole process group, often before the interrupt is noted.

        So a shell waits in that group for our end. After a real death it lives to say so.
        """
        if sys.platform != "win32":
            source, inlet = os.pipe()
            self.callback(os.close, inlet)
            script = f"trap '' INT; exec 3<&0; (read _ <&3; echo {_SURVIVED}) &"
            wiring = [
                (os.POSIX_SPAWN_DUP2, *pair) for pair in ((source, 0), (self.stack, 1), (1, 2))
            ]
            try:
                os.waitpid(
                    os.posix_spawn("/bin/sh", ["sh", "-c", script], {}, file_actions=wiring), 0
                )
            finally:
                os.close(source)

    def _leave_signals(self) -> None:
        with suppress(ValueError, OSError):
            if (current := signal.set_wakeup_fd(-1)) != self.stack:
                signal.set_wakeup_fd(current)

    def _before(self, info: Any = None) -> None:
        if not self._in_a_cell:
            self._begin(getattr(info, "raw_cell", ""))

    def _begin(self, source: str) -> None:
        if self._is_ending:
            return
        self._in_a_cell = True
        self._cells += 1
        if self._cells % _CELLS_KEPT == 0:
            with suppress(OSError):
                os.ftruncate(self.stack, 0)
        self._write(f"\0{source[:_CELL_CHARACTERS]!a}\n".encode())

    def _after(self, _: object = None) -> None:
        if not inside_a_cell():
            self._in_a_cell = False
            self._write(b"\0")
            if self._paths != (paths := (len(sys.modules), len(sys.path))):
                self._paths = paths
                self.add_state()

    def _write(self, data: bytes) -> None:
        """Keeps the GIL: to win it back from the kernel's other threads takes far longer."""
        self._c_write(self.stack, data, len(data))

    def output_files(self) -> list[str]:
        """New and empty ones. The caller deletes them once the cell has survived."""
        paths = [f"{self.stem}.{descriptor}" for descriptor in (1, 2)]
        with suppress(OSError):
            for path in paths:
                os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))
        return paths

    def _delete(self, owner: int) -> None:
        if os.getpid() == owner:
            _delete(self.stem)

    def take_remains(self) -> Remains | None:
        """Of this notebook's last kernel, if it died. Notes that nobody has claimed expire."""
        found = None
        for entry in _oldest_first(self._folder):
            stem, ending = os.path.splitext(entry.path)
            is_ours = any(a == b != _NO_NAME for a, b in zip(entry.name.split("-"), self._names))
            is_old = time.time() - entry.stat().st_mtime > limits.NOTES_DAYS * 86400
            if ending == ".stack" and stem != self.stem and (is_ours or is_old):
                with suppress(OSError):  # the kernel lives
                    remains = _take(stem)
                    found = remains if is_ours else found
            elif is_old and entry.is_dir():  # of a `cudadiag run` that was killed
                import shutil

                shutil.rmtree(entry.path, ignore_errors=True)
        return found


def _names(shell: Any) -> list[str]:
    """A restart keeps the connection file. Some front ends start anew, but name the notebook."""
    connection = getattr(getattr(shell.kernel, "parent", None), "connection_file", "")
    notebook = shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", "")
    is_named = os.path.isabs(str(notebook)) and "Untitled" not in os.path.basename(str(notebook))
    names = (os.path.basename(connection), str(notebook) if is_named else "")
    return [f"{zlib.crc32(os.fsencode(name)):x}" for name in names]  # _NO_NAME for ""


def _oldest_first(folder: str) -> list[os.DirEntry[str]]:
    times = {}
    for entry in os.scandir(folder):
        with suppress(OSError):
            times[entry] = entry.stat().st_mtime
    return sorted(times, key=times.__getitem__)


def _lock(descriptor: int) -> None:
    """On Windows an open file cannot be renamed, which serves as well."""
    if sys.platform != "win32":
        import fcntl

        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _take(stem: str) -> Remains | None:
    if sys.platform == "win32":
        os.rename(f"{stem}.stack", f"{stem}.stack")
    with open(f"{stem}.stack", "r+b") as file:
        _lock(file.fileno())
        stack = file.read().rpartition(b"\0")[2].decode("ascii", "replace")
    files = {}
    for ending in ("notes", "1", "2"):
        with suppress(OSError), open(f"{stem}.{ending}", "rb") as other:
            files[ending] = other.read()
    _delete(stem)
    was_running = stack.startswith(("'", '"')) and chr(signal.SIGINT) not in stack
    died_alone = sys.platform == "win32" or _SURVIVED in stack
    if not (was_running and died_alone) and "Fatal Python error" not in stack:
        return None
    output = files["1"] + b"\n" + files.get("2", b"") if "1" in files else None
    return Remains(files.get("notes", b"").decode("ascii", "replace"), stack, output)


def _delete(stem: str) -> None:
    for ending in _ENDINGS:
        with suppress(OSError):
            os.remove(f"{stem}.{ending}")
