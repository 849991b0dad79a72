"""uv: a virtual environment that it made, and a project."""

from __future__ import annotations

import os

from ...disk import read_text
from ...machine.metadata import requirement
from ...model import Install
from . import pip
from .base import Command, DryRun, Manager, Run, pairs


class Uv(Manager):
    name = "uv"

    def is_here(self) -> bool:
        made_by_uv = "\nuv = " in "\n" + read_text(os.path.join(self.process.prefix, "pyvenv.cfg"))
        if not made_by_uv or self.machine.packages.get("pip"):
            return False
        return bool(self.program) or not pip.Pip(self.machine).bundled

    def _pip(self, verb: str, *arguments: str) -> Command:
        return [self.program or "uv", "pip", verb, "--python", self.process.python, *arguments]

    def _install(self, install: Install) -> Command:
        options = pip.OPTIONS[install.verb]
        if install.verb == "upgrade":  # its --upgrade would also take all that they require
            names = [requirement(text).name for text in install.requirements]
            options = [word for name in names for word in ("--upgrade-package", name)]
        index = ["--index", install.source] if install.source else []
        return self._pip("install", *options, *install.requirements, *index)

    def commands(self, install: Install) -> list[Command]:
        removal = [self._pip("uninstall", *install.remove)] if install.remove else []
        return [*removal, self._install(install)]

    def dry_run(self, install: Install, run: Run, scratch: str) -> DryRun:
        return _read(run([*self._install(install), "--dry-run"]))


class UvProject(Uv):
    """What `uv pip` installs there is removed by the next `uv sync`."""

    name = "uv project"

    @property
    def _project(self) -> str:
        return os.path.dirname(self.process.prefix)

    def is_here(self) -> bool:
        files = (self.machine.disk.find(self._project, f) for f in ("uv.lock", "pyproject.toml"))
        return os.path.basename(self.process.prefix) == ".venv" and all(files)

    def _uv(self, verb: str, *arguments: str) -> Command:
        return [self.program or "uv", verb, "--project", self._project, *arguments]

    def commands(self, install: Install) -> list[Command]:
        declared = [name for name in install.remove if self.declares(self._project, name)]
        removal = [self._uv("remove", "--no-sync", *declared)] if declared else []
        removal += [self._pip("uninstall", *install.remove)] if install.remove else []
        option = {"upgrade": "--upgrade-package", "reinstall": "--reinstall-package"}.get(
            install.verb
        )
        names = [requirement(text).name for text in install.requirements]
        options = [word for name in names for word in (option, name) if option and word]
        if install.source:
            options += [
                "--index",
                f"{install.source.rstrip('/').rpartition('/')[2]}={install.source}",
            ]
        return [*removal, self._uv("add", *install.requirements, *options)]

    def dry_run(self, install: Install, run: Run, scratch: str) -> DryRun:
        """`uv add` has no dry run. It also brings the environment into line with the lock file."""
        drift = _read(run(self._uv("sync", "--inexact", "--frozen", "--dry-run")))
        return DryRun({**drift.new, **super().dry_run(install, run, scratch).new})


def _read(output: str) -> DryRun:
    removed = dict.fromkeys(pairs(r"^ - ([\w.-]+)==(\S+)", output), "")
    return DryRun({**removed, **pairs(r"^ [+~] ([\w.-]+)==(\S+)", output)})
