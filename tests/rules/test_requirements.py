"""Every requirement that can be printed has a wheel for its system and Python, with the right file.

Only each wheel's table of contents is downloaded.
"""

import functools
import io
import json
import os
import re
import urllib.request
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urljoin

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename

from ipy_cudadiag.advice.planner import nvidia_packages
from ipy_cudadiag.knowledge import (
    components,
    extensions,
    frameworks,
    nvidia,
    releases,
    runtimes,
    torch_builds,
)
from tools import releases as tool

pytestmark = [pytest.mark.big, pytest.mark.host]
INDEX = os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple").rstrip("/")
PLATFORMS = {
    "linux": r"manylinux.*x86_64|any",
    "linux-arm": r"manylinux.*aarch64|any",
    "windows": "win_amd64|any",
}
NEWEST_PYTHON = max(row[0][1] for row in releases.TORCH.values())


@functools.lru_cache(None)
def files_of(name):
    accept = {"Accept": "application/vnd.pypi.simple.v1+json"}
    with urllib.request.urlopen(urllib.request.Request(f"{INDEX}/{name}/", headers=accept)) as page:
        return [
            f
            for f in json.load(page)["files"]
            if f["filename"].endswith(".whl") and not f.get("yanked")
        ]


def suits(tag, system, minor):
    as_old = tag.abi == "abi3" and int(tag.interpreter[3:]) <= minor
    python = as_old or tag.interpreter in ("py3", f"cp3{minor}", f"py3{minor}")
    return python and re.fullmatch(PLATFORMS[system], tag.platform)


def wheel_for(text, system, minor=11):
    """The one that pip would take, or None."""
    wanted, found = Requirement(text), []
    for file in files_of(wanted.name):
        _, version, _, tags = parse_wheel_filename(file["filename"])
        runs = f"3.{minor}" in SpecifierSet(file.get("requires-python") or "")
        if (
            runs
            and not version.is_prerelease
            and version in wanted.specifier
            and any(suits(tag, system, minor) for tag in tags)
        ):
            found.append((version, file))
    return max(found, key=lambda pair: pair[0])[1] if found else None


class Remote(io.RawIOBase):
    def __init__(self, file):
        self.url, self.size, self.at = urljoin(f"{INDEX}/x/", file["url"]), file["size"], 0

    def seek(self, offset, whence=0):
        self.at = offset + (0, self.at, self.size)[whence]
        return self.at

    def tell(self):
        return self.at

    def read(self, count=-1):
        end = self.size if count < 0 else min(self.at + count, self.size)
        request = urllib.request.Request(self.url, headers={"Range": f"bytes={self.at}-{end - 1}"})
        self.at = end
        with urllib.request.urlopen(request) as answer:
            assert answer.status == 206
            return answer.read()


def holds(text, system, name):
    wheel = wheel_for(text, system)
    names = zipfile.ZipFile(Remote(wheel)).namelist() if wheel else []
    return any(path.lower().rpartition("/")[2].startswith(name.lower()) for path in names)


def nvidias_files():
    for component in components.COMPONENTS:
        for era in nvidia.LATE_ERAS if component.files else ():
            for windows in (True, False):
                yield nvidia.name_for(component.stem, era, windows), int(era.partition(".")[0])
    for major in (11, 12, 13):
        own = (
            "libcudnn.so.8 libcudnn.so.9 cudnn64_8.dll cudnn64_9.dll libnccl.so.2 libcutensor.so.2"
        )
        yield from ((name, major) for name in own.split())
        yield from (
            (name, major) for name in ("libnvToolsExt.so.1", "libcusparseLt.so.0", "cusparseLt.dll")
        )
    yield from (
        (name, 12) for name in ("libcutensor.so.1", "libnvshmem_host.so.3", "libcupti.so.12")
    )
    for release in ("11.3", "11.6", "11.7", "11.8", "12.1", "12.4", "12.8", "13.0"):
        for name in (
            f"libnvrtc-builtins.so.{release}",
            f"nvrtc-builtins64_{release.replace('.', '')}.dll",
        ):
            yield name, int(release[:2])


def test_each_of_nvidias_wheels_holds_its_file():
    rows = set()
    for name, major in nvidias_files():
        if known := nvidia.identify(name):
            system = "windows" if known.windows else "linux"
            rows.add((nvidia_packages.wheel(known, major), system, name))
    rows = sorted(row for row in rows if row[0])
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda row: holds(*row), rows))
    assert [row for row, found in zip(rows, results) if not found] == []
    assert len(rows) > 70


@pytest.mark.parametrize(
    "name",
    [
        "libiomp5.so",
        "libiomp5md.dll",
        "libmkl_rt.so.1",
        "libmkl_rt.so.2",
        "mkl_rt.2.dll",
        "libmkl_rt.so.3",
        "libtbb.so.12",
        "tbb12.dll",
    ],
)
def test_each_runtimes_wheel_holds_its_file(name):
    assert holds(runtimes.identify(name).pip, "windows" if name.endswith("dll") else "linux", name)


def test_each_published_build_has_its_wheels():
    absent = [
        (build.requirement, system, minor)
        for name in frameworks.NAMES
        for build in frameworks.get(name).builds
        for system, (first, last) in build.pythons.items()
        for minor in range(max(first, 8), min(last, NEWEST_PYTHON) + 1)
        if not wheel_for(build.requirement, system, minor)
    ]
    assert absent == []


def test_each_release_of_torch_exists_with_its_companions():
    """On PyPI, which has the same releases as PyTorch's index, for the same Pythons."""
    absent = [
        (name, specifier, system, minor)
        for torch, ((first, last), *_) in releases.TORCH.items()
        if torch_builds.of(torch)
        for name in ("torch", "torchvision", "torchaudio", "triton-windows")
        if (specifier := f"=={torch}" if name == "torch" else extensions.pinned(name).get(torch))
        for system in (["windows"] if name == "triton-windows" else ["linux", "windows"])
        for minor in (max(first, 8), last)
        if not wheel_for(name + specifier, system, minor)
    ]
    assert absent == []


def test_it_is_said_when_pypi_has_a_release_that_the_tables_lack(monkeypatch):
    """A new release is no fault of the commit under test, so it gives a warning."""
    if news := tool.news():
        warnings.warn(f"Run python -m tools.releases. PyPI has {', '.join(news)}.", stacklevel=1)
    monkeypatch.delitem(releases.TORCH, "2.4.1")
    monkeypatch.setitem(releases.PYTHONS, "cupy-cuda11x", {"linux": (8, 9)})
    missed = set(tool.news()) - set(news)
    assert missed == {"torch 2.4.1", "other Pythons or systems for cupy-cuda11x"}


def test_the_tool_reads_the_builds_from_pytorchs_matrix():
    rows = (
        "| 2.7 | >=3.9 | C++17 | CUDA 11.8 (CUDNN 9.1.0.70), CUDA 12.6 | CUDA 12.8 | ROCm 6.3 |\n"
    )
    rows += "| 2.7 | Mar 2025 | Apr 2025 |\n| 12.6.3 | Maxwell(5.0) |\n"
    assert tool.cudas_in(rows) == {"2.7": ["11.8", "12.6", "12.8"]}
