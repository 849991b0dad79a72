"""What an installed framework was built for, read from its files."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from .. import binaries
from ..disk import Disk, basename, read_text
from ..knowledge import frameworks, nvidia
from ..knowledge.components import CUDNN
from ..knowledge.framework import Entry, Framework
from ..loaders.process import Process
from .packages import Packages


class Build(NamedTuple):
    framework: Framework
    folder: str
    name: str  # of the distribution
    version: str
    cuda: str  # "11.8" or "11"; "" if it is not known, or not a CUDA build
    cudnn: str
    gpu: bool | None  # None if nothing tells, or it is for another maker's GPUs

    @property
    def title(self) -> str:
        return f"{self.name} {self.version}".strip()


def _setting(text: str, names: str) -> str | None:
    """The value given to a name in an assignment, a dictionary or a list of pairs."""
    forms = (
        rf"^(?:{names})(?::[^=\n]+)? *=",
        rf"""['"](?:{names})['"]:""",
        rf"""\(['"](?:{names})['"],""",
    )
    match = re.search(rf"""(?:{"|".join(forms)}) *['"]?([\w.+]+)""", text, re.MULTILINE)
    return match[1] if match else None


def dotted(digits: str) -> str:
    """A CUDA version as names spell it: "118", "92", "12080", "64_112", "11.8.89", "12"."""
    digits = digits.rpartition("_")[2]
    if "." in digits or not digits.isdigit():
        return ".".join(re.findall(r"\d+", digits)[:2])
    if len(digits) >= 4:
        return f"{int(digits) // 1000}.{int(digits) % 1000 // 10}"
    return f"{digits[:-1]}.{digits[-1]}" if int(digits) > 50 else digits


def in_names(*names: str) -> str:
    """The CUDA version in such as "name-cuda12x" or "2.1.0+cu118"."""
    found = re.search(r"[-_+]cu(?:da)?(\d+)", " ".join(names))
    return dotted(found[1]) if found else ""


class Builds:
    def __init__(self, process: Process, disk: Disk, packages: Packages) -> None:
        self._process = process
        self._disk = disk
        self._packages = packages
        self._read: dict[str, Build | None] = {}

    def get(self, module: str) -> Build | None:
        if module not in self._read:
            folder = self._packages.locate(module) if module in frameworks.NAMES else None
            installed = folder and self._disk.find(folder, "__init__.py")
            self._read[module] = (
                self._build(frameworks.get(module), folder) if folder and installed else None
            )
        return self._read[module]

    def entries(self, framework: Framework, folder: str) -> list[tuple[str, Entry]]:
        """The files that a framework in `folder` loads by full path."""
        return [(path, entry) for entry in framework.entries for path in self._files(entry, folder)]

    def _files(self, entry: Entry, folder: str) -> list[str]:
        follows_host, patterns = "{" in entry.files, entry.files
        if follows_host:
            host = self.get(frameworks.HOST.module)
            if not host or ("{cuda}" in patterns and not host.cuda):
                return []
            patterns = patterns.format(
                host=host.version.partition("+")[0],
                cuda=host.cuda.replace(".", ""),
                major=host.cuda.partition(".")[0],
            )
        for pattern in patterns.split():
            if paths := list(filter(self._packages.is_native, self._disk.glob(folder, pattern))):
                return paths[:1] if follows_host else sorted(paths)
        return []

    def _build(self, framework: Framework, folder: str) -> Build:
        providers = self._packages.providers(folder)
        provider = max(providers, key=lambda found: "gpu" in found.name, default=None)
        text = "\n".join(read_text(os.path.join(folder, file)) for file in framework.version_files)
        name = provider.name if provider else framework.module
        version = _setting(text, "__version__") or (provider.version if provider else "")
        build = Build(framework, folder, name, version, cuda="", cudnn="", gpu=None)
        stated = _setting(text, "cuda|cuda_version|cuda_version_number")
        if stated in ("None", "False") or _setting(text, "is_cuda_build") == "False":
            other_maker = _setting(text, "hip") not in (None, "None")
            return build if other_maker else build._replace(gpu=False)
        cudnn = (_setting(text, "cudnn_version|cudnn_version_number") or "").rpartition("_")[2]
        return self._from_files(build, dotted(stated or ""), cudnn if cudnn[:1].isdigit() else "")

    def _from_files(self, build: Build, cuda: str, cudnn: str) -> Build:
        """Fills in what the package does not state."""
        framework = build.framework
        plug_ins = self._disk.glob_each(os.path.dirname(build.folder), framework.plug_ins)
        gpu_files = self._disk.glob_each(build.folder, framework.gpu_file)
        if (framework.gpu_file and not gpu_files) or (framework.needs_plug_in and not plug_ins):
            return build if "rocm" in build.name else build._replace(gpu=False)
        needs = self._needs([*gpu_files, *(p for p, _ in self.entries(framework, build.folder))])
        cuda = cuda or in_names(build.name, build.version, *map(basename, plug_ins))
        cuda = cuda or nvidia.version_of(nvidia.built_for(needs))
        for known in filter(None, map(nvidia.identify, needs)):
            cudnn = cudnn or (known.major if known.component is CUDNN else "")
        return build._replace(cuda=cuda, cudnn=cudnn, gpu=True if cuda else None)

    def _needs(self, paths: list[str]) -> list[str]:
        files = (binaries.read(path, self._process.system) for path in paths)
        return [name for binary in files if binary for name in binary.needs]
