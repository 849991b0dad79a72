"""Why something works in the user's terminal and not in this kernel."""

from __future__ import annotations

import os
from typing import Iterator, Sequence

from ..knowledge import nvidia
from ..loaders.process import WindowsProcess
from ..machine import Machine
from ..model import Finding, Fix, Step
from ..words import listed
from . import variables


def findings(machine: Machine) -> Iterator[Finding]:
    yield from filter(None, (_not_activated(machine), _other_pip(machine), _stale_path(machine)))


def _off_path(machine: Machine, folders: Sequence[str]) -> list[str]:
    disk = machine.disk
    path = {disk.key(os.path.normpath(folder)) for folder in machine.process.folders("PATH")}
    return [f for f in folders if disk.key(os.path.normpath(f)) not in path and disk.is_folder(f)]


def _add(summary: str, folders: Sequence[str]) -> list[Fix]:
    steps = [Step("prepend-path", folder) for folder in reversed(folders)]
    return [variables.setting(summary, steps, folders)] if steps else []


def _not_activated(machine: Machine) -> Finding | None:
    process, disk = machine.process, machine.disk
    active = process.environ.get("CONDA_PREFIX", "")
    if not disk.find(process.prefix, "conda-meta") or (
        active and disk.same(active, process.prefix)
    ):
        return None
    folders = disk.glob_each(process.prefix, "Library/bin Scripts" if machine.windows else "bin")
    return Finding(
        "bad-variable",
        "warning",
        "This kernel's conda environment was not activated, so it lacks settings that your "
        "terminal has.",
        evidence=[
            f"The kernel runs in {process.prefix}; the active environment is {active or 'none'}."
        ],
        fixes=[
            *_add("Put its folders on PATH", _off_path(machine, folders)),
            Fix("Activate the environment in a terminal, and start Jupyter from there."),
        ],
    )


def _other_pip(machine: Machine) -> Finding | None:
    process, disk = machine.process, machine.disk
    pip = machine.installs.program("pip")
    if not pip or "shims" in pip:  # pyenv's shims decide later
        return None
    in_user_base = process.user_base and disk.inside(pip, process.user_base)
    if in_user_base or disk.same(os.path.dirname(os.path.dirname(pip)), process.prefix):
        return None
    return Finding(
        "bad-variable",
        "warning",
        "The pip on PATH belongs to another Python, so !pip install does not install into this "
        "kernel.",
        evidence=[f"It is {pip}; this kernel runs {process.python}."],
        fixes=[Fix("In a notebook, write %pip install instead.")],
    )


def _stale_path(machine: Machine) -> Finding | None:
    process = machine.process
    saved = process.split(process.saved_path) if isinstance(process, WindowsProcess) else []
    if not (new := _off_path(machine, saved)):
        return None
    cuda = [
        folder
        for folder in new
        if any(map(nvidia.identify, machine.disk.listing(folder)))
        or machine.installs.program("nvcc", folder)
    ]
    restart = Fix(
        "Close and reopen the IDE or terminal that started Jupyter. Restarting only the kernel "
        "keeps the old PATH."
    )
    return Finding(
        "bad-variable",
        "warning",
        "PATH was changed in Windows after this program started.",
        evidence=[f"This kernel does not have {listed(new)}."],
        fixes=[restart, *_add("Or add the CUDA folders now", cuda)],
    )
