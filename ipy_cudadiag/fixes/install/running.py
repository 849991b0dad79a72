"""Runs a package manager's command, and puts its failure into words."""

from __future__ import annotations

import math
import os
import re
import subprocess
from typing import IO, Callable

from ... import runner
from ...evidence.decoding import clean
from ...masking import masked
from ...model import FixError
from ...words import shortened

Show = Callable[[str], None]  # hears each line that the manager prints

_QUIET = {"PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1", "NO_COLOR": "1"}
_OBSTACLES = {
    r"externally.managed": "This Python belongs to the system, which does not let pip change it. "
    "Make a virtual environment (python -m venv), and use that as the kernel.",
    r"No space left|not enough space|Errno 28|WinError 112|Disk quota|os error (28|112)": "The "
    "disk, or the folder for temporary files, is full. Free some space, and try again.",
    r"WinError (5|32)\b|being used by another process|os error (5|32)\)": "Windows would not let "
    "a file be replaced, perhaps because a kernel is using it. Close all kernels, and run the "
    "command in a terminal.",
    r"Permission denied|Read-only file system|NotWritableError": "You may not change this "
    "environment. Make one of your own, with venv or conda, or ask its administrator.",
    r"network was disabled"
    r"|NewConnectionError|ProxyError|ConnectTimeout|name resolution|Could not resolve"
    r"|Connection refused|error sending request|CondaHTTPError|Failed to (fetch|connect)"
    r"|Download error|attempts to connect|CERTIFICATE_VERIFY|Network is unreachable": "The package "
    "index could not be reached. Check the network and any proxy. On a cluster, install from the "
    "login node.",
}


class Hindered(FixError):
    """No other install would fare better: the disk, the network or a permission is at fault."""


class Refused(FixError):
    """The manager failed for a reason of its own, such as requirements that conflict."""


def failure(who: str, output: str) -> FixError:
    for signs, words in _OBSTACLES.items():
        if re.search(signs, output, re.IGNORECASE):
            return Hindered(words)
    told = re.search(r"(?ims)^\W*(?:error|critical|because|×).*", output)
    return Refused(f"{who} failed: {shortened(told[0] if told else output[-400:], 500)}")


class Runner:
    """An interrupt stops the manager. That keeps the file `held` open, also if it outlives us."""

    def __init__(
        self, who: str, show: Show, held: IO[bytes] | None = None, seconds: float = math.inf
    ) -> None:
        self._who, self._show, self._held, self._seconds = who, show, held, seconds

    def __call__(self, command: list[str], **variables: str) -> str:
        status, output = runner.run(
            command,
            self._seconds,
            self._hear,
            env={**os.environ, **_QUIET, **variables},
            stdin=self._held or subprocess.DEVNULL,
        )
        if status is None:
            raise FixError(f"{command[0]} failed: {output}.")
        if status:
            raise failure(self._who, masked(clean(output)))
        return clean(output)

    def _hear(self, lines: list[str]) -> None:
        for line in lines:
            self._show(masked(clean(line)))
