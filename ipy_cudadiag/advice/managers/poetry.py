"""Poetry."""

from __future__ import annotations

import os
from functools import cached_property

from ...machine.metadata import requirement
from ...model import Install
from . import pip
from .base import Command, DryRun, Manager, Run, pairs


class Poetry(Manager):
    name = "poetry"

    @cached_property
    def _project(self) -> str:
        """Its environments are in the project, or in its own cache under the project's name."""
        prefix, disk = self.process.prefix, self.machine.disk
        folders = [os.path.dirname(prefix)] if os.path.basename(prefix) == ".venv" else []
        folder = (
            self.process.cwd if os.path.basename(os.path.dirname(prefix)) == "virtualenvs" else ""
        )
        while folder and folder not in folders:
            folders.append(folder)
            folder = os.path.dirname(folder)
        return next((folder for folder in folders if disk.find(folder, "poetry.lock")), "")

    def is_here(self) -> bool:
        return bool(self._project)

    @property
    def variables(self) -> dict[str, str]:
        return {"VIRTUAL_ENV": self.process.prefix}

    def _poetry(self, *arguments: str) -> Command:
        return [
            self.program or "poetry",
            "--directory",
            self._project,
            "--no-interaction",
            *arguments,
        ]

    def commands(self, install: Install) -> list[Command]:
        if install.verb == "reinstall":  # the lock file stays as it is
            return [self._poetry("run", "pip", "install", *pip.arguments(install))]
        declared = [name for name in install.remove if self.declares(self._project, name)]
        others = [name for name in install.remove if name not in declared]
        commands = [self._poetry("remove", *declared)] if declared else []
        commands += [self._poetry("run", "pip", "uninstall", "-y", *others)] if others else []
        source = []
        if install.source:
            source = ["--source", install.source.rstrip("/").rpartition("/")[2]]
            commands.append(
                self._poetry("source", "add", "--priority=explicit", source[1], install.source)
            )
        return [*commands, self._poetry("add", *self._requirements(install), *source)]

    def _requirements(self, install: Install) -> list[str]:
        if install.verb == "upgrade":
            return [
                f"{text}@latest" if not requirement(text).specifier else text
                for text in install.requirements
            ]
        return list(install.requirements)

    def dry_run(self, install: Install, run: Run, scratch: str) -> DryRun:
        if install.source or install.verb == "reinstall":  # it can try only a source that it has
            return pip.Pip(self.machine).dry_run(install, run, scratch)
        output = run([*self.commands(install)[-1], "--dry-run"])
        output = "\n".join(line for line in output.splitlines() if "Skipped" not in line)
        removed = dict.fromkeys(pairs(r"- Removing (\S+) \((\S+)\)", output), "")
        return DryRun(
            {
                **removed,
                **pairs(
                    r"- (?:Installing|\w+(?:dating|grading)) (\S+) \((?:.* -> )?([^\s)]+)", output
                ),
            }
        )
