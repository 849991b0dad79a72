"""Turns an Install into fixes: one for each package manager that can carry it out here."""

from __future__ import annotations

from ..machine import Machine
from ..model import Fix
from ..words import continuing
from . import managers
from .install import Install

_THEN = {"run-again": "then run the code again", "restart": "then restart the kernel"}


def fixes(machine: Machine, what: str, install: Install, asker: str = "") -> list[Fix]:
    """`what` starts their sentence. The first is for the tool that installed the file `asker`."""
    able = [manager for manager in managers.available(machine) if manager.can(install)]
    if asker and _is_condas(machine, asker):
        able.sort(key=lambda manager: manager.uses_pypi)
    found: list[Fix] = []
    for manager in able:
        start = f"Or {continuing(what)}" if found else what
        tool = "" if manager.uses_pypi else f" with {manager.name}"
        found.append(
            Fix(f"{start}{tool}, {_THEN[install.then]}", "\n".join(manager.commands(install)))
        )
    return found


def _is_condas(machine: Machine, path: str) -> bool:
    installers = {owner.installer for owner in machine.packages.owners(path)}
    return machine.disk.inside(path, machine.process.prefix) and installers <= {"conda"}
