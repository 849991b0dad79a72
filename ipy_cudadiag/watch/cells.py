"""For code of ours that runs amid the user's cells. Every kernel imports it."""

from __future__ import annotations

import sys
from typing import Any, Collection


class FaultsContained:
    """Whatever goes wrong inside costs the user one line, and leaves their cell alone."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, fault: BaseException | None, traceback: object) -> bool:
        if isinstance(fault, KeyboardInterrupt):
            print("cudadiag: interrupted; nothing was changed.")
        elif isinstance(fault, Exception):
            print(f"cudadiag: stopped, through a fault of its own ({fault!r:.200}).")
        return isinstance(fault, (KeyboardInterrupt, Exception))


def inside_a_cell(functions: Collection[str] = ("run_code", "run_cell_async")) -> bool:
    """By whether one of these functions of IPython's is running."""
    frame: Any = sys._getframe()
    while frame:
        is_ipythons = frame.f_globals.get("__name__", "").startswith("IPython")
        if is_ipythons and frame.f_code.co_name in functions:
            return True
        frame = frame.f_back
    return False
