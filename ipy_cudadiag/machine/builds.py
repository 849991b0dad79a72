"""What an installed framework was built for, read from its files."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, NamedTuple

from .. import binaries
from ..disk import basename, read_text
from ..knowledge import nvidia
from ..knowledge.frameworks import Framework

if TYPE_CHECKING:
    from . import Machine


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
    """The CUDA version in such as "cupy-cuda12x" or "2.1.0+cu118"."""
    found = re.search(r"[-_+]cu(?:da)?(\d+)", " ".join(names))
    return dotted(found[1]) if found else ""


def read(machine: Machine, framework: Framework) -> Build | None:
    folder = machine.packages.locate(framework.module)
    if not folder or not machine.disk.find(folder, "__init__.py"):
        return None
    plug_ins = machine.installs.glob(os.path.dirname(folder), framework.plug_ins)
    providers = machine.packages.providers(folder)
    provider = next((p for p in providers if "gpu" in p.name), providers[0] if providers else None)
    text = "\n".join(read_text(os.path.join(folder, file)) for file in framework.version_files)
    name = provider.name if provider else framework.module
    version = _setting(text, "__version__") or (provider.version if provider else "")
    stated = _setting(text, "cuda|cuda_version|cuda_version_number")
    cuda = dotted(stated or "") or in_names(name, version, *map(basename, plug_ins))
    cudnn = (_setting(text, "cudnn_version|cudnn_version_number") or "").rpartition("_")[2]

    gpu_files = machine.installs.glob(folder, framework.gpu_file)
    says_cpu = stated in ("None", "False") or _setting(text, "is_cuda_build") == "False"
    entries = [] if says_cpu else [path for path, _ in machine.entries(framework, folder)]
    needs = _needs(machine, [*gpu_files, *entries])
    if not cuda and (eras := nvidia.built_for(needs)):
        cuda = nvidia.describe(eras).split()[-1] if eras[0][:2] == eras[-1][:2] else ""
    for known in filter(None, map(nvidia.identify, needs)):
        cudnn = cudnn or (known.major if known.component is nvidia.CUDNN else "")

    lacks_part = (framework.gpu_file and not gpu_files) or (
        framework.module == "jax" and not plug_ins
    )
    gpu: bool | None = True if cuda else None
    if says_cpu or lacks_part:
        other_maker = _setting(text, "hip") not in (None, "None") or "rocm" in name
        gpu, cuda = None if other_maker else False, ""
    return Build(framework, folder, name, version, cuda, cudnn if cudnn[:1].isdigit() else "", gpu)


def _needs(machine: Machine, paths: list[str]) -> list[str]:
    read_files = (binaries.read(path, machine.process.system) for path in paths)
    return [name for binary in read_files if binary for name in binary.needs]
