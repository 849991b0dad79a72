"""Compiles tiny real libraries for the tutorials. It needs gcc (on Windows, MinGW's).

They stay in toy-libraries, beside this file, so that a remembered fix still finds them.
"""

from __future__ import annotations

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

WINDOWS = sys.platform == "win32"
SEARCH_VARIABLE = "PATH" if WINDOWS else "LD_LIBRARY_PATH"
HOME = Path(__file__).resolve().parent / "toy-libraries"
_RUNS = itertools.count(1)
_OPEN = "LoadLibraryA(name)" if WINDOWS else "dlopen(name, RTLD_NOW)"
_CUDNN = """
#include <{header}>
#include <stdlib.h>
const char *name = "{part}";
int cudnnCreate(void) {{ if (!{open}) _Exit(127); return 42; }}
"""
_TRAINER = """
import os

_STATUS = 17 if "CUDA_TOY_LEGACY" in os.environ else 0


def train():
    return 42


if _STATUS:
    raise RuntimeError(f"start-up failed (code {_STATUS})")
"""


def remember_apart(lesson: str) -> None:
    """Or a fix from one lesson would spoil another, and `forget` would drop the reader's own."""
    os.environ["IPY_CUDADIAG_HOME"] = str(HOME / f"remembered-{lesson}")


def next_run() -> str:
    """A number to put in names. A library stays loaded, so a second run needs new ones."""
    return str(next(_RUNS))


def build(where: str, function: str, calls: tuple[str, str] | None = None) -> str:
    """Make the library `where` ("folder/name"), and return its path.

    Its `function` returns 42, or else calls (library path, function) and returns that.
    """
    folder, name = where.split("/")
    source = f"int {function}(void) {{ return 42; }}"
    if calls:
        source = f"int {calls[1]}(void); int {function}(void) {{ return {calls[1]}(); }}"
    path = HOME / folder / (f"{name}.dll" if WINDOWS else f"lib{name}.so")
    return _compile(path, source, *(calls or ())[:1])


def cudnn() -> str:
    """Like cuDNN 8, it ends the process if it does not find its second file."""
    front, part = (
        f"{name}64_8.dll" if WINDOWS else f"lib{name}.so.8" for name in ("cudnn", "cudnn_ops_infer")
    )
    _compile(HOME / "cudnn" / part, "int part(void) { return 0; }")
    source = _CUDNN.format(header="windows.h" if WINDOWS else "dlfcn.h", part=part, open=_OPEN)
    return _compile(HOME / "cudnn" / front, source)


def trainer() -> None:
    """Make a package that a variable keeps from importing, and that does not say so."""
    folder = HOME / "site-packages"  # `try` runs only installed packages
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "trainer.py").write_text(_TRAINER)
    sys.path.append(str(folder))
    sys.modules.pop("trainer", None)  # so that a second run imports it anew


def _compile(path: Path, source: str, needs: str = "") -> str:
    if path.exists():
        return str(path)
    if not shutil.which("gcc"):
        raise RuntimeError("This tutorial compiles a few toy libraries, so it needs gcc on PATH.")
    path.parent.mkdir(parents=True, exist_ok=True)
    options = [] if WINDOWS else ["-fPIC", f"-Wl,-soname,{path.name}", "-ldl"]
    if needs:  # as on Windows, the library's own folder is searched for it
        options += [needs] if WINDOWS else [needs, "-Wl,-rpath,$ORIGIN"]
    command = ["gcc", "-shared", "-xc", "-", "-xnone", *options, "-o", str(path)]
    subprocess.run(command, input=source.encode(), check=True)
    return str(path)
