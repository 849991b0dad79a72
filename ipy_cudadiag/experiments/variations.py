"""The single changes to a process's surroundings that are worth a try."""

from __future__ import annotations

import os
import re
import shlex
from typing import Iterator, NamedTuple

from ..machine import Machine
from ..machine.packages import NATIVE
from ..model import Code, Diagnosis, Fix
from .trial import Start

_ABOUT_CUDA = re.compile(r"CUDA|CUDNN|CUBLAS|NCCL|NVIDIA_|^NV[A-Z]*_")
_MOST_FOLDERS = 12


class Variation(NamedTuple):
    words: str  # ends the sentence "It works ..."
    code: Code
    start: Start
    cure: Fix
    first: str = ""  # code to run before the statement


def of(machine: Machine, start: Start, known: Diagnosis) -> Iterator[Variation]:
    """`known` is what the rules make of the failure."""
    yield from of_pythons_search(machine, start)
    if start.environ.get("LD_PRELOAD") and not machine.windows:
        yield _without(machine, start, "LD_PRELOAD", "bad-variable")
    yield from _of_the_loaders_search(machine, start, {row.name for row in known.libraries})
    names = sorted(
        name for name in start.environ if _ABOUT_CUDA.search(name) and name.isidentifier()
    )
    allotted = "CUDA_VISIBLE_DEVICES" if machine.gpus_are_allotted else ""
    yield from (
        _without(machine, start, name, "bad-variable")
        for name in names
        if "CUDADIAG" not in name and name != allotted
    )
    for fix in known.live_fixes:
        yield Variation(
            f"with this fix: {fix.summary}", known.findings[0].code, start, fix, fix.code
        )


def of_pythons_search(machine: Machine, start: Start) -> Iterator[Variation]:
    process, disk = machine.process, machine.disk

    def lacking(folders: list[str]) -> list[str]:
        return [own for own in start.path if own not in folders]

    if own := [
        f
        for f in start.path
        if process.user_base
        and disk.inside(f, process.user_base)
        and not disk.inside(f, process.prefix)
    ]:
        changed = start._replace(
            path=lacking(own), environ={**start.environ, "PYTHONNOUSERSITE": "1"}
        )
        cure = _setting(machine, "PYTHONNOUSERSITE", "1")
        yield Variation(f"without your own packages in {own[0]}", "shadowed", changed, cure)
    named = process.folders("PYTHONPATH")
    if own := [f for f in start.path if any(disk.same(f, other) for other in named)]:
        variation = _without(machine, start, "PYTHONPATH", "shadowed")
        yield variation._replace(start=variation.start._replace(path=lacking(own)))
    if own := [f for f in start.path if not f or disk.same(f, process.cwd)]:
        cure = Fix("A file there hides a package. Rename it, or work in another folder.")
        yield Variation(
            f"without the current folder, {process.cwd}",
            "shadowed",
            start._replace(path=lacking(own)),
            cure,
        )


def _of_the_loaders_search(machine: Machine, start: Start, chain: set[str]) -> Iterator[Variation]:
    """Folders that hold a library of the chain come first. The chain may not be known."""
    name = "PATH" if machine.windows else "LD_LIBRARY_PATH"
    entries = start.environ.get(name, "").split(os.pathsep)
    system = start.environ.get("SYSTEMROOT", "")
    files = {
        e: machine.disk.listing(e)
        for e in entries
        if e and not (system and machine.disk.inside(e, system))
    }
    holding = [entry for entry, names in files.items() if any(map(NATIVE.search, names))]
    for entry in sorted(holding, key=lambda entry: chain.isdisjoint(files[entry]))[:_MOST_FOLDERS]:
        rest = os.pathsep.join(other for other in entries if other != entry)
        changed = start._replace(environ={**start.environ, name: rest})
        in_words = Fix("Take that folder off PATH, then start Python or Jupyter again.")
        cure = in_words if machine.windows else _setting(machine, name, rest)
        yield Variation(f"without {entry} on {name}", "shadowed", changed, cure)


def _without(machine: Machine, start: Start, name: str, code: Code) -> Variation:
    environ = {key: value for key, value in start.environ.items() if key != name}
    return Variation(
        f"without {name}", code, start._replace(environ=environ), _setting(machine, name, "")
    )


def _setting(machine: Machine, name: str, value: str) -> Fix:
    if machine.windows:
        words = "Run this in cmd, and start Python or Jupyter from there"
        return Fix(words, f'set "{name}={value}"')
    line = f"export {name}={shlex.quote(value)}" if value else f"unset {name}"
    return Fix("Run this in the terminal before you start Python or Jupyter", line)
