"""GPU code was made by a newer CUDA than the driver can compile."""

from __future__ import annotations

from ....disk import numbers
from ....evidence import Clue, Evidence
from ....knowledge import support
from ....knowledge.cause import Reading
from ....words import dotted


def read(clue: Clue, evidence: Evidence) -> Reading:
    meaning = "the GPU code was made by a newer CUDA than the driver can take."
    if "made" in clue.details:
        made, takes = (
            dotted(support.cuda_of_ptx(numbers(clue.details[key]))) for key in ("made", "takes")
        )
        meaning = (
            f"the GPU code (PTX) was made by CUDA {made}, and the driver or ptxas that must "
            f"compile it is for CUDA {takes}."
        )
    cure = (
        "Update the driver, or use a build and a toolkit whose CUDA is no newer than the one "
        "that nvidia-smi shows."
    )
    return Reading("driver-too-old", meaning, cure, follow_up="env")
