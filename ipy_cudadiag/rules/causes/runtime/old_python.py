"""A DLL failed to load in a Python that is too old to name it."""

from __future__ import annotations

from ....evidence import Clue, Evidence, FailedLoad, loader_errors
from ....knowledge import likely
from ....knowledge.cause import Reading
from ....loaders.request import ALTERED, LoadCall, LoadRequest
from ...loads import from_text


def read(clue: Clue, evidence: Evidence) -> Reading:
    code = loader_errors.code_of_words(clue.details.get("rest", ""))
    error = loader_errors.of_windows(code or 126, clue.line)
    reading = from_text.read(FailedLoad(LoadRequest(LoadCall("", ALTERED), error)), evidence)
    return reading._replace(
        likely=reading.likely or (likely.OTHER_CUDA, likely.NO_RUNTIME),
        evidence=("Python 3.7 and older do not name the file.",),
        follow_up="",
    )
