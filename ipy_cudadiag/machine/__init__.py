"""One diagnosis's view of the machine. Each part is read when first asked for, and only once."""

from __future__ import annotations

import os
import re
from functools import cached_property

from ..binaries import Binary
from ..disk import Disk, numbers
from ..knowledge.frameworks import BY_MODULE, Entry, Framework
from ..loaders.process import Process
from ..model import Place
from . import builds, driver
from .builds import Build
from .copies import IN_PACKAGE, Copies
from .driver import Driver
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

    def gpu_builds(self) -> list[Build]:
        """The GPU frameworks that are imported; if none is, those that are installed."""
        imported = [name for name in BY_MODULE if name in self.process.modules]
        for names in (imported, BY_MODULE):
            if found := [build for build in map(self.build, names) if build and build.gpu]:
                return found
        return []

    def built_for(self, package: str) -> str:
        """The CUDA version that any package states, or ""."""
        if build := self.build(package):
            return build.cuda
        folder = self.packages.locate(package) if package else None
        providers = self.packages.providers(folder) if folder else []
        return builds.in_names(*(f"{found.name} {found.version}" for found in providers))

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

    def is_part_of_windows(self, path: str) -> bool:
        folder = getattr(self.process, "windows_folder", "")
        return bool(folder) and self.disk.inside(path, folder)

    def is_native(self, path: str) -> bool:
        match = NATIVE.search(path)
        return match is not None and match[1].startswith("so") != self.windows

    @cached_property
    def copies(self) -> Copies:
        places = self.installs.library_folders()
        places += [Place(folder, IN_PACKAGE + "torch") for folder in self.torch_folders]
        places += [Place(f, "add_dll_directory") for f in getattr(self.process, "added", ())]
        return Copies(self.process, self.disk, self.packages, places)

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
