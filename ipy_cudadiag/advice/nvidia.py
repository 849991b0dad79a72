"""Which packages bring NVIDIA's libraries."""

from __future__ import annotations

import re
from typing import Iterable, Sequence

from ..disk import numbers
from ..knowledge import nvidia
from ..knowledge.components import CUDNN, NCCL, NVTX, TENSORRT
from ..knowledge.nvidia import Known
from ..machine import Machine
from ..machine.packages import Distribution
from ..model import Fix
from ..words import listed
from . import offers
from .install import Install, Then, Verb

DOWNLOADS = {
    "driver": "https://www.nvidia.com/drivers",
    "CUDA": "https://developer.nvidia.com/cuda-toolkit-archive",
    "cuDNN": "https://developer.nvidia.com/cudnn-archive",
    "TensorRT": "https://developer.nvidia.com/tensorrt/download",
}


def _wheel(known: Known, major: int, windows: bool) -> str:
    """The requirement that provides a file, or "" if no wheel does."""
    component, number = known.component, known.major
    if not component.pypi or not component.first_wheel <= major <= nvidia.NEWEST_MAJOR:
        return ""
    if component is CUDNN:
        exists = number == "9" or (number == "8" and major < 13)
        return f"nvidia-cudnn-cu{major}=={number}.*" if exists else ""
    if component is TENSORRT:
        return f"tensorrt-cu{major}-libs=={number}.*" if number in ("10", "11") else ""
    if windows and component in (NCCL, NVTX):
        return ""
    if component is NVTX:  # the other wheels of it hold only headers
        return {11: "nvidia-nvtx-cu11", 12: "nvidia-nvtx-cu12<12.9"}.get(major, "")
    if component.product != "CUDA":
        return f"{component.pypi}-cu{major}"
    return _toolkit_wheel(known, major, windows)


def wheel_by_name(known: Known) -> str:
    """The same for another machine, if the file's name tells which CUDA it is for."""
    majors = nvidia.majors(known.eras)
    return _wheel(known, int(majors[0]), known.windows) if len(majors) == 1 else ""


def _toolkit_wheel(known: Known, major: int, windows: bool) -> str:
    number = known.major
    name = known.component.pypi + (f"-cu{major}" if major < 13 else "")
    if "." in known.release:  # the file name holds the exact version
        too_early = numbers(known.release) < ((11, 7) if windows else (11, 3))
        return "" if too_early else f"{name}=={known.release}.*"
    if not known.eras or (major == 11 and "11.2" not in known.eras):
        return ""  # the wheels have only the names of late CUDA 11
    if major < 13 or number == "0":
        return name
    # A wheel's version starts with its files' number, except where that is spelled 130_0.
    return f"{name}=={number if len(number) == 2 else major}.*"


def _as_pinned(machine: Machine, wheel: str, owners: Sequence[Distribution]) -> str:
    """The very release that the asking package wants, so that its libraries fit together."""
    name = re.split("[=<]", wheel)[0]
    for owner in owners:
        pin = str(machine.packages.requirement(owner, name) or "")
        narrows = "==" in pin and pin.startswith(wheel.partition("<")[0].rstrip("*"))
        if narrows and not ((installed := machine.packages.get(name)) and installed.pin == pin):
            return pin
    return wheel


def _conda(known: Known, era: str) -> list[str]:
    component, major = known.component, era.partition(".")[0]
    if component is CUDNN:
        return [f"cudnn={known.major}"]
    if not component.conda or int(major) > nvidia.NEWEST_MAJOR:
        return []
    if component.product != "CUDA":
        return [] if known.windows and component is NCCL else [component.conda]
    version = known.release or (major if era == "11.2" else era)
    if int(major) < 12:
        return [f"cudatoolkit={version}"]
    return [component.conda, f"cuda-version={version}"]


def for_libraries(
    machine: Machine,
    names: Iterable[str],
    eras: tuple[str, ...],
    asker: str,
    verb: Verb = "install",
    then: Then = "run-again",
) -> list[Fix]:
    files = [known for known in map(nvidia.identify, names) if known]
    if not eras and any(known.component is CUDNN and known.major == "8" for known in files):
        eras = ("11.2", "12")
    era = machine.likely_era(eras)
    install = Install(
        _wheels(machine, files, era, asker), _conda_packages(files, era), verb, then=then
    )
    what = f"Install {listed(known.component.title for known in files)}"
    if len(eras) != 1 and install.requirements:
        what += f" (for {nvidia.describe((era,))})"
    fixes = offers.fixes(machine, what, install, asker)
    return fixes + _installers(files, eras, "Or install" if fixes else "Install")


def _wheels(machine: Machine, files: Sequence[Known], era: str, asker: str) -> tuple[str, ...]:
    """Nothing, unless there is a wheel for every file."""
    wheels = [_wheel(known, numbers(era)[0], machine.windows) for known in files]
    if not all(wheels):
        return ()
    owners = machine.packages.owners(asker) if asker else []
    return tuple(dict.fromkeys(_as_pinned(machine, wheel, owners) for wheel in wheels))


def _conda_packages(files: Sequence[Known], era: str) -> tuple[str, ...]:
    each = [_conda(known, era) for known in files]
    return tuple(dict.fromkeys(word for words in each for word in words)) if all(each) else ()


def _installers(files: Sequence[Known], eras: tuple[str, ...], verb: str) -> list[Fix]:
    """One piece of advice for them all: each is needed."""
    titles = {k.component.product: k.product_title for k in files}
    if "CUDA" in titles:
        certain = eras and all(known.eras for known in files if known.component.files)
        toolkit = (
            f"{nvidia.describe(eras)} Toolkit" if certain else "CUDA Toolkit that has this file"
        )
        titles["CUDA"] = f"the {toolkit}"
    products = sorted(titles, key=lambda product: product != "CUDA")
    pages = " and ".join(DOWNLOADS[product] for product in products if product in DOWNLOADS)
    what = listed(titles[product] for product in products)
    return [Fix(f"{verb} {what} from NVIDIA{': ' if pages else '.'}{pages}")]
