"""Writes ipy_cudadiag/knowledge/releases.py, from PyPI and from PyTorch's list of its builds.

Run it from the repository's root as `python -m tools.releases`. It needs packaging and remotezip.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple
from urllib.parse import urljoin
from urllib.request import Request, urlopen

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from ipy_cudadiag.knowledge import frameworks, releases

INDEX = os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple").rstrip("/")
MATRIX = "https://raw.githubusercontent.com/pytorch/pytorch/main/RELEASE.md"
PIN_TORCH = ("torchaudio", "torchtext", "torchvision", "vllm", "xformers")
# The latest releases of these use torch's stable ABI, and so suit every later torch.
STABLE_ABI = ("torchaudio", "torchvision", "xformers")
OLDEST_TORCH = Version("1.7")
PLATFORMS = {"linux": r"linux.*x86_64", "linux-arm": r"linux.*aarch64", "windows": "win_amd64"}
PYTHONS = range(6, 100)  # minor versions; the last stands for "and all later ones"


class Wheel(NamedTuple):
    version: Version
    tags: frozenset[Tag]
    requires_python: SpecifierSet
    address: str

    def pythons(self, system: str) -> set[int]:
        found: set[int] = set()
        for tag in self.tags:
            python = re.fullmatch(r"[cp][py]3(\d*)", tag.interpreter)
            if python and (tag.platform == "any" or re.search(PLATFORMS[system], tag.platform)):
                first = int(python[1] or 0)
                is_open = tag.abi == "abi3" or tag.interpreter.startswith("py")
                found.update(range(first, PYTHONS.stop) if is_open else [first])
        return {n for n in found if n in PYTHONS and f"3.{n}" in self.requires_python}


@lru_cache(None)
def wheels(name: str) -> list[Wheel]:
    """Of its final releases, oldest first."""
    page, found = f"{INDEX}/{name}/", []
    with urlopen(Request(page, headers={"Accept": "application/vnd.pypi.simple.v1+json"})) as reply:
        files = [file for file in json.load(reply)["files"] if not file.get("yanked")]
    for file in files:
        try:
            _, version, _, tags = parse_wheel_filename(file["filename"])
        except InvalidWheelFilename:
            continue
        python = SpecifierSet(file.get("requires-python") or "")
        found.append(Wheel(version, tags, python, urljoin(page, file["url"]).partition("#")[0]))
    return sorted((w for w in found if not w.version.is_prerelease), key=lambda w: w.version)


def pythons(requirement: str, system: str) -> set[int]:
    wanted = Requirement(requirement)
    fitting = (wheel for wheel in wheels(wanted.name) if wheel.version in wanted.specifier)
    return {minor for wheel in fitting for minor in wheel.pythons(system)}


def span(minors: set[int]) -> tuple[int, int]:
    """The last run of Pythons without a gap."""
    first = max(minor for minor in minors if minor - 1 not in minors)
    return first, max(minors)


def metadata(name: str) -> dict[Version, str]:
    """Of each release's wheel for Linux."""
    from remotezip import RemoteZip

    def read(address: str) -> str:
        with RemoteZip(address) as wheel:  # it fetches only the parts that are read
            files = (n for n in wheel.namelist() if re.fullmatch(r"[^/]+-info/METADATA", n))
            return str(wheel.read(next(files)), "utf-8")

    addresses = {w.version: w.address for w in wheels(name) if w.pythons("linux")}
    with ThreadPoolExecutor(8) as pool:
        return dict(zip(addresses, pool.map(read, addresses.values())))


def pin(text: str, name: str, operator: str = "==") -> str:
    found = re.search(rf"(?m)^Requires-Dist: (?:{name}) ?\(?{operator} ?(\d[\d.]*\d)", text)
    return found[1] if found else ""


def for_each_torch(name: str, texts: dict[Version, str], torches: Iterable[str]) -> dict[str, str]:
    """`texts` are the package's METADATA, oldest first."""
    pinned = {pin(text, "torch"): version for version, text in texts.items() if pin(text, "torch")}
    found = {torch: f"=={pinned[torch]}" for torch in torches if torch in pinned}
    if name in STABLE_ABI and (floor := pin(texts[max(texts)], "torch", ">=")):
        first = min(version for version in texts if version > max(pinned.values()))
        found.update({t: f">={first}" for t in torches if Version(t) >= Version(floor)})
    return found


