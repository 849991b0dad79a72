"""Puts the remembered fixes into the environment itself, for every Python that starts in it.

That is a .pth file and a small package beside it, which need nothing of ours to run.
"""

from __future__ import annotations

import os
import shutil
import site
import sys
import sysconfig
import zlib
from contextlib import suppress
from typing import Any, Sequence

from ..disk import basename, os_path, read_text
from ..inside import freshness, steps
from ..machine import Machine
from ..machine.packages import NATIVE
from ..model import FixError, Step, StepFix
from . import children

_START = """\
# Written by `cudadiag remember --everywhere`. To remove it, run `cudadiag forget`, or delete
# this folder and the .pth file of the same name.
import os
import sys

from . import freshness, steps

INSTALLED = {installed!a}
if os.path.normcase(sys.prefix) == {prefix!a}:
    steps.start({fixes!a}, lambda fix: freshness.holds(fix, INSTALLED))
"""
_PTH = "import sys; exec('try: import {name}\\nexcept Exception: pass')\n"


def _name() -> str:
    """Several environments may share the user's own site-packages."""
    return f"_ipy_cudadiag_{zlib.crc32(os.fsencode(os.path.normcase(sys.prefix))):08x}"


def _places() -> list[str]:
    own = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return [os.path.join(folder, _name()) for folder in (sysconfig.get_path("purelib"), *own)]


def _in_use() -> list[str]:
    return [place for place in _places() if os.path.exists(f"{place}.pth")]


def is_on() -> bool:
    return bool(_in_use())


def write(machine: Machine, fixes: Sequence[StepFix]) -> None:
    """`fixes` are those that are not stale now."""
    sites = dict.fromkeys(os.path.dirname(found.info) for found in machine.packages.distributions)
    places = _in_use() or _places()
    start = _START.format(
        installed=freshness.installed({**sites, os.path.dirname(places[0]): None}),
        prefix=os.path.normcase(sys.prefix),
        fixes=list(map(_as_data, fixes)),
    )
    files = {
        f"{m.__name__.rpartition('.')[2]}.py": read_text(str(m.__file__))
        for m in (steps, freshness)
    }
    trouble = ""
    for place in places:
        try:
            for name, text in {**files, "__init__.py": start}.items():
                _replace(os.path.join(place, name), text)
            return _replace(f"{place}.pth", _PTH.format(name=_name()))
        except OSError as error:
            trouble = trouble or f"{os.path.dirname(place)} cannot be written: {error.strerror}."
    raise FixError(f"{trouble} So the fixes apply only after %load_ext, and under cudadiag run.")


def _as_data(fix: StepFix) -> dict[str, Any]:
    was = dict(fix.corrects)
    return {
        **children.as_data(fix),
        "files": {path: freshness.file_state(path) for path in map(os_path, fix.files)},
        "packages": list(fix.packages),
        "libraries": [basename(path).lower() for path in fix.files if NATIVE.search(path)],
        "variables": {
            step.name: [step.value, was.get(step.name, os.environ.get(step.name, ""))]
            for step in fix.steps
            if step.action == "set"
        },
    }


def _replace(path: str, text: str) -> None:
    """Whole or not at all, since another Python may be starting."""
    text = text.replace("\r\n", "\n")
    if read_text(path) != text:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        new = f"{path}.{os.getpid()}.new"
        with open(new, "wb") as file:
            file.write(text.encode())
        os.replace(new, path)
        if path.endswith(".py"):
            import py_compile

            py_compile.compile(path)


def remove() -> None:
    for place in _in_use():
        try:
            os.remove(f"{place}.pth")
        except OSError as error:
            raise FixError(f"{place}.pth cannot be deleted: {error.strerror}.") from None
        shutil.rmtree(place, ignore_errors=True)


def waiting() -> list[Step]:
    """What this Python will do once a load needs it."""
    found = []
    for module in filter(None, [sys.modules.get(f"{_name()}.steps"), steps]):
        for fix, is_fresh in module.WAITING:
            with suppress(OSError):
                found += [Step(*step) for step in fix["steps"] if is_fresh(fix)]
    return found
