"""The packages that are built on torch, and where their builds for each torch live."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..disk import numbers
from . import releases


class Extension(NamedTuple):
    name: str  # of its distribution
    modules: str = ""  # a pattern for the other names that messages give it
    # A page that lists its wheels. {torch} is such as 2.4.1, {series} 2.4, and {cu} cu121.
    links: str = ""
    source: str = ""  # what to build from; empty if that takes more than one command
    on_torchs_index: tuple[int, ...] = ()  # from this torch on, for each build of it
    has_cpu_builds: bool = False
    last_cuda: tuple[int, ...] = ()  # the newest for which that index was seen to have it
    last: tuple[str, str] | None = None  # if it has ended: its last release, and that one's torch
    keeps_its_version: bool = False  # since other packages accept only a few of its releases


_PYG = "https://data.pyg.org/whl/torch-{series}.0+{cu}.html"
_EXTENSIONS = (
    Extension("torchvision", on_torchs_index=(1,), has_cpu_builds=True),
    Extension(
        "torchaudio",
        r"_?torch_sox|lib_?torchaudio\w*",
        on_torchs_index=(1,),
        has_cpu_builds=True,
        last_cuda=(13, 0),
    ),
    Extension("xformers", on_torchs_index=(2, 1), last_cuda=(13, 0)),
    Extension("torchtext", last=("0.18.0", "2.3.1")),
    Extension("vllm"),
    Extension("triton"),
    # The build scripts of these three fetch a wheel for the installed torch, if there is one.
    Extension("flash-attn", r"flash_attn_(2_)?cuda|flash_?attention", source="flash-attn"),
    Extension("mamba-ssm", "selective_scan_cuda", source="mamba-ssm"),
    Extension("causal-conv1d", "causal_conv1d_cuda", source="causal-conv1d"),
    *(
        Extension(f"torch-{name}", links=_PYG, source=f"torch-{name}")
        for name in ("scatter", "sparse", "cluster", "spline-conv")
    ),
    Extension("pyg-lib", "libpyg", links=_PYG),
    Extension(
        "mmcv",
        links="https://download.openmmlab.com/mmcv/dist/{cu}/torch{series}.0/index.html",
        source="mmcv",
        keeps_its_version=True,
    ),
    Extension("dgl", links="https://data.dgl.ai/wheels/torch-{series}/{cu}/repo.html"),
    Extension(
        "kaolin", links="https://nvidia-kaolin.s3.us-east-2.amazonaws.com/torch-{torch}_{cu}.html"
    ),
    Extension("pytorch3d", source="git+https://github.com/facebookresearch/pytorch3d.git@stable"),
    Extension("detectron2", source="git+https://github.com/facebookresearch/detectron2.git"),
    Extension("deepspeed", source="deepspeed", keeps_its_version=True),
)


def of(name: str) -> Extension | None:
    """By the name of its distribution, of a module or of a file."""
    stem = name.partition(".")[0].lower().replace("-", "_")
    for extension in _EXTENSIONS:
        if stem == extension.name.replace("-", "_") or re.fullmatch(
            extension.modules or "(?!)", stem
        ):
            return extension
    return None


def pinned(name: str) -> dict[str, str]:
    """The specifier of its releases for each torch that has one, oldest first."""
    if name not in releases.FOR_TORCH:
        return {}
    column, extension = releases.FOR_TORCH.index(name), of(name)
    found = {torch: row[3][column] for torch, row in releases.TORCH.items() if row[3][column]}
    if extension and extension.last:  # that release pins no torch
        own, series = extension.last[0], numbers(extension.last[1])[:2]
        found.update({v: f"=={own}" for v in releases.TORCH if numbers(v)[:2] == series})
    return found


def is_on_index(name: str, torch: str, tag: str) -> bool:
    """Whether it is published beside that build of torch. Without a version, torch's newest."""
    own = of(name)
    if not (own and own.on_torchs_index) or (torch and numbers(torch) < own.on_torchs_index):
        return False
    return own.has_cpu_builds or tag.startswith("cu")


def unseen_on_the_index(cuda: tuple[int, ...]) -> list[str]:
    return [own.name for own in _EXTENSIONS if own.last_cuda and cuda > own.last_cuda]