def cudas_in(matrix: str) -> dict[str, list[str]]:
    """For each series of torch, from the rows of the Release Compatibility Matrix."""
    rows = re.findall(r"(?m)^\| (\d+\.\d+) \| >=(.*)", matrix)
    return {series: re.findall(r"CUDA (\d+\.\d)", rest) for series, rest in rows}


def series(version: str) -> str:
    return ".".join(version.split(".")[:2])


def torch_rows(matrix: dict[str, list[str]]) -> Iterator[tuple[str, tuple[object, ...]]]:
    """A series that the matrix lacks keeps the builds that it had, and gains that of PyPI."""
    torches = {str(v): text for v, text in metadata("torch").items() if v >= OLDEST_TORCH}
    columns = [for_each_torch(name, metadata(name), torches) for name in PIN_TORCH]
    on_windows = {series(str(wheel.version)) for wheel in wheels("triton-windows")}
    for torch, text in torches.items():
        minors = pythons(f"torch=={torch}", "linux") & pythons(f"torch=={torch}", "windows")
        on_pypi = series(pin(text, r"nvidia-cuda-runtime\S*?|cuda-toolkit\S*?"))
        before = releases.TORCH[torch][2].split() if torch in releases.TORCH else []
        cudas = sorted({*matrix.get(series(torch), before), on_pypi} - {""}, key=Version)
        triton = pin(text, "triton", "[=~]=")
        tritons = triton and f"=={triton}", f"=={series(triton)}.*" * (series(triton) in on_windows)
        others = (column.get(torch, "") for column in columns)
        yield torch, (span(minors), on_pypi, " ".join(cudas), (*tritons, *others))


def requirements() -> list[str]:
    builds = (build for name in frameworks.NAMES for build in frameworks.get(name).builds)
    return [build.requirement for build in builds]


def pythons_by_system(requirement: str) -> dict[str, tuple[int, int]]:
    each = {system: pythons(requirement, system) for system in PLATFORMS}
    return {system: span(minors) for system, minors in each.items() if minors}


def news() -> list[str]:
    """What PyPI has and the tables lack. It reads only PyPI's lists of files."""
    torches = {str(wheel.version) for wheel in wheels("torch") if wheel.version >= OLDEST_TORCH}
    return [
        *(f"torch {torch}" for torch in sorted(torches - set(releases.TORCH), key=Version)),
        *(
            f"other Pythons or systems for {requirement}"
            for requirement in requirements()
            if pythons_by_system(requirement) != releases.PYTHONS.get(requirement)
        ),
    ]


def source(matrix: str) -> str:
    lines = [
        '"""What has been published. tools/releases.py writes this file."""',
        "",
        "# fmt: off",
        "# ruff: noqa: E501",
        f"FOR_TORCH = {('triton', 'triton-windows', *PIN_TORCH)}",
        "# For each torch: its first and last Python 3.x; the CUDA of PyPI's build for Linux; the",
        "# CUDAs of the builds on its own index; and the releases of FOR_TORCH that suit it.",
        "TORCH = {",
        *(f"    {torch!r}: {row}," for torch, row in torch_rows(cudas_in(matrix))),
        "}",
        "# For each build of a framework: the first and last Python 3.x with a wheel, by system.",
        "PYTHONS = {",
        *(f"    {text!r}: {pythons_by_system(text)}," for text in requirements()),
        "}",
    ]
    return "\n".join(lines).replace("'", '"').replace('PyPI"s', "PyPI's") + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matrix", type=Path, help="a copy of PyTorch's RELEASE.md")
    parser.add_argument("--check", action="store_true", help="only say what is new; exit 1 if any")
    options = parser.parse_args()
    if options.check:
        sys.exit("\n".join(news()) or 0)
    if options.matrix:
        matrix = options.matrix.read_text(encoding="utf-8")
    else:
        with urlopen(MATRIX) as reply:
            matrix = reply.read().decode()
    Path(releases.__file__).write_text(source(matrix), encoding="utf-8")


if __name__ == "__main__":
    main()
