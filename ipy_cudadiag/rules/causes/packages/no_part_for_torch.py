"""A package holds a library for each release of torch, and none for the one installed."""

from __future__ import annotations

import re
from typing import Iterator

from ....advice import offers
from ....disk import numbers
from ....knowledge.goals import Torch
from ....machine.package_loads import PackageLoads
from ....model import Finding, Fix, Severity, clashing
from . import other_torch


def inspect(package: PackageLoads, needs_gpu: Severity) -> Iterator[Finding]:
    """Some packages hold a library for each release of torch, with its version in the name."""
    torch, parts = package.machine.torch, _parts_by_torch(package)
    have = torch.version.partition("+")[0] if torch else ""
    lacking = [versions for versions in parts.values() if have not in versions]
    if not torch or not lacking:
        return
    versions = sorted(lacking[0], key=numbers)
    span = f"{versions[0]} to {versions[-1]}" if versions[1:] else versions[0]
    who = package.providers[0].title if package.providers else package.top
    found = Finding(
        "package-mismatch",
        "error",
        f"{who} has parts only for torch {span}, and torch {have} is installed.",
        fixes=[
            *offers.for_goal(package.machine, Torch(versions[-1])),
            Fix(f"Or install a release of {package.top} that was made for torch {have}."),
        ],
    )
    yield clashing(found, *other_torch.layers(torch.title, who, span))


def _parts_by_torch(package: PackageLoads) -> dict[str, list[str]]:
    disk = package.machine.disk
    parts: dict[str, list[str]] = {}
    optional = [
        e.files.replace("{torch}", "*") for e in package.framework.entries if e.severity == "note"
    ]
    spared = disk.glob_each(package.folder, " ".join(optional))
    for path in package.natives:
        named = re.search(r"torch[_-]?(\d+\.\d+\.\d+)\.(?:so|dll|pyd)$", path)
        if named and path not in spared:
            parts.setdefault(path[: named.start()], []).append(named[1])
    return parts
