"""The dependency table, and the list of places where the loader looked."""

from __future__ import annotations

from functools import partial
from typing import Callable, Container, Iterable, Mapping, Sequence

from ... import binaries
from ...disk import basename
from ...knowledge import nvidia
from ...loaders.walk import Match, Node
from ...machine import Machine
from ...model import HEALTHY, Copy, Library, RowDetails, Search, Status, StepFix
from ...solver.chain import ancestors
from ...solver.faults import affected
from ...solver.repair import Repair
from ...words import listed


def rows(
    repair: Repair,
    kinds: Mapping[Node, Status],
    fix_for: Callable[[Node], StepFix | None],
    details_of: Callable[[Node], RowDetails],
) -> tuple[Library, ...]:
    blocked = affected(repair.chain, kinds)
    children = _tree(repair, kinds)
    shown = _worth_showing(
        repair, kinds, blocked, {n for nodes in children.values() for n in nodes}
    )
    table = []
    stack = [(node, 0) for node in reversed(children.get(None, []))]
    while stack:
        node, depth = stack.pop()
        match = node.match if node.actual.binary is None else node.actual
        later = node.policy.later and not node.parent
        status = kinds.get(node, "blocked") if node in blocked else _healthy(match, later)
        is_absent = status == "wrong version" and not match.path
        instead = _other_version(repair.machine, node.name) if is_absent else None
        table.append(
            Library(
                name=node.name,
                needed_by=node.asker.name if node.asker else "",
                status="missing" if is_absent and not instead else status,
                version=repair.machine.version_of(match.binary),
                path=match.path,
                found_by=match.rule,
                depth=depth,
                later=later,
                healthy=node not in shown,
                fix=fix_for(node),
                is_system=node not in shown and _is_the_systems(repair.machine, match),
                instead=instead,
                details=partial(details_of, node),
            )
        )
        stack += [(child, depth + 1) for child in reversed(children.get(node, []))]
    return tuple(table)


def with_failures(table: Sequence[Library], names: Container[str]) -> tuple[Library, ...]:
    """`names` are the libraries whose real load has failed. That outranks their sound files."""
    failed = [row for row in table if row.name in names and row.status in HEALTHY]
    return tuple(r._replace(status="failed", healthy=False) if r in failed else r for r in table)


def _other_version(machine: Machine, name: str) -> Copy | None:
    others = machine.copies.other_versions(name)
    if not others:
        return None
    cuda = machine.cuda_of(others[0].path)
    return Copy(others[0].path, machine.version_of(others[0]) or (cuda and f"CUDA {cuda}"))


def _is_the_systems(machine: Machine, match: Match) -> bool:
    folders = getattr(machine.process, "default_folders", ())
    is_there = machine.is_part_of_windows(match.path) or match.folder in folders
    return match.provided or (is_there and not nvidia.identify(basename(match.path)))


def carried_over(
    machine: Machine, first: Sequence[Library], now: Sequence[Library]
) -> list[Library]:
    """The rows of now, with the earlier ones still in view. A walk stops at what is loaded."""
    loaded = {basename(path).lower(): path for path in machine.process.loaded}
    by_name = {row.name.lower(): row for row in now}
    rows = list(now)
    for row in first:
        name, path = row.name.lower(), loaded.get(row.name.lower(), "")
        if name not in by_name and row.needed_by.lower() in by_name and (path or row.is_system):
            by_name[name] = _as_loaded(machine, row, path)
            rows.append(by_name[name])
    in_view = {row.name.lower() for row in first if not row.healthy}
    return _in_tree_order(
        r._replace(healthy=r.healthy and r.name.lower() not in in_view) for r in rows
    )


def _as_loaded(machine: Machine, row: Library, path: str) -> Library:
    """A part of the system may have no path."""
    owners = machine.packages.owners(path) if machine.packages.package_of(path) else []
    return row._replace(
        status="loaded",
        version=machine.version_of(binaries.read(path, machine.process.system)) if path else "",
        path=path,
        healthy=True,
        fix=None,
        instead=None,
        found_by="already loaded" if path else row.found_by,
        details=partial(RowDetails, "", listed(o.title for o in owners), (row.needed_by,)),
    )


def _in_tree_order(rows: Iterable[Library]) -> list[Library]:
    children: dict[str, list[Library]] = {}
    for row in rows:
        children.setdefault(row.needed_by.lower() if row.depth else "", []).append(row)
    ordered, stack = [], [(row, 0) for row in reversed(children.pop("", []))]
    while stack:
        row, depth = stack.pop()
        ordered.append(row._replace(depth=depth))
        stack += [(child, depth + 1) for child in reversed(children.pop(row.name.lower(), []))]
    return ordered


def _healthy(match: Match, later: bool) -> Status:
    if later:
        return "loaded later"
    return "loaded" if match.loaded else "ok"


def _tree(repair: Repair, kinds: Mapping[Node, Status]) -> dict[Node | None, list[Node]]:
    """The nodes that get a row, by their asker. A library gets a second only for a new fault."""
    children: dict[Node | None, list[Node]] = {}
    seen: dict[tuple[str, str], bool] = {}
    for node in repair.chain.nodes:
        key = (repair.machine.disk.key(node.name), node.match.path)
        if key not in seen or (node in kinds and not seen[key]):
            seen[key] = node in kinds
            children.setdefault(node.asker, []).append(node)
    return children


def _worth_showing(
    repair: Repair, kinds: Mapping[Node, Status], blocked: set[Node], in_table: set[Node]
) -> set[Node]:
    """The faults that matter, and the libraries above them."""
    # Where many modules of a package wait for one library, only the first to ask is shown.
    leads = {above for node in in_table & kinds.keys() for above in (node, *ancestors(node))}
    shown: set[Node] = set()
    for node in reversed(repair.chain.nodes):
        matters = node in blocked and node in in_table and node.policy.severity != "note"
        if node in shown or (matters and node.load.root in leads):
            shown.update(filter(None, (node, node.asker)))
    return shown


def searches(repair: Repair, faulty: Iterable[Node]) -> tuple[Search, ...]:
    """Each different search that went wrong; or, if none did, the first that was made."""
    first = [node for node in repair.chain.nodes if node.places][:1]
    nodes = [node for node in faulty if node.places] or first
    by_places: dict[int, list[Node]] = {}
    for node in nodes:
        by_places.setdefault(id(node.places), []).append(node)
    found = []
    for group in list(by_places.values())[:4]:
        wanted = list(dict.fromkeys(node.name for node in group))
        title = f"For {wanted[0]}" + (f" and {len(wanted) - 1} more" if wanted[1:] else "")
        found.append(Search(f"{title}, after the libraries already loaded", tuple(group[0].places)))
    return tuple(found)


def needed_later(rows: Sequence[Library]) -> set[str]:
    """The libraries that are needed only after the import, and so cannot have failed it."""
    names, depth = set(), None
    for row in rows:
        if depth is None or row.depth <= depth:
            depth = row.depth if row.later else None
        if depth is not None:
            names.add(row.name)
    return names
