"""The other Pythons that Jupyter offers as kernels. None of them is run."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from typing import Iterator, NamedTuple

from ..disk import Disk, basename, read_text
from ..loaders.process import Process
from .packages import Packages

_SITES = "lib/python*/site-packages Lib/site-packages local/lib/python*/dist-packages"


class Kernel(NamedTuple):
    title: str
    python: str


def that_has(process: Process, disk: Disk, package: str) -> Kernel | None:
    """`package` is an import name or a distribution's name."""
    for kernel in _listed(process, disk):
        prefix = os.path.dirname(kernel.python)
        prefix = os.path.dirname(prefix) if basename(prefix) in ("bin", "Scripts") else prefix
        sites = tuple(disk.glob_each(prefix, _SITES))
        theirs = Packages(replace(process, sys_path=sites), disk)
        if theirs.get(package) or (package.isidentifier() and theirs.locate(package)):
            return kernel
    return None


def _listed(process: Process, disk: Disk) -> Iterator[Kernel]:
    import json

    for folder in filter(None, _data_folders(process)):
        for file in disk.glob(folder, "kernels/*/kernel.json"):
            with suppress(ValueError, LookupError, TypeError):
                spec = json.loads(read_text(file))
                python = spec["argv"][0]
                if os.path.isabs(python) and basename(python).lower().startswith("python"):
                    yield Kernel(str(spec["display_name"]), python)


def _data_folders(process: Process) -> list[str]:
    environ = process.environ
    if process.system == "windows":
        bases = [environ.get("APPDATA", ""), environ.get("PROGRAMDATA", "")]
    else:
        own = environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
        bases = [own, "/usr/local/share", "/usr/share"]
    bases += [os.path.join(prefix, "share") for prefix in (process.prefix, process.base_prefix)]
    named = [*process.folders("JUPYTER_PATH"), environ.get("JUPYTER_DATA_DIR", "")]
    return [*named, *(os.path.join(base, "jupyter") for base in bases if base)]
