"""Two distributions own the same files, or files that one installed are gone."""

from __future__ import annotations

import os
import re
from typing import Iterable, Iterator

from ...advice import offers
from ...advice import packages as package_advice
from ...advice.install import Install
from ...disk import basename, os_path
from ...machine import Machine
from ...machine.packages import Distribution
from ...model import Finding, Fix, Severity, milder
from ...words import listed


def conflicts(machine: Machine, paths: Iterable[str], severity: Severity) -> Iterator[Finding]:
    shared: dict[tuple[Distribution, ...], list[str]] = {}
    for path in dict.fromkeys(paths):
        owners = machine.packages.claimants(path)
        if len({owner.name for owner in owners}) > 1:
            shared.setdefault(tuple(owners), []).append(path)
    for rivals, files in shared.items():
        both = [rival.name for rival in rivals]
        for_gpu = any(re.search("gpu|cuda|-cu1|nvidia", name) for name in both)
        in_use = tuple(f"-cu{build.cuda.partition('.')[0]}" for build in machine.gpu_builds())
        keep = max(rivals, key=lambda r: ("gpu" in r.name, r.name.endswith(in_use), r.name))
        what = f"Remove both, install only the one that you need (here {keep.name})"
        yield Finding(
            "package-conflict",
            severity if for_gpu else milder(severity, "warning"),
            f"{listed(both)} are both installed, and have overwritten each other's files.",
            libraries=map(basename, files),
            evidence=[f"Each claims {files[0]}."],
            fixes=offers.fixes(
                machine, what, Install((keep.pin,), remove=tuple(both), then="restart")
            ),
        )


def incomplete(
    machine: Machine, distributions: Iterable[Distribution], severity: Severity
) -> Iterator[Finding]:
    """For those that have lost native files. conda's records are not reliable enough to tell."""
    for distribution in distributions:
        paths = [
            path
            for path in machine.packages.record(distribution).natives
            if machine.disk.inside(path, distribution.site) and not os.path.lexists(os_path(path))
        ]
        if paths and distribution.installer != "conda":
            yield Finding(
                "package-conflict",
                severity,
                f"The package {distribution.name} has lost {listed(map(basename, paths))}.",
                libraries=map(basename, paths),
                evidence=[
                    f"It installed {paths[0]}, which is gone.",
                    "That happens when a package that shared its files is uninstalled, or an "
                    "antivirus removes one.",
                ],
                fixes=package_advice.reinstall(machine, paths[0]),
            )


def lost(machine: Machine, names: set[str], severity: Severity) -> Iterator[Finding]:
    """The same, for the distributions that had one of these missing files."""
    key, packages = machine.disk.key, machine.packages
    owners = [
        distribution
        for distribution in (packages.distributions if names else ())
        if any(key(basename(path)) in names for path in packages.record(distribution).natives)
    ]
    for finding in incomplete(machine, owners, severity):
        if names.intersection(map(key, finding.libraries)):
            yield finding


def emptied(machine: Machine, distribution: Distribution) -> Finding | None:
    """For a distribution that is still listed, although none of its packages is there."""
    packages, name = machine.packages, distribution.name
    sources = packages.editable_folders(distribution)
    if sources and not any(map(machine.disk.is_folder, sources)):
        summary = f"{name} was installed from the folder {sources[0]}, which is gone."
        fixes = [Fix("Install it again from where its source is now, with pip install -e.")]
        return Finding("package-conflict", "error", summary, fixes=fixes)
    tops = packages.import_names(distribution)
    if not tops or sources or any(map(packages.locate, tops)):
        return None
    return Finding(
        "package-conflict",
        "error",
        f"{name} is listed as installed, but its files are gone.",
        evidence=[f"It installed {listed(tops)} in {distribution.site}."],
        fixes=package_advice.reinstall_distribution(machine, distribution),
    )
