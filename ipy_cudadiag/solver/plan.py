"""Turns a repair into steps, and offers them only if the walk shows that they work."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Iterable, Iterator, Sequence

from .. import binaries
from ..disk import basename, numbers
from ..knowledge import nvidia
from ..loaders import loader_for
from ..loaders.process import LinuxProcess, WindowsProcess
from ..loaders.request import RESTRICTED, STANDARD, LoadCall
from ..loaders.walk import Load, Match, Node
from ..machine import Machine
from ..model import Step
from . import flaws
from .chain import Chain
from .repair import Repair


def follows_path(repair: Repair, load: Load) -> bool:
    if not isinstance(repair.process, WindowsProcess):
        return False
    from ..loaders import windows

    return windows.follows_path(repair.process, load.request.call)


def blockers(repair: Repair, load: Load) -> list[Node]:
    """What would still fail a load after the fix. A missing driver is a matter of its own."""
    return [
        node
        for node in load.nodes
        if not repair.is_cured(node) or (node.original and node.original.loaded)
        if not nvidia.is_driver(node.name)
        if not node.sound or not (flaw := repair.flaws.get(node.actual.path)) or flaw.blocks
    ]


def _folders(repair: Repair, nodes: Iterable[Node]) -> list[Step]:
    by_folder: dict[str, dict[Step, None]] = {}
    for node in nodes:
        folder = node.match.folder
        step = Step("prepend-path" if follows_path(repair, node.load) else "add-folder", folder)
        by_folder.setdefault(folder, {})[step] = None
    return [step for steps in by_folder.values() for step in sorted(steps)]


def preloads(repair: Repair, nodes: Sequence[Node], everything: bool = False) -> list[Step]:
    """Dependencies first. `everything` adds those that only their usual parent could find."""
    steps: dict[Step, None] = {}
    for load in dict.fromkeys(node.load for node in nodes):
        order = load.root.closure()
        broken = {node for node in order if not node.sound}
        wanted = set(nodes)
        for node in reversed(order if everything else []):
            wanted.update(child for child in node.needs if node in wanted and child.fresh)
        for node in order:
            if broken.intersection(node.needs):
                broken.add(node)
            if node in wanted and node not in broken:
                steps[Step("preload", node.match.path)] = None
    return list(steps)


def does_harm(repair: Repair, folder: str, flags: int) -> bool:
    """Whether putting `folder` first would change, for the worse, what other names find."""
    machine = repair.machine
    listing = machine.disk.listing(folder)
    if flags == STANDARD and "python.exe" in listing:
        return True
    planned = {machine.disk.key(node.name) for node in repair.replaced}
    before, after = (loader_for(repair.process, machine.disk) for _ in range(2))
    if machine.windows:
        after.apply(Step("prepend-path" if flags == STANDARD else "add-folder", folder))
    for name in (n for key, n in listing.items() if key not in planned and machine.is_native(n)):
        old = before.peek(LoadCall(name, flags))
        if old.binary and old.usable:
            if machine.windows:
                new = after.peek(LoadCall(name, flags))
            else:
                new = after.inspect(os.path.join(folder, name), "")
            if _is_worse(machine, new, old):
                return True
    return False


def _is_worse(machine: Machine, new: Match, old: Match) -> bool:
    if not new.binary or machine.disk.same(old.path, new.path):
        return False
    was, now = (numbers(machine.version_of(match.binary)) for match in (old, new))
    return bool(new.defect) or not was or now < was


def _works(repair: Repair, steps: Sequence[Step]) -> bool:
    """Whether, after these steps, the loads take the chosen copies and have no new fault."""
    machine, key = repair.machine, repair.machine.disk.key
    requests = [request.without_culprit() for request in repair.requests]
    chain = Chain(machine, repair.process, requests, steps)
    bound = {key(node.name): node.match.path for node in chain.nodes[::-1] if node.match.usable}
    waiting = _cannot_load_yet(repair, steps)
    for node in set(repair.replaced) - waiting:
        if not machine.disk.same(bound.get(key(node.name), node.match.path), node.match.path):
            return False
    excused = {key(n.name) for n in repair.chain.nodes if n in waiting or not repair.is_cured(n)}
    return chain.applied and excused.issuperset(_faulty_names(machine, chain))


def _cannot_load_yet(repair: Repair, steps: Sequence[Step]) -> set[Node]:
    preloaded = {step.value for step in steps if step.action == "preload"}
    return {
        node
        for node in repair.replaced
        if (preloaded and node.match.path not in preloaded) or node.actual.loaded
    }


def _faulty_names(machine: Machine, chain: Chain) -> Iterator[str]:
    flawed = flaws.find(machine, chain)
    for node in chain.nodes:
        if node.policy.severity != "note" and (not node.sound or node.match.path in flawed):
            yield machine.disk.key(node.name)


def steps_for(repair: Repair) -> list[Step]:
    """The gentlest steps that make the loads take the chosen copies; none if nothing does."""
    nodes = [node for node in repair.replaced if not node.actual.loaded]

    def candidates() -> Iterator[list[Step]]:
        if repair.machine.windows:
            steps = _folders(repair, nodes)
            rules = {"add-folder": RESTRICTED, "prepend-path": STANDARD}
            if not any(does_harm(repair, step.value, rules[step.action]) for step in steps):
                yield steps
        yield preloads(repair, nodes)
        yield preloads(repair, nodes, everything=True)

    return next((steps for steps in candidates() if steps and _works(repair, steps)), [])


def row_steps(repair: Repair, node: Node, steps: Sequence[Step]) -> list[Step]:
    """The part of a verified fix that concerns one library."""
    if node.original is None:
        return []
    own = [step for step in steps if step.value in (node.match.folder, node.match.path)]
    if not own or own[0].action != "preload":
        return own
    needed = {below.match.path for below in node.closure()}
    return [step for step in steps if step.value in needed]


def at_start(repair: Repair, nodes: Sequence[Node]) -> tuple[str, list[str]]:
    """Linux: the variable and its entries that give a new process the copies chosen for `nodes`."""
    process = repair.process
    assert isinstance(process, LinuxProcess)
    folders = list(dict.fromkeys(node.match.folder for node in nodes))
    gone = {node.actual.path for node in nodes}
    restarted = replace(
        process,
        startup_path=":".join(filter(None, [*folders, process.startup_path])),
        loaded=tuple(path for path in process.loaded if path not in gone),
    )
    requests = [request.without_culprit() for request in repair.requests]
    found = {node.match.path for node in Chain(repair.machine, restarted, requests).nodes}
    by_folder = all(node.match.path in found and not node.actual.loaded for node in nodes)
    if by_folder and not any(does_harm(repair, folder, STANDARD) for folder in folders):
        return "LD_LIBRARY_PATH", folders
    return "LD_PRELOAD", [step.value for step in preloads(repair, nodes)]


def loads_without(repair: Repair, loaded: str) -> bool:
    """Whether the loads would succeed unaided in a process that had not loaded that file."""
    process = repair.process
    fresh = replace(process, loaded=tuple(path for path in process.loaded if path != loaded))
    chain = Chain(repair.machine, fresh, repair.requests)
    return all(load.ok for load in chain.loads if not load.origin) and not any(
        flaw.blocks for flaw in flaws.find(repair.machine, chain).values()
    )


def by_sharing(repair: Repair, node: Node) -> list[Step]:
    """Linux: steps that begin by making global a loaded library with the symbols `node` lacks."""
    from ..binaries import elf

    wanted = {elf.Reference(name.encode()) for name in node.undefined}
    in_the_load = {other.name for other in node.load.nodes}
    for path in repair.process.loaded:
        binary = binaries.read(path, "linux")
        if binary and not binary.defect and elf.defined(binary, wanted) == wanted:
            steps = [Step("share", path), *preloads(repair, repair.replaced)]
            chain = Chain(repair.machine, repair.process, repair.requests, steps)
            if basename(path) not in in_the_load and all(load.ok for load in chain.loads):
                return steps
    return []
