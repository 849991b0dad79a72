"""pixi, for conda's packages and for PyPI's."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress
from typing import ClassVar

from ...disk import read_text
from ...machine.metadata import normalise, requirement
from ...model import Install
from .base import Command, DryRun, Manager, Run


class Pixi(Manager):
    name = "pixi"
    uses_pypi = False
    _option: ClassVar[tuple[str, ...]] = ()

    @property
    def _project(self) -> str:
        found = re.fullmatch(r"(.+)[\\/]\.pixi[\\/]envs[\\/][^\\/]+", self.process.prefix)
        return found[1] if found else ""

    def is_here(self) -> bool:
        return bool(self._project)

    def _pixi(self, project: str, verb: str, *arguments: str) -> Command:
        return [self.program or "pixi", verb, "--manifest-path", project, *arguments]

    def _edits(self, install: Install, project: str) -> list[Command]:
        declared = [
            name for name in install.remove if self.uses_pypi and self.declares(project, name)
        ]
        removal = [self._pixi(project, "remove", "--pypi", *declared)] if declared else []
        wanted = install.requirements if self.uses_pypi else install.conda
        return [*removal, self._pixi(project, "add", *self._option, *wanted)]

    def can(self, install: Install) -> bool:
        """Its command line cannot name an index."""
        return super().can(install) and not (install.source and self.uses_pypi)

    def commands(self, install: Install) -> list[Command]:
        environment = os.path.basename(self.process.prefix)
        names = [requirement(text).name for text in install.requirements]
        if install.verb == "reinstall" and all(
            self.installed().get(r.name) == r.specifier[2:]
            for r in map(requirement, install.requirements)
        ):
            return [self._pixi(self._project, "reinstall", "-e", environment, *names)]
        # `add` installs only the default environment.
        more = (
            []
            if environment == "default"
            else [self._pixi(self._project, "install", "-e", environment)]
        )
        return [*self._edits(install, self._project), *more]

    def dry_run(self, install: Install, run: Run, scratch: str) -> DryRun:
        """It has none, so a copy of the project is changed, and the lock files are compared."""
        for name in os.listdir(self._project):
            path = os.path.join(self._project, name)
            if name in ("pixi.toml", "pyproject.toml", "pixi.lock"):
                shutil.copy(path, scratch)
            elif name != ".pixi":  # the manifest may refer to it
                with suppress(OSError):
                    os.symlink(path, os.path.join(scratch, name))
        for command in self._edits(install, scratch):
            run([*command, "--no-install"])
        before, after = map(self._locked, (self._project, scratch))
        return DryRun(
            {n: after.get(n, "") for n in {**before, **after} if before.get(n) != after.get(n)}
        )

    def installed(self) -> dict[str, str]:
        return {
            **{d.name: d.version for d in self.machine.packages.distributions},
            **self.machine.conda,
        }

    def _locked(self, project: str) -> dict[str, str]:
        text = read_text(os.path.join(project, "pixi.lock"), 1 << 27)
        system = "win" if self.machine.windows else "linux"
        conda = re.findall(rf"- conda: \S+/(?:{system}-\w+|noarch)/(\S+)-([^-\s]+)-[^-\s]+\n", text)
        wheels = re.findall(r"- pypi: \S+/([^-/\s]+)-([^-\s]+)-\S+\.whl", text)
        return {**{normalise(name): version for name, version in wheels}, **dict(conda)}


class PixiPypi(Pixi):
    name = "pixi --pypi"
    uses_pypi = True
    _option = ("--pypi",)
