"""Turns a repair into steps, and offers them only if the walk shows that they work."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Iterable, Iterator, NamedTuple, Sequence

from ..advice import code
from ..disk import numbers
from ..knowledge import nvidia
from ..loaders import loader_for
from ..loaders.process import WindowsProcess
from ..loaders.walk import Load, Node
from ..model import RESTRICTED, STANDARD, Fix, LoadRequest, Step
from ..words import listed
from . import flaws
from .chain import Chain
from .repair import Repair


class Retry(NamedTuple):
    """What stands between a fix and a second try."""

    purge: tuple[str, ...] = ()  # packages whose import failed
    restart: str = ""  # why a second try in this process will not do


NO_RETRY = Retry()


def follows_path(repair: Repair, load: Load) -> bool:
    if not isinstance(repair.process, WindowsProcess):
        return False
    from ..loaders import windows

    return windows.follows_path(repair.process, load.request)


def blockers(repair: Repair, load: Load) -> list[Node]:
    """What would still fail a load after the fix. A missing driver is a matter of its own."""
    return [
        node
        for node in load.nodes
        if not repair.is_cured(node) or (node.original and node.original.loaded)
        if not nvidia.is_driver(node.name)
        if not node.sound or repair.flaws.get(node.actual.path, flaws.Flaw("old", "")).blocks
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
    for key, name in listing.items():
        if key in planned or not machine.is_native(name):
            continue
        old = before.peek(LoadRequest(name, flags))
        if old.binary and old.usable:
            path = os.path.join(folder, name)
            new = (
                after.peek(LoadRequest(name, flags)) if machine.windows else after.inspect(path, "")
            )
            if new.binary and not machine.disk.same(old.path, new.path):
                was, now = (numbers(machine.version_of(match.binary)) for match in (old, new))
                if new.defect or not was or now < was:
                    return True
    return False


def _works(repair: Repair, steps: Sequence[Step]) -> bool:
    machine = repair.machine
    requests = [request._replace(culprit="") for request in repair.requests]
    chain = Chain(machine, repair.process, requests, steps)
    bound = {machine.disk.key(n.name): n.match.path for n in chain.nodes[::-1] if n.match.usable}
    allowed = {
        machine.disk.key(node.name) for node in repair.chain.nodes if not repair.is_cured(node)
    }
    preloaded = {step.value for step in steps if step.action == "preload"}
    for node in repair.replaced:
        key = machine.disk.key(node.name)
        if (preloaded and node.match.path not in preloaded) or node.actual.loaded:
            allowed.add(key)  # it cannot be loaded yet
        elif not machine.disk.same(bound.get(key, node.match.path), node.match.path):
            return False
    flawed = flaws.find(machine, chain)
    return chain.applied and all(
        machine.disk.key(node.name) in allowed or node.load.request.severity == "note"
        for node in chain.nodes
        if not node.sound or node.match.path in flawed
    )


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


def fix_for(repair: Repair, steps: Sequence[Step], retry: Retry) -> Fix:
    machine = repair.machine
    folders = {step.value for step in steps if step.action in ("add-folder", "prepend-path")}
    if folders:
        what = "the folder" if len(folders) == 1 else f"the {len(folders)} folders"
        only_path = all(step.action == "prepend-path" for step in steps)
        summary = f"Add {what} to this kernel's {'PATH' if only_path else 'search for DLLs'}"
    elif len(steps) == 1:
        summary = "Load the library first, by its full path"
    else:
        summary = f"Load the {len(steps)} libraries first, by their full paths"
    files = [node.match.path for node in repair.replaced]
    files += [step.value for step in steps if step.value not in folders]
    roots = [load.root.match.path for load in repair.chain.loads if not load.origin]
    served = [owner.name for path in filter(None, roots) for owner in machine.packages.owners(path)]
    for package in retry.purge[:1]:
        folder = machine.packages.locate(package.partition(".")[0])
        served += (
            [provider.name for provider in machine.packages.providers(folder)] if folder else []
        )
    return Fix(
        summary,
        code.for_steps(steps),
        live=True,
        _steps=tuple(steps),
        _restart=bool(retry.restart),
        _purge=retry.purge,
        _files=tuple(dict.fromkeys(files)),
        _packages=tuple(dict.fromkeys([*served, "torch"])),  # a new torch may bring its own copies
    )


def row_steps(repair: Repair, node: Node, steps: Sequence[Step]) -> list[Step]:
    """The part of a verified fix that concerns one library."""
    if node.original is None:
        return []
    own = [step for step in steps if step.value in (node.match.folder, node.match.path)]
    if not own or own[0].action != "preload":
        return own
    needed = {below.match.path for below in node.closure()}
    return [step for step in steps if step.value in needed]


def alternative(repair: Repair, fix: Fix, first: Repair) -> Fix:
    taken = {node.match.folder for node in first.replaced}
    folders = [node.match.folder for node in repair.replaced if node.match.folder not in taken]
    return replace(fix, summary=f"Or use the install in {listed(folders, 2)}") if folders else fix
