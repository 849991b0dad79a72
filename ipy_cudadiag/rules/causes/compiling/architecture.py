"""A build asks for a kind of GPU that its toolkit does not know."""

from __future__ import annotations

from ....evidence import Clue, Evidence
from ....knowledge import gpus, support
from ....knowledge.cause import Cure, Reading
from ....knowledge.causes.toolkit import SET_THE_GPU
from ....words import dotted


def read(clue: Clue, evidence: Evidence) -> Reading:
    name = clue.details["name"]
    capability = gpus.capability_of(name)
    first = capability and support.first_nvcc_for(capability)
    also: tuple[Cure, ...] = ()
    if not first:
        fault, cure = "which this CUDA Toolkit does not know", SET_THE_GPU
    elif capability < (7, 5):
        fault = "which this CUDA Toolkit has dropped, or is too old for"
        last = support.last_major_for(capability) or 8
        cure = f"Use CUDA {last} or older, if that is your GPU. If not: {SET_THE_GPU}"
    else:
        fault = "and this CUDA Toolkit is too old for it"
        cure = f"Install the CUDA {dotted(first)} Toolkit or a newer one, and set CUDA_HOME to it."
        also = (Cure(f"If that is not your GPU: {SET_THE_GPU}"),)
    meaning = f"the build asked for the kind of GPU called {name}, {fault}."
    return Reading("toolkit-mismatch", meaning, cure, follow_up="build", also=also)
