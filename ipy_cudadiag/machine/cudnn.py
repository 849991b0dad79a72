"""The cuDNN header and library that a build would pick up."""

from __future__ import annotations

import os
import re
from typing import Iterator, NamedTuple, Sequence

from .. import binaries
from ..disk import basename, read_text
from ..knowledge import nvidia
from ..loaders.process import LinuxProcess
from ..model import Place
from . import Machine

_HEADER_VARIABLES = ("CUDNN_INCLUDE_DIR", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
_LIBRARY_VARIABLES = ("CUDNN_LIB_DIR", "LIBRARY_PATH", "LD_LIBRARY_PATH")


class Part(NamedTuple):
    """A header or a library."""

    path: str
    version: str  # as much of it as is known
    found_by: str

    @property
    def install(self) -> str:
        """The folder above include or lib."""
        folder = os.path.realpath(os.path.dirname(self.path))
        return re.sub(r"(?i)(.*)[\\/](include|lib|lib64|bin)([\\/].*)?$", r"\1", folder)


def header_version(folder: str) -> str:
    """cuDNN 8 moved the version from cudnn.h to cudnn_version.h."""
    for name in ("cudnn.h", "cudnn_version.h"):
        text = read_text(os.path.join(folder, name))
        found = re.findall(r"#\s*define\s+CUDNN_(?:MAJOR|MINOR|PATCHLEVEL)\s+(\d+)", text)
        if found:
            return ".".join(found[:3])
    return ""


def _places(machine: Machine, roots: Sequence[str], library: bool) -> Iterator[Place]:
    """The variables that name cuDNN, then the toolkit, the compiler's paths, conda, the system."""
    process, installs = machine.process, machine.installs
    explicit, *implicit = _LIBRARY_VARIABLES if library else _HEADER_VARIABLES
    under = "include include/1* include/*-linux-gnu"
    if library:
        under = "lib/x64 lib/1*/x64 lib" if machine.windows else "lib64 lib lib/*-linux-gnu"

    def below(tops: list[Place]) -> Iterator[Place]:
        for top, rule, _ in tops:
            yield from (Place(folder, rule) for folder in machine.disk.glob_each(top, under))

    yield from (Place(folder, explicit) for folder in process.folders(explicit))
    others = installs.other_roots()
    yield from below([place for place in others if place.kind == "cudnn-variable"])
    yield from below([Place(root, "the CUDA toolkit") for root in roots])
    yield from (Place(folder, name) for name in implicit for folder in process.folders(name))
    yield from below(installs.prefixes())
    if isinstance(process, LinuxProcess):
        yield from below([Place(os.path.join(process.root, "usr"), "the system's folders")])
    yield from below([place for place in others if place.kind == "cudnn-installer"])


def headers(machine: Machine, *roots: str) -> Iterator[Part]:
    for folder, rule, _ in _places(machine, roots, library=False):
        if path := machine.disk.find(folder, "cudnn.h"):
            yield Part(path, header_version(folder), rule)


def libraries(machine: Machine, *roots: str) -> Iterator[Part]:
    environ = machine.process.environ
    named = environ.get("CUDNN_LIBRARY", "")
    places = list(_places(machine, roots, library=True))
    if os.path.isfile(named):
        yield Part(named, library_version(machine, named), "CUDNN_LIBRARY")
    elif named:
        places.insert(0, Place(named, "CUDNN_LIBRARY"))
    static = environ.get("USE_STATIC_CUDNN", "").upper() in ("1", "ON", "TRUE", "YES", "Y")
    shared = "libcudnn_static*.a libcudnn_*_static.a" if static else "libcudnn.so libcudnn.so.*"
    for folder, rule, _ in places:
        for path in machine.disk.glob_each(folder, "cudnn.lib" if machine.windows else shared)[:1]:
            yield Part(path, library_version(machine, path), rule)


def library_version(machine: Machine, path: str) -> str:
    real = os.path.realpath(path)
    if path.endswith(".a"):
        return "".join(re.findall(r"_v(\d+)\.a$", real))
    if not path.lower().endswith(".lib"):
        binary = binaries.read(real, machine.process.system)
        known = nvidia.identify(binary.soname or basename(real)) if binary else None
        return machine.version_of(binary) or (known.number if known else "")
    # An import library only names its DLL, which may lie in the same install.
    for dll in binaries.mentions.__wrapped__(binaries.Binary(path), r"cudnn64_\d+\.dll"):
        install = Part(path, "", "").install
        for beside in machine.disk.glob_each(install, f"bin/{dll} bin/1*/{dll} bin/1*/x64/{dll}"):
            if version := machine.version_of(binaries.read(beside, "windows")):
                return version
        return dll[len("cudnn64_") : -len(".dll")]
    return ""
