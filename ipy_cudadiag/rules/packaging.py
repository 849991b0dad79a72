"""Findings about whole packages: the wrong wheel, another torch, two wheels in one place."""

from __future__ import annotations

import os
import re
from typing import Iterable, Iterator, Sequence

from ..advice import advice
from ..disk import basename, os_path
from ..knowledge import nvidia
from ..loaders.walk import Load, Node
from ..machine import Machine
from ..machine.builds import Build
from ..machine.packages import Distribution
from ..model import Finding, Fix, Severity
from ..solver.chain import milder
from ..solver.repair import Repair
from ..words import listed, shortened
from .loads.absent import names


def cpu_only(build: Build, severity: Severity, who: str = "") -> Finding:
    summary = f"The installed {build.title} is a CPU-only build, so it cannot use a GPU."
    if who:
        summary = f"{who} needs a CUDA build of {build.name}, but {build.title} is CPU-only."
    evidence = ("Installing CUDA or a driver does not change that.",)
    fixes = [Fix(build.framework.gpu_advice), *[Fix(f"Or use a CPU build of {who}.")] * bool(who)]
    return Finding("cpu-only-build", severity, summary, (), evidence, tuple(fixes))


def mismatch(
    who: str,
    torch: str,
    severity: Severity,
    evidence: Iterable[str],
    files: Sequence[str] = (),
    fixes: Sequence[Fix] = (),
) -> Finding:
    summary = f"{who} was built for another torch than the installed {torch}."
    general = Fix(
        f"Install a build of {who} that was made for {torch}, or build it again from "
        "source; then restart the kernel."
    )
    return Finding(
        "package-mismatch", severity, summary, tuple(files), tuple(evidence), (*fixes, general)
    )


def _pinned_torch(
    machine: Machine, distributions: Iterable[Distribution]
) -> Iterator[tuple[str, Fix]]:
    """For a distribution that asks for exactly another torch: the evidence and a cure."""
    torch = machine.build("torch")
    for distribution in distributions if torch else ():
        pin = re.fullmatch(r"==([\d.]+)(\+\w+)?", distribution.requirement("torch") or "")
        if torch and pin and _release(pin[1]) != _release(torch.version):
            command = advice.pip_command(machine, [f"torch=={pin[1]}"])
            cure = Fix("Install the torch that it asks for, then restart the kernel", command)
            if machine.windows and torch.gpu:  # PyPI's torch for Windows is CPU-only
                cure = Fix(
                    f"Install the CUDA build of torch {pin[1]} from "
                    "https://pytorch.org/get-started/previous-versions/"
                )
            yield f"{distribution.name} {distribution.version} asks for torch {pin[1]}.", cure


def _release(version: str) -> str:
    return re.sub(r"(\.0)+$", "", re.split(r"[^\d.]", version)[0].rstrip("."))


def pins(machine: Machine, package: str, severity: Severity) -> Iterator[Finding]:
    folder, torch = machine.packages.locate(package), machine.build("torch")
    if folder and torch:
        for evidence, cure in _pinned_torch(machine, machine.packages.providers(folder)):
            yield mismatch(package, torch.title, severity, [evidence], fixes=[cure])


def against_torch(
    repair: Repair, load: Load, faulty: Sequence[Node], severity: Severity
) -> Finding | None:
    """The one cause of a torch extension's faults, if it is the installed torch."""
    machine, root = repair.machine, load.root
    if not any(
        nvidia.is_torch(n.name) or any(map(nvidia.is_torch_symbol, n.undefined)) for n in load.nodes
    ):
        return None
    torch = machine.build("torch")
    if not torch or root.match.binary is None or machine.disk.inside(root.match.path, torch.folder):
        return None
    who = machine.packages.package_of(root.match.path) or root.name
    lacking = [n for n in faulty if nvidia.is_torch(n.name) and not repair.is_cured(n)]
    pinned = list(_pinned_torch(machine, machine.packages.owners(root.match.path)))
    if torch.gpu is False and not pinned and any("cuda" in node.name for node in lacking):
        return cpu_only(torch, severity, who)
    evidence = []
    for node in lacking:
        refused = repair.refused.get(node.name, {})
        flawed = [path for path in (node.match.path, *refused) if path in repair.flaws]
        if flawed:
            evidence.append(f"torch's {node.name} {repair.flaws[flawed[0]].text}.")
        elif node.match.binary is None and not refused:
            evidence.append(f"It needs {node.name}, which this torch does not have.")
    for node in faulty:
        for symbol in list(filter(nvidia.is_torch_symbol, node.undefined))[:1]:
            evidence.append(
                f"{node.name} needs {shortened(symbol, 80)}, which this torch does not have."
            )
    eras = nvidia.built_for(node.name for node in root.needs)
    absent_cuda = [n for n in faulty if nvidia.identify(n.name) and n.actual.binary is None]
    if (
        eras
        and torch.cuda
        and absent_cuda
        and nvidia.era_of(torch.cuda)[:2] not in {e[:2] for e in eras}
    ):
        evidence.append(
            f"It is for {nvidia.describe(eras)}, and this torch is for CUDA {torch.cuda}."
        )
    if not evidence:
        return None
    evidence[:0] = [line for line, _ in pinned]
    return mismatch(
        who,
        torch.title,
        severity,
        evidence[:4],
        names(lacking or absent_cuda),
        [cure for _, cure in pinned],
    )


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
        commands = [
            advice.pip_command(machine, both, "uninstall"),
            advice.pip_command(machine, [keep.pin]),
        ]
        cure = Fix(
            f"Remove both, install only the one that you need (here {keep.name}), "
            "and restart the kernel",
            "\n".join(commands),
        )
        summary = f"{listed(both)} are both installed, and have overwritten each other's files."
        grave = severity if for_gpu else milder(severity, "warning")
        evidence = (f"Each claims {files[0]}.",)
        yield Finding(
            "package-conflict", grave, summary, tuple(map(basename, files)), evidence, (cure,)
        )


def vanished(
    machine: Machine, distributions: Iterable[Distribution]
) -> dict[Distribution, list[str]]:
    """The native files that a distribution's record lists and that are gone."""
    gone = {
        distribution: [
            path
            for path in machine.packages.record(distribution).natives
            if machine.disk.inside(path, distribution.site) and not os.path.lexists(os_path(path))
        ]
        for distribution in distributions
    }
    return {found: paths for found, paths in gone.items() if paths and found.installer != "conda"}


def incomplete(
    machine: Machine, distribution: Distribution, paths: Sequence[str], severity: Severity
) -> Finding:
    files = tuple(map(basename, paths))
    summary = f"The package {distribution.name} has lost {listed(files)}."
    evidence = (
        f"It installed {paths[0]}, which is gone.",
        "That happens when a package that shared its files is uninstalled, or "
        "an antivirus removes one.",
    )
    return Finding(
        "package-conflict",
        severity,
        summary,
        files,
        evidence,
        tuple(advice.reinstall(machine, paths[0])),
    )
