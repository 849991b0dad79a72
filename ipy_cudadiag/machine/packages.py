"""The installed Python packages, read from their files. None is imported."""

from __future__ import annotations

import os
import re
from functools import cached_property
from typing import Iterator, NamedTuple

from .. import disk, limits
from ..disk import Disk
from ..knowledge import frameworks
from ..loaders.process import Process
from . import metadata
from .metadata import Metadata, Requirement, normalise

NATIVE = re.compile(r"\.(dll|pyd|so(\.\d[\w.]*)?)$", re.IGNORECASE)
_INFO = re.compile(r"([A-Za-z0-9][\w.]*)-(\d[\w.+!]*)(?:-py[\d.]+)?\.(?:dist|egg)-info")


class Record(NamedTuple):
    tops: frozenset[str] = frozenset()  # the top-level files and folders
    natives: tuple[str, ...] = ()


class Distribution(NamedTuple):
    name: str
    version: str
    site: str
    info: str

    @property
    def pin(self) -> str:
        return f"{self.name}=={self.version.partition('+')[0]}"

    @property
    def installer(self) -> str:
        return disk.read_text(os.path.join(self.info, "INSTALLER")).strip()

    @property
    def title(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def metadata(self) -> Metadata:
        return metadata.read(os.path.join(self.info, "METADATA"))


@disk.per_file_state
def _read_record(path: str, site: str) -> Record:
    lines = disk.read_text(path, 64 << 20).replace("\\", "/").splitlines()
    likely = [line for line in lines if ".so" in line or ".dll" in line or ".pyd" in line]
    files = [line.rsplit(",", 2)[0].strip('"') for line in likely]
    return Record(
        frozenset(top.partition(",")[0] for top in {line.partition("/")[0] for line in lines}),
        tuple(os.path.normpath(os.path.join(site, file)) for file in files if NATIVE.search(file)),
    )


class Packages:
    def __init__(self, process: Process, folders: Disk) -> None:
        self._process = process
        self._disk = folders
        self._sites: dict[str, list[Distribution]] = {}
        self._records: dict[Distribution, Record] = {}
        self._natives: dict[str, list[str]] = {}
        self._claims: dict[str, dict[str, list[Distribution]]] = {}

    def in_site(self, site: str) -> list[Distribution]:
        if site not in self._sites:
            self._sites[site] = [
                Distribution(normalise(match[1]), match[2], site, os.path.join(site, match[0]))
                for match in map(_INFO.fullmatch, sorted(self._disk.listing(site).values()))
                if match
            ]
        return self._sites[site]

    @cached_property
    def distributions(self) -> list[Distribution]:
        self._disk.prefetch(self._process.sys_path)
        return [found for site in self._process.sys_path for found in self.in_site(site)]

    def get(self, name: str) -> Distribution | None:
        name = normalise(name)
        return next((found for found in self.distributions if found.name == name), None)

    def record(self, distribution: Distribution) -> Record:
        if distribution not in self._records:
            self._disk.check_time()
            self._records[distribution] = _read_record(
                os.path.join(distribution.info, "RECORD"), distribution.site
            )
        return self._records[distribution]

    def requires(self, distribution: Distribution, extra: str = "") -> list[Requirement]:
        """What it requires on this system and Python. With `extra`, only what that adds."""
        plain = {**self._process.markers, "extra": ""}
        return [
            needed
            for needed in distribution.metadata.requires
            if needed.applies({**plain, "extra": extra}) and not (extra and needed.applies(plain))
        ]

    def with_requirements(self, package: str) -> list[Distribution]:
        """The distributions of a top-level package, and then all the installed ones they need."""
        found = self.providers(self.locate(package) or "")
        for owner in found:
            required = dict.fromkeys(self.get(needed.name) for needed in self.requires(owner))
            found += [other for other in required if other and other not in found]
        return found

    def requirement(self, distribution: Distribution, name: str) -> Requirement | None:
        if not distribution.metadata.may_require(re.escape(name.partition("-")[0])):
            return None
        return next((needed for needed in self.requires(distribution) if needed.name == name), None)

    def natives_of(self, location: str) -> list[str]:
        """The native files that came with a top-level package, also those that lie beside it."""
        if location not in self._natives:
            owners = self.providers(location)
            paths = [path for owner in owners for path in self.record(owner).natives]
            if (
                not paths
                and self._disk.is_folder(location)
                and not any(map(self._is_whole, owners))
            ):
                paths = list(self.natives_under(location, 8, [limits.CRAWLED_FOLDERS]))
            self._natives[location] = list(
                filter(self.is_native, dict.fromkeys([*paths, location]))
            )
        return self._natives[location]

    def _is_whole(self, distribution: Distribution) -> bool:
        """Whether its record lists all its files, as that of a wheel does."""
        return (
            bool(self._disk.find(distribution.info, "WHEEL")) and distribution.installer != "conda"
        )

    def editable_folders(self, distribution: Distribution) -> list[str]:
        """The folders that its .pth files put on sys.path."""
        files = [top for top in self.record(distribution).tops if top.endswith(".pth")]
        texts = (disk.read_text(os.path.join(distribution.site, file)) for file in files)
        lines = [line.strip() for text in texts for line in text.splitlines()]
        paths = [line for line in lines if line and not line.startswith(("#", "import"))]
        return [os.path.normpath(os.path.join(distribution.site, path)) for path in paths]

    def import_names(self, distribution: Distribution) -> list[str]:
        """Its top-level packages and modules, also for an editable install."""
        files = [
            top for top in self.record(distribution).tops if not top.endswith(("-info", ".pth"))
        ]
        stated = disk.read_text(os.path.join(distribution.info, "top_level.txt")).split()
        for folder in self.editable_folders(distribution) if not stated else ():
            names = self._disk.listing(folder).values()
            files += [
                n for n in names if self.is_native(n) or self._disk.find(folder, n, "__init__.py")
            ]
        tops = {name.partition(".")[0] for name in (*files, *stated)} - {"bin"}
        return sorted(name for name in tops if name.isidentifier() and not name.startswith("__"))

    def site_of(self, path: str) -> str:
        """The folder of packages that holds `path`, or ""."""
        sites = [site for site in self._process.sys_path if self._disk.inside(path, site)]
        wheel = re.match(r"(.+)[\\/]nvidia[\\/]\w+[\\/](bin|lib)[\\/]", path)
        return max([*sites, *wheel.groups()[:1]] if wheel else sites, key=len, default="")

    def claimants(self, path: str) -> list[Distribution]:
        """Every distribution that installed a native file. More than one is a conflict."""
        site = self.site_of(path)
        if site not in self._claims:
            claims = self._claims[site] = {}
            for distribution in self.in_site(site) if site else ():
                for native in self.record(distribution).natives:
                    claims.setdefault(self._disk.key(native), []).append(distribution)
        return self._claims[site].get(self._disk.key(os.path.normpath(path)), [])

    def owners(self, path: str) -> list[Distribution]:
        """The distribution that installed a native file, found without reading every record."""
        top, key = self.package_of(path), self._disk.key(os.path.normpath(path))
        likely = self._namesakes(self.site_of(path), top) if top else []
        owners = [d for d in likely if key in map(self._disk.key, self.record(d).natives)]
        return owners or self.claimants(path)

    def providers(self, folder: str) -> list[Distribution]:
        """The distributions that installed a top-level package."""
        site, name = os.path.split(folder)
        likely = [found for found in self._namesakes(site, name) if name in self.record(found).tops]
        known = [
            found for found in self.in_site(site) if found.name in frameworks.get(name).flavours
        ]
        likely += [found for found in known if found not in likely]
        return likely or [found for found in self.in_site(site) if name in self.record(found).tops]

    def _namesakes(self, site: str, top: str) -> list[Distribution]:
        prefix = normalise(top)
        return [found for found in self.in_site(site) if found.name.startswith(prefix)]

    def package_of(self, path: str) -> str:
        """The top-level import name that `path` belongs to, or ""."""
        site = self.site_of(path)
        if not site:
            return ""
        top, *rest = os.path.normpath(path)[len(site) :].strip(os.sep).split(os.sep)
        installed = self.in_site(site) or site.endswith("-packages")
        if installed or (rest and self._disk.find(site, top, "__init__.py")):
            return top.partition(".")[0]
        return ""

    def hidden_by(self, location: str) -> list[str]:
        """The packages of the same name that come later on sys.path."""
        name = disk.basename(location)
        found = (self._disk.find(site, name, "__init__.py") for site in self._process.sys_path)
        folders = (os.path.dirname(path) for path in found if path)
        return [folder for folder in folders if not self._disk.same(folder, location)]

    def hider_of(self, path: str) -> str:
        """The copy of a file's package that an import takes, if that is not the file's own."""
        top = self.package_of(path)
        used = self.locate(top) if top else None
        hidden = self.hidden_by(used) if used else []
        return used if used and any(self._disk.inside(path, copy) for copy in hidden) else ""

    def locate(self, module: str) -> str | None:
        """The folder or file that importing `module` would use."""
        folders, found = self._process.sys_path, None
        self._disk.prefetch(folders)
        for part in module.split("."):
            choices = [path for folder in folders for path in self._modules(folder, part)]
            real = [
                c for c in choices if "." in disk.basename(c) or self._disk.find(c, "__init__.py")
            ]
            found = next(iter(real or choices), None)
            folders = tuple(real[:1] or choices)  # a namespace package has several
        return found

    def find_module(self, site: str, parts: list[str]) -> str | None:
        """The file of a module under one folder of packages."""
        folder = self._disk.find(site, *parts[:-1])
        found = list(self._modules(folder, parts[-1])) if folder else []
        files = (p if "." in disk.basename(p) else self._disk.find(p, "__init__.py") for p in found)
        return next(filter(None, files), None)

    def _modules(self, folder: str, name: str) -> Iterator[str]:
        for ending in ("", *self._process.extension_suffixes, ".py"):
            path = self._disk.find(folder, name + ending)
            if path and path.endswith(name + ending) and (ending or self._disk.is_folder(path)):
                yield path

    def is_native(self, path: str) -> bool:
        """Whether it is named as this system's libraries are."""
        match = NATIVE.search(path)
        return match is not None and match[1].startswith("so") != (
            self._process.system == "windows"
        )

    def is_extension(self, path: str) -> bool:
        """Whether this Python could import the file."""
        stem, dot, ending = disk.basename(path).partition(".")
        return stem.isidentifier() and dot + ending in self._process.extension_suffixes

    def is_variant(self, path: str) -> bool:
        """Whether it is one of several builds of a module for this Python, as in MPI.mpich.*.so."""
        ending = "".join(disk.basename(path).partition(".")[2].partition(".")[1:])
        return ending.count(".") > 1 and ending in self._process.extension_suffixes

    def natives_under(self, folder: str, depth: int, budget: list[int]) -> Iterator[str]:
        """Crawl a package. `budget` holds the number of folders that may still be listed."""
        level = [folder]
        for _ in range(depth):
            level, parents = [], level[: max(budget[0], 0)]
            budget[0] -= len(parents)
            self._disk.prefetch(parents)
            for parent in parents:
                for name in sorted(self._disk.listing(parent).values()):
                    if NATIVE.search(name):
                        yield os.path.join(parent, name)
                    elif name.endswith(".libs") or ("." not in name and name != "__pycache__"):
                        level.append(os.path.join(parent, name))

    def natives(self) -> Iterator[tuple[str, str]]:
        """Every native file in any package, with the package's name."""
        budget = [limits.CRAWLED_FOLDERS]
        for distribution in self.distributions:
            yield from ((path, distribution.name) for path in self.record(distribution).natives)
        standard_library = os.path.dirname(os.__file__)
        for site in self._process.sys_path:
            recorded = {top for found in self.in_site(site) for top in self.record(found).tops}
            for top in self._disk.listing(site).values() if site != standard_library else ():
                folder = os.path.join(site, top)
                if top in recorded or not top.replace(".libs", "").isidentifier():
                    continue
                if site.endswith("-packages") or os.path.isfile(
                    os.path.join(folder, "__init__.py")
                ):
                    yield from ((path, top) for path in self.natives_under(folder, 4, budget))
