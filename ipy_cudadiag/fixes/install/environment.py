"""The packages that lie in this environment now, and the names that a record gives their files."""

from __future__ import annotations

import os
import site
import sys
import sysconfig
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import Collection, Iterable

from ...advice import managers
from ...machine import Machine, contents, scheme
from ...machine.contents import Package

_METADATA = ("METADATA", "PKG-INFO")


class Environment:
    """One look at it, as a Python that started now would see it.

    A file's *name* is its path below one of the environment's folders, such as `env/bin/tqdm`. So
    it means the same after a move, through a link and in a copy, and nothing outside has one.
    """

    def __init__(self, manager: str, with_user_site: bool | None = None) -> None:
        self.with_user_site = scheme.has_user_site() if with_user_site is None else with_user_site
        process, users = Machine.here().process, site.getusersitepackages()
        if site.ENABLE_USER_SITE and users not in process.sys_path and os.path.isdir(users):
            process = replace(process, sys_path=(users, *process.sys_path))
        self.machine = Machine(process)
        self.machine.disk.stop_clock()
        self.manager = managers.named(self.machine, manager)
        self._real_folder = lru_cache(maxsize=None)(os.path.realpath)
        roots = {"site": sysconfig.get_path("purelib"), "env": sys.prefix}
        if self.with_user_site:
            roots = {"site": roots["site"], "user-site": users, "env": sys.prefix}
            roots["user"] = site.getuserbase()
        self.roots = {name: Path(os.path.realpath(root)) for name, root in roots.items()}

    @cached_property
    def sites(self) -> list[str]:
        return scheme.sites(self.with_user_site)

    @cached_property
    def packages(self) -> list[Package]:
        return contents.installed(self.machine.packages, sys.prefix, self.sites)

    def copies_of(self, name: str) -> list[Package]:
        """The installed packages that the manager knows by that name."""
        return [p for p in self.packages if p.name == name and self.manager.manages(p)]

    def real(self, path: str) -> Path:
        """Without the links in its folder's path."""
        folder, file = os.path.split(path)
        return Path(self._real_folder(folder), file)

    def files_of(self, packages: Iterable[Package]) -> set[Path]:
        return self.within(path for package in packages for path in package.files)

    def within(self, paths: Iterable[str]) -> set[Path]:
        """The real paths of those that have a name. Python's caches of bytecode are left out."""
        found = (self.real(path) for path in paths if not is_bytecode(path))
        return {path for path in found if self.name_of(path)}

    def name_of(self, path: Path) -> str:
        """Empty for a real path outside the environment."""
        for name, root in self.roots.items():
            if os.path.normcase(path).startswith(os.path.normcase(os.path.join(root, ""))):
                return "/".join([name, *path.parts[len(root.parts) :]])
        return ""

    def path_of(self, name: str) -> Path | None:
        """None if a link, or a damaged record, leads somewhere else."""
        root, *rest = PurePosixPath(name).parts
        path = self.roots[root].joinpath(*rest) if root in self.roots else None
        is_there = path and ".." not in rest and self.real(str(path)) == path and self.name_of(path)
        return path if is_there else None

    def claims(self, paths: Collection[Path], packages: Iterable[Package]) -> dict[Path, Package]:
        """Of `paths`, those that one of `packages` lists as its own."""
        names = {os.path.normcase(path.name) for path in paths}
        alike = (
            (self.real(file), package)
            for package in packages
            for file in package.files
            if os.path.normcase(os.path.basename(file)) in names
        )
        return {path: package for path, package in alike if path in paths}

    def besides(self, own: Collection[Package]) -> list[Package]:
        """The other packages. conda still lists one that pip has replaced, which does not count."""
        infos = {self.real(path) for package in own for path in _metadata(package)}
        return [
            package
            for package in self.packages
            if package not in own
            and all(os.path.exists(p) and self.real(p) not in infos for p in _metadata(package))
        ]


def is_bytecode(path: str) -> bool:
    return os.path.basename(os.path.dirname(path)) == "__pycache__"


def _metadata(package: Package) -> list[str]:
    found = (path for path in package.files if path.endswith(_METADATA))
    return [path for path in found if Path(path).parents[1].name.endswith("-packages")]
