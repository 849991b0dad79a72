"""A DLL failed to load in a Python that is too old to name it."""

from __future__ import annotations

from ...evidence import Clue, Evidence
from ...knowledge.messages import Message
from ..cause import Cause, Reading


class OldPython(Cause):
    messages = (Message("DLL load failed: "),)
    vague = True
    elsewhere = True

    def read(self, clue: Clue, evidence: Evidence) -> Reading:
        return Reading(
            "unexplained",
            "a DLL failed to load in Python 3.7 or older, whose message does not name it.",
            "Those Pythons search PATH: check that CUDA's bin folder is on it, and that the Visual "
            "C++ Redistributable is installed.",
        )
