"""The packages on PyPI and conda-forge that bring NVIDIA's libraries."""

from __future__ import annotations

import re
from typing import Iterable, Sequence

from ...disk import numbers
from ...knowledge import nvidia, support
from ...knowledge.components import CUDNN, NCCL, NVTX, TENSORRT, Component
from ...knowledge.nvidia import NvidiaLibrary
from ...machine.driver import Gpu
from ...machine.nvidia_needs import Needs, components_of
from ...words import dotted
from .facts import Facts


def identified(names: Iterable[str]) -> list[NvidiaLibrary]:
    return [known for known in map(nvidia.identify, names) if known]


def wheel(known: NvidiaLibrary, major: int) -> str:
    """The requirement that provides a file, or "" if no wheel does."""
    component, number, windows = known.component, known.major, known.windows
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
        return _product_wheel(known, major)
    return _toolkit_wheel(known, major, windows)


def _product_wheel(known: NvidiaLibrary, major: int) -> str:
    """For a library that is released apart from the toolkit."""
    component, number = known.component, known.major
    if component.pypi == "cutensor" and number:
        return f"cutensor-cu{major}=={number}.*" if number == "2" or major < 13 else ""
    renamed = known.windows and component.product == "cuSPARSELt" and major >= 13 and not number
    return f"{component.pypi}-cu{12 if renamed else major}"


def _toolkit_wheel(known: NvidiaLibrary, major: int, windows: bool) -> str:
    number = known.major
    name = known.component.pypi + (f"-cu{major}" if major < 13 else "")
    if "." in known.release:  # the file name holds the exact version
        too_early = numbers(known.release) < (11, 7)
        return "" if too_early else f"{name}=={known.release}.*"
    if not known.eras or (major == 11 and "11.2" not in known.eras):
        return ""  # the wheels have only the names of late CUDA 11
    if major < 13 or number == "0":
        return name
    # A wheel's version starts with its files' number, except where that is spelled 130_0.
    return f"{name}=={number if len(number) == 2 else major}.*"


def wheels(names: Iterable[str], era: str, facts: Facts) -> tuple[str, ...]:
    """Nothing, unless there is a wheel for every file."""
    files, major = identified(names), numbers(era)[0]
    if not all((known.number or known.windows) and wheel(known, major) for known in files):
        return ()
    return tuple(dict.fromkeys(_narrowed(known, major, facts) for known in files))


def _narrowed(known: NvidiaLibrary, major: int, facts: Facts) -> str:
    """To the very release that the package pins, or that suits the GPU and the other wheels."""
    wanted = wheel(known, major)
    name, start = re.split("[=<]", wanted)[0], wanted.partition("<")[0].rstrip("*")
    for pin in (str(w) for _, needs in facts.needs if not needs.extra for w in needs.wheels):
        is_met = pin == f"{name}=={facts.versions.get(name)}"
        if pin.startswith(f"{name}==") and pin.startswith(start) and not is_met:
            return pin
    if known.component is CUDNN and known.major == "9":
        return "".join(cudnn_limit(facts.gpus, major)) or wanted
    # These need an nvJitLink as new as themselves, and do not say so.
    linker = facts.versions.get("nvidia-nvjitlink-cu12") if major == 12 else None
    if linker and known.stem in ("cusparse", "cusolver", "cufft"):
        return f"cuda-toolkit[{known.stem}]=={dotted(numbers(linker)[:2])}.*"
    return wanted


def cudnn_limit(gpus: Sequence[Gpu], major: int) -> tuple[str, ...]:
    """A requirement that keeps cuDNN 9 to the releases that support this GPU, if some do not."""
    is_old = any(gpu.capability < (7, 5) for gpu in gpus)
    limit = dotted(support.CUDNN_WITHOUT_OLD_GPUS)
    return (f"nvidia-cudnn-cu{major}>=9,<{limit}",) if is_old and major == 12 else ()


def own_set(names: Sequence[str], era: str, facts: Facts) -> tuple[str, ...]:
    """All that a package's own extras or pins list for this CUDA, so that one round is enough."""
    needed, major = [known.component for known in identified(names)], era.partition(".")[0]
    owner, sets = _sets_with(needed, major, facts)
    if not sets:
        return ()
    own, covered = _by_extras(owner, sets) if sets[0].extra else _by_pins(sets[0], needed, facts)
    rest = [name for name, known in zip(names, identified(names)) if known.component not in covered]
    limit = cudnn_limit(facts.gpus, int(major)) if sets[0].extra and CUDNN in covered else ()
    return (*own, *limit, *wheels(rest, era, facts)) if own else ()


def _sets_with(needed: Sequence[Component], major: str, facts: Facts) -> tuple[str, list[Needs]]:
    """The pin of the first distribution that lists one of them, and its lists for this CUDA."""
    usable = [(owner, needs) for owner, needs in facts.needs if needs.cuda in ("", major)]
    for owner, needs in usable:
        if any(component in needed for component in needs.components):
            return owner.pin, [own for other, own in usable if other == owner]
    return "", []


def _by_extras(pin: str, sets: Sequence[Needs]) -> tuple[list[str], list[Component]]:
    extras = ",".join(sorted(needs.extra for needs in sets))
    return [pin.replace("==", f"[{extras}]==")], [c for needs in sets for c in needs.components]


def _by_pins(
    outright: Needs, needed: Sequence[Component], facts: Facts
) -> tuple[list[str], list[Component]]:
    """The other wheels that it requires and lacks. The files asked for choose their own."""
    others = [
        pin
        for pin in outright.wheels
        if pin.extras or not (pin.name in facts.versions or components_of(pin)[0] in needed)
    ]
    return list(map(str, others)), Needs(wheels=tuple(others)).components


def conda_packages(names: Iterable[str], era: str, facts: Facts) -> tuple[str, ...]:
    """Nothing, unless there is one for every file."""
    each = [
        _conda(known, era, facts) if _is_on_conda(known, era) else [] for known in identified(names)
    ]
    words = dict.fromkeys(word for words in each for word in words) if all(each) else {}
    return tuple(sorted(words, key=lambda word: word.startswith("cuda-version")))


def _is_on_conda(known: NvidiaLibrary, era: str) -> bool:
    """Whether a package for that CUDA has a file of this very name."""
    component, cuda = known.component, numbers(era)
    if component is CUDNN:
        return known.major in (("7",) if cuda < (11,) else ("8", "9"))
    is_named = known.eras if component.product == "CUDA" else known.number or known.windows
    is_built = (9, 2) <= cuda < (nvidia.NEWEST_MAJOR + 1,)
    return bool(
        component.conda and is_named and is_built and not (known.windows and component is NCCL)
    )


def _conda(known: NvidiaLibrary, era: str, facts: Facts) -> list[str]:
    """Each comes with its CUDA version, or the solver may take another."""
    name, major = known.component.conda, era.partition(".")[0]
    version = known.release if "." in known.release else (major if era == "11.2" else era)
    if numbers(facts.conda_cuda)[: len(numbers(version))] == numbers(version):
        version = facts.conda_cuda
    if known.component.product == "CUDA" and int(major) < 12:
        return [f"cudatoolkit={version}"]
    if (name, known.major) == ("cudnn", "9") and (limit := cudnn_limit(facts.gpus, 12)):
        name += limit[0].partition("cu12")[2]
    elif name in ("cudnn", "cutensor") and known.major:
        name += f"={known.major}"
    return [name, f"cuda-version={version}"]
