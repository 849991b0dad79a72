"""Why a file that the search does find is the wrong one."""

from __future__ import annotations

import re
from typing import Iterator, Literal, NamedTuple

from ..binaries import Binary
from ..disk import basename, numbers
from ..knowledge import nvidia
from ..loaders.walk import Match, Node
from ..machine import Machine, driver
from ..model import Place
from ..words import dotted, listed, shortened
from .chain import Chain

# Visual C++ 14.40 changed std::mutex, so that code built with it crashes on an older runtime.
_NEW_MUTEX = (14, 40)


class Flaw(NamedTuple):
    kind: Literal["symbols", "old", "risky", "stub", "mixed"]
    text: str  # ends the sentence "This copy ..."
    symbols: tuple[str, ...] = ()
    minimum: tuple[int, ...] = ()

    @property
    def blocks(self) -> bool:
        return self.kind not in ("risky", "mixed")


def find(machine: Machine, chain: Chain) -> dict[str, Flaw]:
    """By the path of the flawed file."""
    flaws: dict[str, Flaw] = {}
    for node in chain.nodes:
        for path, flaw in (*_symbols(machine, node), *_age(machine, node)):
            flaws.setdefault(path, flaw)
        if not machine.windows and node.match.binary and driver.is_stub(node.match.path):
            text = "is only a stub, made for linking against; it cannot run anything"
            flaws[node.match.path] = Flaw("stub", text)
    homes: dict[object, Match] = {}
    for node in chain.nodes:
        family = nvidia.family_of(node.name)
        if family and node.match.binary and node.match.usable:
            home = homes.setdefault(family, node.match)
            known = all(machine.version_of(match.binary) for match in (home, node.match))
            has_own = machine.disk.find(home.folder, node.name)
            if known and has_own and not same_install(machine, home, node.match):
                text = f"is from another install of {family[0]} than {home.path}"
                flaws.setdefault(node.match.path, Flaw("mixed", text))
    return flaws


def same_install(machine: Machine, first: Match, second: Match) -> bool:
    versions = {numbers(machine.version_of(match.binary))[:3] for match in (first, second)}
    same_version = len(versions) == 1 and len(versions.pop()) == 3
    return same_version or machine.disk.same(first.folder, second.folder)


def _lacks(symbols: list[str], asker: Node) -> Flaw:
    names = listed((shortened(symbol, 60) for symbol in symbols), 3)
    return Flaw("symbols", f"lacks {names}, which {asker.name} needs", tuple(symbols))


def _symbols(machine: Machine, node: Node) -> Iterator[tuple[str, Flaw]]:
    for asker, symbols in node.lacks.items():
        yield node.match.path, _lacks(symbols, asker)
    if node.undefined:
        # The file does not say which library should have them. Blame the one of NVIDIA's that
        # they are named after, or one of which another copy has them.
        from ..binaries import elf

        wanted = {elf.Reference(name.encode()) for name in node.undefined}
        by_stem: dict[str, list[str]] = {}
        for name in node.undefined:
            if provider := nvidia.provider_of(name):
                by_stem.setdefault(provider.stem, []).append(name)
        for suspect in node.closure()[:-1]:
            if (known := nvidia.identify(suspect.name)) and known.stem in by_stem:
                yield suspect.match.path, _lacks(by_stem[known.stem], node)
                continue
            machine.copies.look_in(
                [*suspect.places, Place(node.match.folder, f"beside {node.name}")]
            )
            for copy, _ in machine.copies.all_of(suspect.name):
                other = not copy.defect and not machine.disk.same(copy.path, suspect.match.path)
                if (
                    other
                    and copy.machine == machine.process.machine
                    and (has := elf.defined(copy, wanted))
                ):
                    yield suspect.match.path, _lacks(sorted(r.name.decode() for r in has), node)
                    break


def _age(machine: Machine, node: Node) -> Iterator[tuple[str, Flaw]]:
    request, binary = node.load.request, node.match.binary
    if not binary:
        return
    if request.minimum and not node.parent:
        version, minimum = numbers(machine.version_of(binary)), numbers(request.minimum)[:2]
        if len(version) > 1 and version < minimum:
            text = f"is older than the version {request.minimum} that the package was built for"
            yield binary.path, Flaw("old", text, minimum=minimum)
    for runtime in node.needs if binary.toolset[:1] == (14,) else ():
        version = numbers(machine.version_of(runtime.match.binary))[:2]
        if runtime.name.lower() != "msvcp140.dll" or not (14,) <= version < binary.toolset:
            continue
        minimum = (14, binary.toolset[1] // 10 * 10)
        text = f"is older than the Visual C++ {dotted(binary.toolset)} that built {node.name}"
        if request.outcome == "init" and version < minimum:
            yield runtime.match.path, Flaw("old", text, minimum=minimum)
        elif version < _NEW_MUTEX <= binary.toolset and _locks_mutexes(binary):
            yield runtime.match.path, Flaw("risky", text, minimum=_NEW_MUTEX)


def _locks_mutexes(binary: Binary) -> bool:
    from ..binaries import pe

    return any(b"_Mtx_lock" in symbols for symbols in (pe.imported_symbols(binary) or {}).values())


def is_lone(machine: Machine, home: Match) -> bool:
    """Some packages ship cuDNN's front library alone, to be used with parts from elsewhere."""
    family = nvidia.family_of(basename(home.path))
    members = [n for n in machine.disk.listing(home.folder) if nvidia.family_of(n) == family]
    package = machine.packages.package_of(home.path)
    return len(members) == 1 and bool(package) and not re.match("nvidia|torch$", package)
