"""A build asks for a kind of GPU that its toolkit does not know."""

from __future__ import annotations

from ...evidence import Clue, Evidence
from ...knowledge.messages import Message
from ..cause import Cause, Reading


class UnknownArchitecture(Cause):
    messages = (
        Message("Unsupported gpu arch", r"Unsupported gpu architecture \W{1,2}(?P<name>\w+)"),
    )

    def read(self, clue: Clue, evidence: Evidence) -> Reading:
        return Reading(
            "toolkit-mismatch",
            f"the build asked for the kind of GPU called {clue.details['name']}, and this CUDA "
            "Toolkit is too old or too new for it.",
            "Use a toolkit that supports that GPU. If you have no such GPU, list only yours in "
            "TORCH_CUDA_ARCH_LIST or in the build's own setting.",
        )
