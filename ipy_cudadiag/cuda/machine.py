"""One diagnosis's view of the machine. Each part is read when first asked for, and only once."""

from __future__ import annotations

import os
import re
from functools import cached_property
from typing import Iterable

from .. import binaries
from ..binaries import Binary
from ..disk import Disk, basename, numbers
from ..loaders.process import LinuxProcess, Process
from ..model import Place
from . import builds, catalogue, driver
from .builds import Build
from .driver import Driver
from .frameworks import BY_MODULE, Entry, Framework
from .installs import Installs
from .packages import NATIVE, Packages


class Machine:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.windows = process.system == "windows"
        self.disk = Disk(ignore_case=self.windows)
        self.packages = Packages(process, self.disk)
        self.installs = Installs(process, self.disk)
        self._builds: dict[str, Build | None] = {}
        self._indexed: set[str] = set()

    @cached_property
    def driver(self) -> Driver:
        return driver.query(self.process, self.disk)

    def build(self, module: str) -> Build | None:
        """A known framework, if it is installed."""
        if module not in self._builds:
            self._builds[module] = None  # torch's entries ask about torch
            if module in BY_MODULE:
                self._builds[module] = builds.read(self, BY_MODULE[module])
        return self._builds[module]

    def entries(self, framework: Framework, folder: str) -> list[tuple[str, Entry]]:
        """The files that a framework in `folder` loads by full path."""
        found = []
        for entry in framework.entries:
            patterns = entry.files
            if "{" in patterns:
                torch = self.build("torch")
                if not torch or ("{cuda}" in patterns and not torch.cuda):
                    continue
                patterns = patterns.format(
                    torch=torch.version.partition("+")[0],
                    cuda=torch.cuda.replace(".", ""),
                    major=torch.cuda.partition(".")[0],
                )
            for pattern in patterns.split():
                paths = [path for path in self.disk.glob(folder, pattern) if self.is_native(path)]
                if paths:
                    found += [
                        (path, entry)
                        for path in (sorted(paths) if "{" not in entry.files else paths[:1])
                    ]
                    break
        return found

    def is_native(self, path: str) -> bool:
        match = NATIVE.search(path)
        return match is not None and match[1].startswith("so") != self.windows

    @cached_property
    def _index(self) -> dict[str, dict[str, str]]:
        """File name -> path -> how it was found."""
        index: dict[str, dict[str, str]] = {}
        self._add(index, self.installs.library_folders())
        others = [(path, f"the package {name}") for path, name in self.packages.natives()]
        if isinstance(self.process, LinuxProcess):
            cached = (path for paths in self.process.cache.values() for path in paths)
            others += [(path, "the system's library cache") for path in cached]
        for path, rule in others:
            for key in self._keys(basename(path)):
                index.setdefault(key, {}).setdefault(path, rule)
        self._add(index, [Place(folder, "the package torch") for folder in self.torch_folders])
        beside = [path for path in self.process.loaded if catalogue.identify(basename(path))]
        self._add(index, [Place(os.path.dirname(p), f"beside {basename(p)}") for p in beside])
        return index

    def _keys(self, name: str) -> list[str]:
        """libx.so.1.2 may be all that there is of libx.so.1."""
        if self.windows:
            return [name.lower()]
        return [name[: dot.start()] for dot in re.finditer(r"(?<=\d)\.(?=[\d.]+$)|$", name)]

    def _add(self, index: dict[str, dict[str, str]], places: Iterable[Place]) -> None:
        new = [place for place in places if place.folder not in self._indexed]
        self.disk.prefetch(place.folder for place in new)
        for folder, rule in new:
            if folder not in self._indexed:
                self._indexed.add(folder)
                for name in filter(NATIVE.search, self.disk.listing(folder).values()):
                    for key in self._keys(name):
                        index.setdefault(key, {}).setdefault(os.path.join(folder, name), rule)

    def look_in(self, places: Iterable[Place]) -> None:
        """Count the files in these folders as copies too."""
        self._add(self._index, places)

    def copies(self, name: str) -> list[tuple[Binary, str]]:
        """Every file that could stand for `name`, with how it was found."""
        found: dict[object, tuple[Binary, str]] = {}
        for path, rule in self._index.get(self.disk.key(name), {}).items():
            binary = binaries.read(path, self.process.system)
            if binary and self.disk.key(name) in (self.disk.key(basename(path)), binary.soname):
                same = binary.stamp[:2] if any(binary.stamp[1:2]) and not self.windows else path
                found.setdefault(
                    self.disk.key(same) if isinstance(same, str) else same, (binary, rule)
                )
        return list(found.values())

    def named_like(self, pattern: str) -> list[str]:
        """The names of all the files found that match a pattern."""
        return list(filter(re.compile(pattern, re.IGNORECASE).match, self._index))

    def other_versions(self, name: str) -> list[Binary]:
        """Working copies of the same NVIDIA library under another version number."""
        wanted = catalogue.identify(name)
        if not wanted:
            return []
        return [
            binary
            for other in self.named_like(f"(lib)?{re.escape(wanted.stem)}")
            if (known := catalogue.identify(other))
            and known.stem == wanted.stem
            and (known.number or known.component is catalogue.TENSORRT)
            and not f"{known.number}.".startswith(f"{wanted.number}.")
            and not (known.number and wanted.number.startswith(f"{known.number}."))
            for binary, _ in self.copies(other)
            if not binary.defect and not driver.is_stub(binary.path)
        ]

    def version_of(self, binary: Binary | None) -> str:
        """The file's own version, or else that of the NVIDIA wheel that it came in."""
        if not binary:
            return ""
        if not self.windows and len(numbers(binary.version)) < 3 and "/nvidia/" in binary.path:
            return next(
                (owner.version for owner in self.packages.owners(binary.path)), binary.version
            )
        return binary.version

    def cuda_of(self, path: str) -> str:
        """The CUDA version of the install that holds a file, as far as it is known."""
        for owner in self.packages.owners(path) if "nvidia" in path else ():
            if re.match(r"nvidia-(cuda-|nvjitlink)", owner.name):
                return builds.dotted(owner.version)
            if suffix := re.search(r"-cu(\d\d)\b", owner.name):
                runtime = self.packages.get(f"nvidia-cuda-runtime-cu{suffix[1]}")
                return builds.dotted(runtime.version) if runtime else suffix[1]
        torch = self.build("torch") if self.packages.package_of(path) == "torch" else None
        if torch and torch.cuda:
            return torch.cuda
        for toolkit in self.installs.toolkits:
            if toolkit.version and self.disk.inside(path, toolkit.root):
                return toolkit.version
        hint = re.search(
            r"(?:[\\/]bin[\\/]|_cuda|[\\/]cu(?:da[\\/]?[-v]?)?)(\d\d?\.\d|1\d)\b", path, re.I
        )
        return hint[1] if hint else ""

    @cached_property
    def torch_folders(self) -> list[str]:
        """The folders from which `import torch` loads its libraries, if it has yet to come."""
        folder = None if "torch" in self.process.modules else self.packages.locate("torch")
        if not folder:
            return []
        folders = self.disk.glob(folder, "lib")
        if not self.windows and (torch := self.build("torch")) and torch.gpu:
            folders += self.disk.glob(os.path.dirname(folder), "nvidia/*/lib")
        return folders
