"""A class for each package manager. It detects itself, and words the commands for an Install."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from typing import ClassVar, Sequence

from ..disk import read_text
from ..machine import Machine
from . import code
from .install import Install

_PIP_OPTIONS = {
    "install": [],
    "upgrade": ["--upgrade"],
    "reinstall": ["--force-reinstall", "--no-deps"],
}


class Manager(ABC):
    name: ClassVar[str]
    uses_pypi: ClassVar[bool] = True  # else it takes the packages' conda names

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.process = machine.process

    @abstractmethod
    def is_here(self) -> bool:
        """Whether it can change this environment."""

    @abstractmethod
    def commands(self, install: Install) -> list[str]:
        """As the user would type them: in a notebook if there is one, else in a terminal."""

    def can(self, install: Install) -> bool:
        return bool(install.requirements if self.uses_pypi else install.conda)

    def _python(self) -> str:
        return code.shell_word(self.process.python, self.process) or "python"


def _words(arguments: Sequence[str]) -> str:
    return " ".join(map(code.requirement, arguments))


class Pip(Manager):
    name = "pip"

    def is_here(self) -> bool:
        return True

    def commands(self, install: Install) -> list[str]:
        pip = "%pip" if self.process.in_ipython else f"{self._python()} -m pip"
        removal = [f"{pip} uninstall -y {_words(install.remove)}"] if install.remove else []
        arguments = [*_PIP_OPTIONS[install.verb], *install.requirements]
        return [*removal, f"{pip} install {_words(arguments)}"]


class Uv(Manager):
    name = "uv"

    def is_here(self) -> bool:
        made_by_uv = "\nuv = " in "\n" + read_text(os.path.join(self.process.prefix, "pyvenv.cfg"))
        return made_by_uv and not self.machine.packages.get("pip")

    def commands(self, install: Install) -> list[str]:
        removal = [self._line("uninstall", install.remove)] if install.remove else []
        arguments = [*_PIP_OPTIONS[install.verb], *install.requirements]
        return [*removal, self._line("install", arguments)]

    def _line(self, verb: str, arguments: Sequence[str]) -> str:
        command = f"uv pip {verb} --python {self._python()} {_words(arguments)}"
        # IPython fills in $name and {name} in a shell line.
        escaped = command.replace("$", "$$").replace("{", "{{").replace("}", "}}")
        return f"!{escaped}" if self.process.in_ipython else command


class Conda(Manager):
    name = "conda"
    uses_pypi = False

    def is_here(self) -> bool:
        return bool(self.machine.disk.find(self.process.prefix, "conda-meta"))

    def commands(self, install: Install) -> list[str]:
        prefix = code.shell_word(self.process.prefix, self.process)
        command = f"conda install -p {prefix}" if prefix else "conda install"
        if self.process.in_ipython:
            command = "%conda install -y"
        return [f"{command} -c conda-forge {_words(install.conda)}"]


_MANAGERS = (Uv, Pip, Conda)  # of those that use the same index, the first that is here is used


def available(machine: Machine) -> list[Manager]:
    by_index: dict[bool, Manager] = {}
    for manager in (kind(machine) for kind in _MANAGERS):
        if manager.uses_pypi not in by_index and manager.is_here():
            by_index[manager.uses_pypi] = manager
    return list(by_index.values())
