"""What importing a package would load, and what it would do first to find its libraries.

A known framework says so in the catalogue. For any other, the source is read, never run.
"""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import cached_property
from typing import Iterator, Sequence

from .. import binaries, limits
from ..disk import basename, per_file_state, read_text
from ..knowledge import nvidia
from ..knowledge.frameworks import BY_MODULE, Framework
from ..loaders.process import Process
from ..model import ALTERED, LoadRequest, Place, Step
from . import Machine

_SOURCE_FILES = 500
# Deeper imports are usually inside functions, or optional.
_IMPORT = re.compile(
    r"^ {0,4}(?:from +(\.*)([\w.]*) +import +(\([^)]*|[^\n#]*)|import +([^\n#]*))", re.MULTILINE
)
_LOADS = re.compile(r"CDLL|WinDLL|LoadLibrary|dlopen|load_library|load_nvidia_dynamic_lib")
_CUES = (
    *_LOADS.pattern.split("|"),
    "add_dll_directory",
    "PATH",
    ".dll",
    ".so'",
    '.so"',
    ".so.",
    " torch",
)
_EDITS_PATH = re.compile(r"""environ\[['"]PATH['"]\] *\+?=""")


class Package:
    """An installed package, given as the dotted name of it or of a module in it."""

    def __init__(self, machine: Machine, name: str) -> None:
        self.machine, self.name = machine, name
        self.top = name.partition(".")[0]
        self.location = machine.packages.locate(self.top) or ""
        self.folder = self.location if machine.disk.is_folder(self.location) else ""
        self.framework = BY_MODULE.get(self.top, Framework(self.top))
        self._reached: dict[str, None] = {}
        self._source = "" if self.framework.entries else self._read_source()

    def _read_source(self) -> str:
        """The files that the import runs, as far as plain import statements tell."""
        parts = self.name.split(".")
        pending = [parts[: index + 1] for index in range(len(parts))]
        site = os.path.dirname(self.location)
        texts: list[str] = []
        seen = set(map(tuple, pending))
        for module in pending:
            path = self.machine.packages.find_module(site, module)
            if path and self.machine.packages.is_extension(path):
                self._reached[path] = None
            elif path and len(texts) < _SOURCE_FILES:
                package = module if basename(path) == "__init__.py" else module[:-1]
                text, imports = _scan(path, tuple(package))
                texts.append(text)
                for imported in imports:
                    if imported[:1] == [self.top] and tuple(imported) not in seen:
                        seen.add(tuple(imported))
                        pending.append(imported)
        return "\n".join(filter(None, texts))

    @cached_property
    def natives(self) -> list[str]:
        machine = self.machine
        if not self.folder:
            return [self.location] if machine.is_native(self.location) else []
        paths = [
            p
            for d in machine.packages.providers(self.folder)
            for p in machine.packages.record(d).natives
        ]
        paths = [path for path in paths if machine.disk.inside(path, self.folder)]
        if not paths:
            paths = list(machine.packages.natives_under(self.folder, 8, [limits.CRAWLED_FOLDERS]))
        return [path for path in paths if machine.is_native(path) and os.path.lexists(path)]

    def _named_libraries(self, natives: Sequence[str]) -> list[str]:
        """Those that the source loads by hand, in its order."""
        positions = {}
        for path in natives if _LOADS.search(self._source) else ():
            stem = re.sub(r"^lib|\..*", "", basename(path))
            pattern = rf"""['"/\\](?:lib)?{re.escape(stem)}(?:['"{{%]|\.(?:dll|so|%|\{{|['"]))"""
            if not self._is_module(path) and (match := re.search(pattern, self._source)):
                positions[path] = match.start()
        return sorted(positions, key=positions.__getitem__)

    def _is_module(self, path: str) -> bool:
        name = basename(path)
        plain_library = name.startswith("lib") and name.count(".") == 1 and name.endswith(".so")
        return self.machine.packages.is_extension(path) and not plain_library

    def requests(self) -> list[LoadRequest]:
        by_path = self._from_table() if self.framework.entries else self._from_source()
        named = [r._replace(package=self.top, optional=r.severity != "error") for r in by_path]
        return [*named, *self.by_name()]

    def _from_table(self) -> list[LoadRequest]:
        requests = [
            LoadRequest(
                path,
                entry.flags,
                severity=entry.severity,
                later=entry.later,
                shares_symbols=entry.shares_symbols,
                retries_with_path=self.top == "torch",
            )
            for path, entry in self.machine.entries(self.framework, self.folder)
        ]
        target = self.machine.packages.locate(self.name) or ""
        return requests + [LoadRequest(target)] * self.machine.packages.is_extension(target)

    def _from_source(self) -> list[LoadRequest]:
        machine = self.machine
        natives = self.natives
        target = machine.packages.locate(self.name) or self.location
        within = [path for path in natives if path == target or machine.disk.inside(path, target)]
        named = self._named_libraries(natives)
        modules = list(filter(self._is_module, within))
        # The package may never load the others, or may cope if they fail.
        needed = list(self._reached) or modules or named or within
        if self.framework.uses_torch:  # its operators, which it loads by a computed path
            needed += [path for path in modules if basename(path).startswith("_C")]
        flags = 0 if re.search(r"winmode['\"\]]* *[=:] *0\b", self._source) else None
        shares = "RTLD_GLOBAL" in self._source
        return [
            LoadRequest(
                path,
                flags if path in named else None,
                severity="error" if path in needed else "warning",
                shares_symbols=shares and path in named,
            )
            for path in dict.fromkeys([*named, *needed, *modules])
        ]

    def by_name(self) -> Iterator[LoadRequest]:
        """What a framework asks for when it first uses the GPU."""
        build = self.machine.build(self.top)
        if not build or not build.cuda:
            return
        windows = self.machine.windows
        callers = tuple(self.machine.installs.glob(self.folder, self.framework.caller)[:1])
        for stem in self.framework.by_name:
            name = nvidia.name_for(stem, build.cuda, windows)
            if stem == "cudnn" and build.cudnn:
                name = nvidia.file_name(stem, build.cudnn.partition(".")[0], windows)
            if name:
                yield LoadRequest(name, ALTERED, callers, later=True, package=self.top)

    def shared_first(self, process: Process) -> Process:
        """With the libraries loaded whose symbols the package's other libraries rely on."""
        entries = [] if self.machine.windows else self.machine.entries(self.framework, self.folder)
        steps = tuple(Step("share", path) for path, entry in entries if entry.shares_symbols)
        return replace(process, assumed_steps=process.assumed_steps + steps)

    def prepare(self, process: Process, requests: Sequence[LoadRequest]) -> Process:
        """`process` as it will be when the package makes `requests`."""
        machine, framework = self.machine, self.framework
        if self.top != "torch" and self._needs_torch(requests) and machine.packages.locate("torch"):
            process = Package(machine, "torch").prepare(process, [])
        rule = f"{self.top}'s own loading code"
        first = [f for part in framework.bundled for f in machine.disk.glob(self.folder, part)]
        last = list(self._fallbacks(process))
        steps = []
        own = [os.path.dirname(path) for path in self.natives] if self._source else []
        folders = list(self._mentioned_folders(process, own))
        if machine.windows and "add_dll_directory" in self._source:
            steps += [Step("add-folder", folder) for folder in folders]
        if machine.windows and _EDITS_PATH.search(self._source):
            steps += [Step("prepend-path", folder) for folder in folders]
        if _LOADS.search(self._source):
            wanted = {request.name for request in requests if request.severity == "error"}
            shares = "RTLD_GLOBAL" in self._source and not machine.windows
            others = [path for path in self._named_libraries(self.natives) if path not in wanted]
            steps += [Step("share" if shares else "preload", path) for path in others]
            if re.search(r"glob|listdir|iterdir|scandir|pathfinder", self._source):
                last += folders
        process = replace(
            process,
            assumed_steps=process.assumed_steps + tuple(steps),
            assumed_first=process.assumed_first + tuple(Place(folder, rule) for folder in first),
            assumed_last=process.assumed_last + tuple(Place(folder, rule) for folder in last),
        )
        return process if any(r.shares_symbols for r in requests) else self.shared_first(process)

    def _fallbacks(self, process: Process) -> Iterator[str]:
        """Folders that the package is known to use, besides the system's search."""
        machine, installs = self.machine, self.machine.installs
        providers = machine.packages.providers(self.location)
        pathfinder = any(p.requirement("cuda[-_]pathfinder") is not None for p in providers)
        if pathfinder or (process.system in self.framework.wheels and self._knows_wheels()):
            yield from (place.folder for place in installs.wheel_folders())
        for root in process.folders("CUDA_PATH"):
            yield from installs.glob(root, " ".join(self.framework.toolkit))
        if machine.windows:
            if self.top == "torch":
                yield from (os.path.join(place.folder, "bin") for place in installs.prefixes())
            for name in (self.top, *(p.name.replace("-", "_") for p in providers)):  # delvewheel's
                yield from machine.disk.glob(os.path.dirname(self.location), f"{name}.libs")

    def _knows_wheels(self) -> bool:
        """A framework's older releases do not look in NVIDIA's pip folders."""
        start = os.path.join(self.folder, "__init__.py")
        return bool(self.framework.plug_ins) or "nvidia" in read_text(start)

    def _needs_torch(self, requests: Sequence[LoadRequest]) -> bool:
        if self.framework.uses_torch or re.search(r"^(import|from) torch\b", self._source, re.M):
            return True
        files = (binaries.read(r.name, self.machine.process.system) for r in requests)
        return any(nvidia.is_torch(name) for file in files if file for name in file.needs)

    def _mentioned_folders(self, process: Process, own: Sequence[str]) -> Iterator[str]:
        source, installs = self._source, self.machine.installs
        if not re.search(f"add_dll_directory|{_EDITS_PATH.pattern}|{_LOADS.pattern}", source):
            return
        for folder in dict.fromkeys(own):
            name = re.escape(basename(folder))
            if folder == self.folder or re.search(rf"""['"/\\]{name}['"/\\]""", source):
                yield folder
        if re.search(r"""['"]nvidia['"./\\]|import nvidia|from nvidia|pathfinder""", source):
            yield from (place.folder for place in installs.wheel_folders())
        for variable in ("CUDA_PATH", "CUDA_HOME", "CUDNN_PATH"):
            for root in (
                process.folders(variable) if re.search(rf"""['"]{variable}['"]""", source) else ()
            ):
                yield from installs.glob(root, "bin bin/x64" if "x64" in source else "bin")
        for written in re.findall(r"""['"]([A-Za-z]:[\\/][^'"\n]{2,200})['"]""", source)[:20]:
            if self.machine.disk.is_folder(os.path.normpath(written)):
                yield os.path.normpath(written)


@per_file_state
def _scan(path: str, package: tuple[str, ...]) -> tuple[str, list[list[str]]]:
    """A file's text, if it may have to do with loading libraries; and its imports."""
    text = read_text(path)
    return text if any(cue in text for cue in _CUES) else "", list(_imports(text, list(package)))


def _imports(source: str, package: list[str]) -> Iterator[list[str]]:
    for dots, base, members, plain in _IMPORT.findall(source):
        start = package[: len(package) - len(dots) + 1] if dots else []
        start = start + [part for part in base.split(".") if part]
        for member in re.findall(r"(?:^|[,(])\s*([\w.]+|\*)", re.sub("#.*", "", members or plain)):
            module = start + member.split(".")
            yield from (module[: index + 1] for index in range(len(module)))
