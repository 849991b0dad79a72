"""A build cannot link with the driver's library."""

from __future__ import annotations

from ...evidence import Clue, Evidence
from ...knowledge.messages import Message
from ..cause import Cause, Reading


class NoLibcuda(Cause):
    messages = (Message("cannot find -lcuda", r"cannot find -lcuda\b"),)

    def read(self, clue: Clue, evidence: Evidence) -> Reading:
        return Reading(
            "missing",
            "the build did not find libcuda.so to link with; many drivers install only "
            "libcuda.so.1.",
            "Add the toolkit's lib64/stubs folder to LIBRARY_PATH, and not to LD_LIBRARY_PATH.",
        )
