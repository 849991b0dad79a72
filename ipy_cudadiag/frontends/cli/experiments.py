"""`cudadiag try` and `cudadiag changes`."""

from __future__ import annotations

import sys

from ...api import history, trying
from ...model import FixError
from ..commands import Arguments
from ..progress import progress, step
from . import output


def statement(given: Arguments) -> int:
    try:
        with progress("trying", sys.stderr):
            answer = trying.statement(given.argument or "", [], step)
    except FixError as error:
        raise output.WrongUsage(str(error)) from None
    return output.report(answer.diagnosis, given)


def changes(given: Arguments) -> int:
    try:
        print(history.changes(given.argument))
    except FixError as error:
        raise output.WrongUsage(str(error)) from None
    return 0
