"""Compiles tiny real libraries for the tutorials. It needs gcc (on Windows, MinGW's)."""

from __future__ import annotations

import atexit
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

WINDOWS = sys.platform == "win32"
SEARCH_VARIABLE = "PATH" if WINDOWS else "LD_LIBRARY_PATH"
HOME = Path(tempfile.mkdtemp(prefix="toys-"))
atexit.register(shutil.rmtree, HOME, ignore_errors=True)


def build(where: str, function: str, calls: tuple[str, str] | None = None) -> str:
    """Make the library `where` ("folder/name"), and return its path.

    Its `function` returns 42, or else calls (library path, function) and returns that.
    """
    if not shutil.which("gcc"):
        raise RuntimeError("This tutorial compiles a few toy libraries, so it needs gcc on PATH.")
    folder, name = where.split("/")
    path = HOME / folder / (f"{name}.dll" if WINDOWS else f"lib{name}.so")
    path.parent.mkdir(exist_ok=True)
    source = f"int {function}(void) {{ return 42; }}"
    if calls:
        source = f"int {calls[1]}(void); int {function}(void) {{ return {calls[1]}(); }}"
    # As on Windows, the library's own folder is searched for what it needs.
    linux = [] if WINDOWS else ["-fPIC", f"-Wl,-soname,{path.name},-rpath,$ORIGIN"]
    command = ["gcc", "-shared", "-xc", "-", "-xnone", *(calls or ())[:1], *linux, "-o", str(path)]
    subprocess.run(command, input=source.encode(), check=True)
    return str(path)
