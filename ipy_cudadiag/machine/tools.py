"""Running a tool in a child process, with a time limit."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import NamedTuple, Sequence

from .. import limits


class Result(NamedTuple):
    status: int | None  # None if it did not start or finish
    output: str


def run(command: Sequence[str], seconds: float | None = None, cwd: str | None = None) -> Result:
    import signal
    import subprocess
    import tempfile

    seconds = seconds or limits.TOOL_SECONDS
    # A file, not a pipe: a grandchild that kept a pipe open would outlast the time limit.
    with tempfile.TemporaryFile() as log:
        try:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=cwd,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except (OSError, ValueError) as error:
            return Result(None, f"it could not be started ({error})")
        try:
            status = child.wait(seconds)
        except subprocess.TimeoutExpired:
            return Result(None, f"it did not finish within {seconds:g} seconds")
        finally:
            if child.poll() is None:
                with suppress(OSError):
                    if sys.platform != "win32":
                        os.killpg(child.pid, signal.SIGKILL)
                    child.kill()
                child.wait()
        log.seek(0)
        return Result(status, log.read(1 << 20).decode("utf-8", "replace"))
