"""How the command line prints a report."""

from __future__ import annotations

import os
import sys
from typing import TextIO

from ...model import Diagnosis
from .. import formats
from ..commands import FORMATS, Arguments


class WrongUsage(Exception):
    """The message starts in lower case."""


def has_a_format(given: Arguments) -> bool:
    """Standard output then belongs to the report."""
    return not FORMATS.keys().isdisjoint(given.options)


def report(diagnosis: Diagnosis, given: Arguments, stream: TextIO | None = None) -> int:
    """Returns the exit code."""
    print(formats.render(diagnosis, given), file=stream or sys.stdout, flush=True)
    return 0 if diagnosis.ok else 1


def discard(stream: TextIO) -> None:
    """Or Python would try once more, at its exit, to write what the stream holds."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
