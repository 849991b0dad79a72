"""Triton compiles a small C file at its first use, and often hides the compiler's output."""

from __future__ import annotations

import re

from ....evidence import Clue, Evidence
from ....knowledge.cause import Reading
from ....knowledge.likely import Likely
from . import python_headers

_MINGW = Likely(
    "it took MinGW's gcc, and needs Visual C++.",
    "Take MinGW off PATH and unset CC, or upgrade triton-windows, which brings its own compiler.",
)
_NO_LIBCUDA = Likely(
    "it did not find the driver's libcuda to link with.",
    "Add the toolkit's lib64/stubs folder to LIBRARY_PATH. On Windows, upgrade triton-windows.",
)


def read(clue: Clue, evidence: Evidence) -> Reading:
    headers = python_headers.reading(evidence.system, evidence.facts.machine.python, "triton")
    no_headers = Likely("Python's header files are not installed.", headers.cure, headers.command)
    first = [_MINGW] if re.search(r"(?i)mingw|msys|gcc\.exe", clue.line + evidence.error) else []
    causes = (*first, no_headers, _NO_LIBCUDA)
    return Reading("compiler-missing", "triton could not compile its helper.", likely=causes)
