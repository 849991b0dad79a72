"""Starting a program of this folder."""

from __future__ import annotations

import os
import sys


def command(script: str, *arguments: str) -> list[str]:
    """The command for a program of ours that needs only the standard library."""
    python = getattr(sys, "_base_executable", "")  # on Windows, a venv's own only starts this one
    return [python if os.path.isfile(python) else sys.executable, "-I", "-S", script, *arguments]
