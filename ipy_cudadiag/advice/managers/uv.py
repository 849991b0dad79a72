"""uv: a virtual environment that it made, and a project."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Mapping

from ...disk import read_text
from ...model import Install, Preview
from .. import mirror
from . import pip
from .base import Command, Resolution, Run, names, pairs, renewed, rivals
from .project import WheelProject, declared_in, own_distributions, table, toml
from .wheels import PYPI, WheelInstaller

if TYPE_CHECKING:
    from ...machine.contents import Incoming

# `uv add` ties a package to an index only if it is given no other, and it writes down all of them.
_NO_OTHER_INDEX = {"UV_DEFAULT_INDEX": "", "UV_INDEX": ""}


class Uv(WheelInstaller):
    name = "uv"
    index_option, index_variable = "--index", "UV_INDEX"

    def is_here(self) -> bool:
        made_by_uv = "\nuv = " in "\n" + read_text(os.path.join(self.process.prefix, "pyvenv.cfg"))
        if not made_by_uv or self.machine.packages.get("pip"):
            return False
        return bool(self.program) or not pip.Pip(self.machine).bundled

    def installed(self) -> dict[str, str]:
        return own_distributions(self)

    def index(self, run: Run) -> tuple[str, str]:
        environ, cwd = self.process.environ, Path(self.process.cwd)
        home = environ.get("APPDATA") or environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        files = [
            folder / name
            for folder in (cwd, *cwd.parents)
            for name in ("uv.toml", "pyproject.toml")
        ]
        files += [
            Path(folder, "uv", "uv.toml") for folder in (home, environ.get("PROGRAMDATA", "/etc"))
        ]
        settings = (table(toml(str(f)), *("tool", "uv") * (f.stem != "uv")) for f in files)
        named = (
            environ.get("UV_DEFAULT_INDEX"),
            environ.get("UV_INDEX_URL"),
            *map(_default_index, settings),
        )
        return next(filter(None, named), PYPI), environ.get("SSL_CERT_FILE", "")

    def _pip(self, verb: str, *arguments: str) -> Command:
        return [self.program or "uv", "pip", verb, "--python", self.process.python, *arguments]

    def _install(self, *arguments: str) -> Command:
        return self._pip("install", *arguments)

    def _uninstall(self, *packages: str) -> Command:
        return self._pip("uninstall", *packages)

    def _upgrading(self, packages: list[str]) -> list[str]:
        """Its --upgrade would also take all that they require."""
        return _each("--upgrade-package", packages)

    def _as_argument(self, path: str) -> str:
        """It splits the value of --constraint at spaces."""
        return Path(path).as_uri()

    def _dry_run(
        self, arguments: list[str], run: Run, scratch: str, **variables: str
    ) -> Resolution:
        output = run(self._install(*arguments, "--dry-run"), **variables)
        direct = pairs(r"^ [+~] ([\w.-]+) @ (\S+)", output)  # it tells no version of these
        return Resolution({**{n: self.installed().get(n, "") for n in direct}, **_due(output)})

    def fetch(self, preview: Preview, run: Run, downloads: str) -> Incoming:
        """It has no command to download, but an install elsewhere fills its cache."""
        from ...machine import contents

        for batch in self._batches(preview):
            wanted = self._arguments(batch._replace(verb="install"))
            command = self._install("--no-deps", "--prefix", downloads, *wanted)
            run(command, **self._variables(batch))
        return contents.of_copy(self.machine.packages, downloads, self.process.prefix)

    def apply(self, preview: Preview, run: Run, downloads: str) -> None:
        for batch in self._batches(preview):
            wanted = self._arguments(batch._replace(verb="install"))
            offline = [] if os.environ.get("UV_NO_CACHE") else ["--offline"]
            run(self._install("--no-deps", *offline, *wanted), **self._variables(batch))


class UvProject(WheelProject):
    """What `uv pip` installs there is removed by the next `uv sync`."""

    name, lock_file = "uv project", "uv.lock"

    @property
    def folder(self) -> str:
        folder, name = os.path.split(self.process.prefix)
        files = (self.machine.disk.find(folder, f) for f in (self.lock_file, self.manifest_file))
        return folder if name == ".venv" and all(files) else ""

    @property
    def installer(self) -> Uv:
        return Uv(self.machine)

    @property
    def own_index(self) -> str:
        return _default_index(table(self.manifest, "tool", "uv"))

    def _index_of(self, package: Mapping[str, Any]) -> str | None:
        index: str | None = table(package, "source").get("registry")
        return index

    def _uv(self, folder: str, verb: str, *arguments: str) -> Command:
        return [self.program or "uv", verb, "--project", folder, *arguments]

    def _sections_of(self, name: str) -> list[tuple[str, ...]]:
        extras = table(self.manifest, "project", "optional-dependencies")
        groups = table(self.manifest, "dependency-groups")
        sections: dict[tuple[str, ...], list[object]] = {
            (): table(self.manifest, "project", "dependencies"),
            ("--dev",): table(self.manifest, "tool", "uv", "dev-dependencies"),
            **{("--optional", extra): entries for extra, entries in extras.items()},
            **{("--group", group): entries for group, entries in groups.items()},
        }
        return declared_in(sections, name)

    def _additions(self, install: Install) -> dict[tuple[str, ...], list[str]]:
        """Each goes where the project has it, or has the rival that it replaces."""
        usual = [section for rival in rivals(install) for section in self._sections_of(rival)]
        found: dict[tuple[str, ...], list[str]] = {}
        for text, name in zip(install.requirements, names(install.requirements)):
            for section in self._sections_of(name) or usual[:1] or [()]:
                found.setdefault(section, []).append(text)
        return {} if install.verb == "reinstall" else found

    def _removals(self, folder: str, install: Install, *options: str) -> list[Command]:
        return [
            self._uv(folder, "remove", *options, *section, rival)
            for rival in rivals(install)
            for section in self._sections_of(rival)
        ]

    def _sync(self, folder: str, install: Install, *options: str) -> Command:
        wanted = (*names(install.requirements), *rivals(install))
        sections = dict.fromkeys(s for name in wanted for s in self._sections_of(name) if s[1:])
        words = [word.replace("--optional", "--extra") for section in sections for word in section]
        return self._uv(folder, "sync", "--inexact", *words, *options)

    @staticmethod
    def _upgrading(install: Install) -> list[str]:
        return _each("--upgrade-package", names(install.requirements) * (install.verb == "upgrade"))

    def commands(self, install: Install) -> list[Command]:
        """It has no option that makes an index explicit, and any other outranks PyPI."""
        if install.source and install.verb != "reinstall":
            return []
        commands = [
            self._uv(self.folder, "add", *section, *wanted, *self._upgrading(install))
            for section, wanted in self._additions(install).items()
        ]
        commands += self._removals(self.folder, install, "--no-sync")
        commands += [self.installer._uninstall(*gone) for gone in [rivals(install)] if gone]
        again = names(install.requirements if rivals(install) else renewed(install))
        renew = self._sync(self.folder, install, *_each("--reinstall-package", again))
        return [*commands, renew] if again else commands

    def _try_on(self, copy: str, install: Install, run: Run) -> Resolution:
        additions = self._additions(install)
        index, variables = self._explicit_index(copy, install.source) if additions else ([], {})
        variables["UV_PROJECT_ENVIRONMENT"] = self.process.prefix
        commands = [self._uv(copy, "add", "--frozen", *s, *w, *index) for s, w in additions.items()]
        commands += self._removals(copy, install, "--frozen")
        for command in commands:
            run(command, **variables, **_NO_OTHER_INDEX)
        if commands:
            run(self._uv(copy, "lock", *self._upgrading(install)), **variables)
        output = run(self._sync(copy, install, "--frozen", "--dry-run"), **variables)
        return self._compared(copy, install, _due(output))

    def _explicit_index(self, copy: str, address: str) -> tuple[list[str], dict[str, str]]:
        """The options that name it, and the variables with its password."""
        if not address:
            return [], {}
        known = {i.get("url"): i.get("name") for i in table(self.manifest, "tool", "uv", "index")}
        name = known.get(address) or mirror.name(address)
        if not known.get(address):
            self._append(
                copy, f'[[tool.uv.index]]\nname = "{name}"\nurl = "{address}"\nexplicit = true'
            )
        return ["--index", f"{name}={address}"], mirror.login(
            self.process, f"UV_INDEX_{name}", address
        )


def _default_index(settings: Mapping[str, Any]) -> str:
    marked = (index.get("url") for index in settings.get("index", ()) if index.get("default"))
    older = (settings.get("index-url"), table(settings, "pip").get("index-url"))
    return str(next(filter(None, [*marked, *older]), ""))


def _each(option: str, packages: list[str]) -> list[str]:
    return [word for name in packages for word in (option, name)]


def _due(output: str) -> dict[str, str]:
    return pairs(r"^ [+~] ([\w.-]+)==(\S+)", output)
