"""Turns an Install into fixes: one for each package manager that can carry it out here."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ..machine import Machine
from ..model import Fix, Install, InstallFix
from ..words import continuing

if TYPE_CHECKING:
    from .managers import Manager

_THEN = {
    "run-again": "then run the code again",
    "fix": "then run %cudadiag fix, and your code again",
    "restart": "then restart the kernel",
}
# METADATA may also name an address, and a name must not pass for an option.
_PLAIN = re.compile(r"[A-Za-z0-9][\w.,=<>!~*+\[\]-]*", re.ASCII)


def fixes(machine: Machine, what: str, install: Install, asker: str = "") -> list[Fix]:
    """`what` starts their sentence. The first is for the tool that installed the file `asker`."""
    from . import managers

    if not all(map(_PLAIN.fullmatch, (*install.requirements, *install.conda, *install.remove))):
        return []
    able = [manager for manager in managers.available(machine) if manager.can(install)]
    if _prefers_conda(machine, asker):
        able.sort(key=lambda manager: manager.uses_pypi)
    found: list[Fix] = []
    for manager in able:
        start = f"Or {continuing(what)}" if found and not what.startswith("Or ") else what
        tool = "" if manager.uses_pypi else " from conda-forge"
        found.append(fix(manager, f"{start}{tool}, {_then(machine, install)}", install))
    if install.source and not any(manager.uses_pypi for manager in able):
        wanted = " ".join(install.requirements)
        found.append(
            Fix(f"{what}: add {wanted} to the project's file, with the index {install.source}")
        )
    return found


def _then(machine: Machine, install: Install) -> str:
    in_a_terminal = install.then == "fix" and not machine.process.in_ipython
    return _THEN["run-again" if in_a_terminal else install.then]


def fix(manager: Manager, summary: str, install: Install) -> Fix:
    lines = manager.lines(install)
    if not manager.program:
        where = (
            f"{summary}. {manager.name.split()[0]} was not found from here, so use a terminal that "
            "has it"
        )
        return Fix(where, "\n".join(line.lstrip("!") for line in lines))
    return InstallFix(summary, "\n".join(lines), install=install, manager=manager.name)


def _prefers_conda(machine: Machine, asker: str) -> bool:
    """If conda installed the file that asks; or if pip did not, and conda's CUDA is in use."""
    installers = {owner.installer for owner in machine.packages.owners(asker)} if asker else set()
    if not installers <= {"conda"}:
        return False
    return machine.disk.inside(asker, machine.process.prefix) or bool(machine.conda_cuda)
