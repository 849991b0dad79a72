"""A set of loads, together with those that their libraries will make later."""

from __future__ import annotations

import heapq
import itertools
import re
from typing import Iterable, Iterator, Sequence

from .. import binaries
from ..disk import basename
from ..knowledge import nvidia
from ..loaders import loader_for
from ..loaders.process import Process
from ..loaders.walk import Chooser, Load, Loader, Node
from ..machine import Machine
from ..model import SEVERITIES, STANDARD, LoadRequest, Severity, Step


def milder(*severities: Severity) -> Severity:
    return max(severities, key=SEVERITIES.index)


def ancestors(node: Node) -> Iterator[Node]:
    above = node.parent or node.load.origin
    while above:
        yield above
        above = above.parent or above.load.origin


class Chain:
    """`steps` are applied first; `applied` says whether they all would succeed."""

    def __init__(
        self,
        machine: Machine,
        process: Process,
        requests: Sequence[LoadRequest],
        steps: Iterable[Step] = (),
        choose: Chooser | None = None,
    ) -> None:
        self.loader: Loader = loader_for(process, machine.disk)
        self.applied = all(map(self.loader.apply, steps))
        for step in process.assumed_steps:
            self.loader.apply(step)
        self.loader.choose = choose
        self.loads: list[Load] = []

        # Grave loads go first, so that a fault is charged to the load that it matters most to.
        order = itertools.count()
        pending: list[tuple[int, int, LoadRequest, Node | None]] = [
            (SEVERITIES.index(request.severity), next(order), request, None) for request in requests
        ]
        heapq.heapify(pending)
        expanded: set[str] = set()
        while pending:
            *_, request, origin = heapq.heappop(pending)
            load = self.loader.load(request, origin)
            self.loads.append(load)
            for node in load.nodes:
                if node.match.binary and node.match.usable and node.match.path not in expanded:
                    expanded.add(node.match.path)
                    for later in (
                        *_loaded_with(machine, self.loader, node),
                        *_later(machine, node),
                    ):
                        rank = SEVERITIES.index(later.severity)
                        heapq.heappush(pending, (rank, next(order), later, node))
        self.nodes = [node for load in self.loads for node in load.nodes]


def _loaded_with(machine: Machine, loader: Loader, node: Node) -> Iterator[LoadRequest]:
    """The walk stops at a file that is loaded, but what came with it may have loads to make."""
    request = node.load.request
    if node.parent or node.load.origin or not node.match.loaded or request.outcome:
        return
    matches = [node.match]
    for match in matches:  # grows as it is walked
        if match is not node.match and nvidia.run_time_loads(basename(match.path)):
            yield LoadRequest(match.path, severity=request.severity)
        for name in match.binary.needs if match.binary else ():
            below = loader.already_loaded(loader.file_name(name))
            if not below or not below.loaded or below in matches:
                continue
            if not machine.is_part_of_windows(below.path):
                matches.append(below)


def _later(machine: Machine, node: Node) -> Iterator[LoadRequest]:
    binary, request = node.match.binary, node.load.request
    assert binary
    # What comes after a real failure did not cause it.
    ceiling = milder(request.severity, "warning") if request.outcome else request.severity

    def later(name: str, severity: Severity) -> LoadRequest:
        return LoadRequest(name, STANDARD, severity=milder(severity, ceiling), later=True)

    if node.fresh and not machine.is_part_of_windows(binary.path):
        for name in binary.delayed:  # never blocks a load, and may never be called
            yield later(name, "warning" if nvidia.identify(name) else "note")
    known, prefix = (
        nvidia.identify(nvidia.unmangled(node.name)),
        "" if machine.windows else "lib",
    )
    major = known.major if known else ""
    for _, pattern, severity, usual in nvidia.run_time_loads(node.name):
        if not usual and any(re.fullmatch(f"(lib)?{pattern}", name) for name in binary.needs):
            continue  # this build imports them, which spares reading a huge file
        found = [
            name
            for name in binaries.mentions(binary, pattern)
            if (".dll" in name) == machine.windows
        ]
        # cuDNN 9 adds the number to its parts' names while it runs.
        names = [prefix + name + (f".{major}" if name.endswith(".so") else "") for name in found]
        names = names or [nvidia.file_name(stem, major, machine.windows) for stem in usual]
        yield from (later(name, severity) for name in dict.fromkeys(names) if name != node.name)
