"""Two copies of Intel's OpenMP runtime were started in one process."""

from __future__ import annotations

from ....evidence import Clue
from ....model import Diagnosis
from ...engine.checks import Checks


def confirm(clue: Clue, checks: Checks) -> Diagnosis | None:
    file, told = clue.details["file"], clue.cause.reading
    paths = [copy.path for copy, _ in checks.machine.copies.all_of(file)]
    if not told or len(paths) < 2:
        return None
    evidence = [f"There is one at {path}." for path in paths[:4]]
    told = told._replace(meaning=told.meaning.format(file=file), libraries=(file,))
    return Diagnosis((told.as_finding("error", evidence),))
