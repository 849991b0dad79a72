"""Notes that a process keeps as it runs, so that it can be diagnosed after it has gone.

`STEM.notes` has a Python literal on each line: the kind of an event, and its value.
`STEM.stack` gets the Python stack of a crash.
"""

from __future__ import annotations

import faulthandler
import os
import sys
from contextlib import ExitStack, suppress

from .loads import LoadWatcher
from .patching import patch
from .python import python_state

if sys.platform == "win32":
    from . import windows as system
else:
    from . import linux as system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# No other variable is written down, since any may hold a secret.
VARIABLES = (
    "PATH", "LD_", "CUDA", "CUDNN", "CONDA_PREFIX", "TORCH_CUDA", "NVCC", "LIBRARY_PATH", "CPATH",
    "XLA_FLAGS", "TENSORRT",
)  # fmt: skip
_GROWING = ("loaded", "modules")  # noted as what came and what went
_MOST_BYTES = 2 << 20
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)


class Notes(ExitStack):
    def __init__(self, stem: str) -> None:
        super().__init__()
        self.stem = stem
        self._noted: dict[str, Any] = {}
        self._room = _MOST_BYTES

    def __enter__(self) -> Notes:
        self.stack = os.open(f"{self.stem}.stack", _APPEND, 0o600)
        self.callback(os.close, self.stack)
        if not faulthandler.is_enabled() and not _handles_crashes():
            faulthandler.enable(self.stack, all_threads=False)
            self.callback(faulthandler.disable)
        self.add("start", {"id": os.getpid(), "parent": system.parent(), "image": system.image()})
        self.add_state()
        self.enter_context(LoadWatcher(self._heard))
        set_variable = type(os.environ).__setitem__

        def set_and_note(environ: Any, name: Any, value: Any) -> None:
            set_variable(environ, name, value)
            if isinstance(name, str) and name.upper().startswith(VARIABLES):
                self.add_state()

        patch(self, type(os.environ), "__setitem__", set_and_note)
        self.callback(setattr, self, "_room", 0)
        return self

    def add(self, kind: str, value: object = None) -> None:
        """The file is opened anew each time: the program may have closed every descriptor."""
        if self._room <= 0:
            return
        line = f"{(kind, value)!a}\n".encode()
        self._room -= len(line)
        with suppress(OSError):
            file = os.open(f"{self.stem}.notes", _APPEND, 0o600)
            try:
                os.write(file, line if self._room > 0 else b"('full', None)\n")
            finally:
                os.close(file)

    def add_state(self) -> None:
        """Only what has changed."""
        with suppress(Exception):
            state = python_state()
            state["environ"] = {
                k: v for k, v in state["environ"].items() if k.startswith(VARIABLES)
            }
            state.update(loaded=system.loaded(), added=system.added_folders())
            before, self._noted = self._noted, state
            news = {key: value for key, value in state.items() if before.get(key) != value}
            for key in news.keys() & _GROWING:
                old = set(before.get(key, ()))
                came = [item for item in state[key] if item not in old]
                news[key] = (came, list(old.difference(state[key])))
            if news:
                self.add("state", news)

    def _heard(self, kind: str, value: object) -> None:
        self.add(kind, value)
        if kind != "loading":
            self.add_state()


def _handles_crashes() -> bool:
    """A Java or Go runtime takes SIGSEGV in normal work, and faulthandler would make that fatal."""
    if sys.platform == "linux":
        with suppress(OSError, ValueError, IndexError), open("/proc/self/status", "rb") as status:
            return bool(int(status.read().split(b"SigCgt:")[1].split()[0], 16) & 1 << 10)
    return False
