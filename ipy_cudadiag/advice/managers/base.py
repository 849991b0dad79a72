"""What a package manager has to provide."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Callable, ClassVar, Iterable, List, Mapping, NamedTuple

from ...disk import read_text
from ...machine import Machine
from ...machine.metadata import normalise
from ...model import Change, Install
from .. import shell

Command = List[str]
Run = Callable[[Command], str]  # gives the output, or raises FixError


class DryRun(NamedTuple):
    new: Mapping[str, str]  # each package that would change, with its version; empty if removed
    size: str = ""


class Manager(ABC):
    name: ClassVar[str]
    uses_pypi: ClassVar[bool] = True  # else it takes the packages' conda names

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.process = machine.process

    @abstractmethod
    def is_here(self) -> bool:
        """Whether this environment is its own."""

    @abstractmethod
    def commands(self, install: Install) -> list[Command]:
        """What carries it out, without asking anything."""

    @abstractmethod
    def dry_run(self, install: Install, run: Run, scratch: str) -> DryRun:
        """Changes nothing outside the folder `scratch` and the manager's own cache."""

    @property
    def variables(self) -> dict[str, str]:
        """That make it act on this environment, when we run it."""
        return {}

    def can(self, install: Install) -> bool:
        return bool(install.requirements if self.uses_pypi else install.conda)

    def lines(self, install: Install) -> list[str]:
        """As the user would type them: in a notebook if there is one, else in a terminal."""
        return [shell.line(command, self.process) for command in self.commands(install)]

    def installed(self) -> dict[str, str]:
        """The versions that it would compare its dry run with."""
        if self.uses_pypi:
            return {
                found.name: found.version for found in self.machine.packages.distributions[::-1]
            }
        return self.machine.conda

    def restoring(self, changes: Iterable[Change]) -> Install:
        old = [change for change in changes if change.old]
        if not self.uses_pypi:
            return Install(conda=tuple(f"{change.name}={change.old}" for change in old))
        return Install(tuple(f"{c.name}=={c.old}" for c in old), verb="reinstall")

    @staticmethod
    def declares(project: str, name: str) -> bool:
        """Whether a project's own files name a package, as against getting it through another."""
        text = "\n".join(
            read_text(os.path.join(project, f)) for f in ("pyproject.toml", "pixi.toml")
        )
        spelling = re.escape(name).replace("\\-", "[-_.]")
        return bool(re.search(rf"""(?im)(?:^|["']){spelling}(?![\w.-])""", text))

    @cached_property
    def program(self) -> str:
        """Its path; empty if it is not found, and then the user has to run the command."""
        return self._find(self.name.partition(" ")[0])

    def _find(self, name: str) -> str:
        environ, installs = self.process.environ, self.machine.installs
        for variable in (name.upper(), f"{name.upper()}_EXE", "MAMBA_EXE"):
            path = environ.get(variable, "")
            if re.fullmatch(rf"{name}(\.exe)?", os.path.basename(path)) and os.path.isfile(path):
                return path
        home = environ.get("USERPROFILE") or environ.get("HOME", "")
        own = [os.path.join(self.process.prefix, folder) for folder in ("bin", "Scripts")]
        usual = [os.path.join(home, folder, "bin") for folder in (".local", ".cargo", f".{name}")]
        return installs.program(name) or installs.program(name, *own, *usual)


def pairs(pattern: str, output: str) -> dict[str, str]:
    """The names and versions that a pattern with two groups finds."""
    return {normalise(name): version for name, version in re.findall(pattern, output, re.MULTILINE)}


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.0f} MB" if count >= 1e6 else ""


def total_size(sizes: Iterable[tuple[str, str]]) -> str:
    """From pairs such as ("1.5", "G")."""
    return megabytes(
        sum(float(n) * {"k": 1e3, "m": 1e6, "g": 1e9}[unit.lower()] for n, unit in sizes)
    )
