"""How glibc finds a library. docs/loaders.md has the rules in prose."""

from __future__ import annotations

import os
import re
from functools import cached_property
from typing import Hashable, Iterable, Iterator, Sequence

from .. import binaries
from ..binaries import Binary, elf
from ..disk import Disk, basename, tidy
from ..model import Place
from .process import LinuxProcess
from .walk import EXECUTABLE_STACK, Load, Loader, Match, Node

_CACHE = Place("/etc/ld.so.cache", "the system's library cache")
_DEFAULT = "a default system folder"


class LinuxLoader(Loader):
    process: LinuxProcess

    def __init__(self, process: LinuxProcess, disk: Disk) -> None:
        super().__init__(process, disk)
        self._shared: dict[Binary, None] = {}  # made global by the loads played here
        self._places: dict[Hashable, Sequence[Place]] = {}
        self._program = binaries.read(process.image, "linux") or Binary("")
        matches = [self.loaded_file(path) for path in process.loaded]
        # A library also answers to the name by which another asked for it. Of several that
        # answer, the first loaded wins; one that was loaded before it was asked for comes last.
        asked: set[str] = set()
        for match in matches:
            self.keep(match)
            if basename(match.path) in asked:
                self.resident.setdefault(basename(match.path), match)
            asked.update(match.binary.needs if match.binary else ())
        for match in matches:
            if basename(match.path) in asked:
                self.resident.setdefault(basename(match.path), match)

    def identity(self, binary: Binary) -> Hashable:
        return binary.stamp[:2] or binary.path

    def alias(self, binary: Binary) -> str:
        return binary.soname

    def defect(self, binary: Binary) -> str:
        if defect := super().defect(binary):
            return defect
        if binary.program:
            return "is a program, not a library"
        refused = self.process.glibc >= (2, 41) and not self._program.executable_stack
        return EXECUTABLE_STACK if refused and binary.executable_stack else ""

    def _expand(self, entries: Iterable[str], owner: Binary, rule: str) -> tuple[Place, ...]:
        folders = self.process.default_folders
        values = {
            "ORIGIN": os.path.dirname(owner.path),
            "LIB": re.sub("^/(usr/)?", "", folders[0]) if folders else "lib",
            "PLATFORM": "aarch64" if self.process.machine == "ARM64" else "x86_64",
        }
        token = r"\$(?:\{(ORIGIN|LIB|PLATFORM)\}|(ORIGIN|LIB|PLATFORM)\b)"
        expanded = [re.sub(token, lambda m: values[m[1] or m[2]], entry) for entry in entries]
        return tuple(Place(tidy(f), rule) for f in map(self.process.absolute, expanded) if f)

    def _rpath(self, binary: Binary) -> tuple[Place, ...]:
        return self._expand(binary.rpath, binary, f"the RPATH of {basename(binary.path)}")

    def places(self, load: Load, parent: Node | None) -> Sequence[Place]:
        asker = parent or load.origin
        if asker and asker.match.binary:
            binary = asker.match.binary
            inherited = asker.inherited or self._rpath(binary)
        else:
            paths = load.request.call.callers or (self.process.ctypes_module,)
            callers = [binaries.read(path, "linux") or self._program for path in paths]
            binary, inherited = callers[0], sum(map(self._rpath, callers), ())
        key = (binary, inherited)
        if key not in self._places:
            places: list[Place] = []
            if binary.runpath is None:
                places += inherited + self._rpath(self._program)
            places += self._startup_places
            rule = f"the RUNPATH of {basename(binary.path)}"
            places += self._expand(binary.runpath or (), binary, rule)
            defaults = () if binary.no_default_folders else self.process.default_folders
            places += [_CACHE, *(Place(folder, _DEFAULT) for folder in defaults)]
            self.disk.prefetch(place.folder for place in places)
            self._places[key] = tuple(dict.fromkeys(places))
        return self._places[key]

    @cached_property
    def _startup_places(self) -> Sequence[Place]:
        entries = re.split("[:;]", self.process.startup_path) if self.process.startup_path else []
        return self._expand(entries, self._program, "LD_LIBRARY_PATH")

    def search(self, node: Node) -> Match:
        return self.first(self._candidates(node))

    def _candidates(self, node: Node) -> Iterator[tuple[str, str]]:
        error = node.load.request.error
        reported_absent = error.outcome == "not-found" and error.culprit == node.name
        for place in node.places:
            if place == _CACHE:
                skip = () if node.places[-1] != _CACHE else self.process.default_folders
                for path in self.process.cache.get(node.name, ()):
                    if os.path.dirname(path) not in skip:
                        yield path, place.rule
                continue
            for subfolder in (*self.process.subfolders, ""):
                found = self.disk.find(place.folder, *filter(None, subfolder.split("/")), node.name)
                if found and not (reported_absent and self._is_new(found)):
                    yield found, place.rule

    def _is_new(self, path: str) -> bool:
        """glibc never looks again in a folder that it once found absent."""
        match = self.inspect(path, "")
        return match.usable and 0 < self.process.started < os.stat(match.folder).st_ctime

    def link(self, node: Node, binary: Binary) -> None:
        inherited = self._rpath(binary) + (node.parent.inherited if node.parent else ())
        node.inherited = tuple(dict.fromkeys(inherited))
        for name in binary.needs:
            self.bind(name, node, node.load)
        for name, version in binary.needed_versions:
            provider = node.load.by_name.get(name)
            defined = provider and provider.match.binary and provider.match.binary.defined_versions
            if provider and defined and version not in defined:  # none at all is only a warning
                provider.lacks.setdefault(node, []).append(version)

    def finish(self, load: Load) -> None:
        if not all(node.match.usable for node in load.nodes):
            return
        scope = self._scope(load)
        fresh = {node.match.binary: node for node in load.nodes if node.fresh and node.match.binary}
        if not any(binary.builtin for binary in scope):  # a deleted file hides its symbols
            everywhere = tuple(dict.fromkeys((*scope, *self._shared)))
            for binary, references in elf.unresolved(tuple(fresh), everywhere).items():
                for reference in references:
                    if not self.process.is_global(reference.name, reference.version):
                        self._blame(fresh[binary], reference)
        if load.request.call.shares_symbols:
            self._shared.update(dict.fromkeys(scope))

    def _scope(self, load: Load) -> list[Binary]:
        """The load's libraries, and those that its already loaded ones brought with them."""
        scope = [node.match.binary for node in load.nodes if node.match.binary]
        seen = set(scope)
        for binary in scope:
            for name in binary.needs:
                needed = self.resident.get(name, Match()).binary
                if needed and needed not in seen:
                    seen.add(needed)
                    scope.append(needed)
        return scope

    def _blame(self, node: Node, reference: elf.Reference) -> None:
        name = reference.name.decode("utf-8", "replace")
        provider = node.load.by_name.get(reference.library)
        if provider is None:
            node.undefined.append(name)
        elif reference.version not in provider.lacks.get(node, ()):
            provider.lacks.setdefault(node, []).append(name)
