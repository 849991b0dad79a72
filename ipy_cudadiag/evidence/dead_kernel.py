"""Evidence from the notes of a kernel that died."""

from __future__ import annotations

import ast
import re
from contextlib import suppress

from ..loaders.process import Process
from . import Evidence, decoding, watched
from .noted import Noted
from .text import Reader


def read(notes: str, stack: str, output: bytes | None, reader: Reader) -> tuple[Evidence, Process]:
    """`stack` starts with the cell that was running, as a string literal."""
    noted, cell = Noted(notes, stack), ""
    with suppress(ValueError, SyntaxError):
        cell = re.sub(r"\A\s*%%cudadiag.*\n", "", ast.literal_eval(stack.partition("\n")[0]))
    text = None if output is None else decoding.clean(decoding.decode(output))
    death = noted.death(None)._replace(who="The last kernel", cell=cell, last_output=text)
    printed = reader.read(text) if text else Evidence()
    return watched.combined(Evidence(death=death), (), printed), noted.process()
