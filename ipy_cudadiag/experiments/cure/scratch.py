"""The folder for copies and downloads. It goes when this process does, however that ends."""

from __future__ import annotations

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import lru_cache

# Its input ends once this process, and every manager that was given the pipe, has ended.
_JANITOR = """
import os, shutil, sys, time
sys.stdin.buffer.read()
for _ in range(20):
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    if not os.path.exists(sys.argv[1]):
        break
    time.sleep(0.5)
"""


class Scratch:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        # Windows cannot delete a link to a program that runs, and a copy may hold the venv's own.
        python = getattr(sys, "_base_executable", sys.executable)
        self._janitor = subprocess.Popen(
            [python, "-I", "-S", "-c", _JANITOR, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=tempfile.gettempdir(),
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.pipe = self._janitor.stdin
        atexit.register(shutil.rmtree, folder, ignore_errors=True)

    def new_folder(self) -> str:
        os.makedirs(self.folder, 0o700, exist_ok=True)
        return tempfile.mkdtemp(prefix="", dir=self.folder)

    def discard(self, folder: str) -> None:
        """On Windows, a link to a library that this process has loaded stays until it ends."""
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            os.rmdir(self.folder)


@lru_cache(maxsize=1)
def scratch() -> Scratch:
    """On the environment's own disk if it can be, since a hard link cannot leave that."""
    parent = tempfile.gettempdir()
    if os.stat(parent).st_dev != os.stat(sys.prefix).st_dev and os.access(sys.prefix, os.W_OK):
        parent = sys.prefix
    return Scratch(os.path.join(os.path.realpath(parent), f".cudadiag-{os.urandom(3).hex()}"))
