"""The dependency table, and the list of places where the loader looked."""

from __future__ import annotations

from typing import Callable, Iterable, Mapping

from ...loaders.walk import Match, Node
from ...model import (
    Library,
    Search,
    Status,
    StepFix,
)
from ...solver.chain import ancestors
from ...solver.faults import affected
from ...solver.repair import Repair


def rows(
    repair: Repair, kinds: Mapping[Node, Status], fix_for: Callable[[Node], StepFix | None]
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
        table.append(
            Library(
                name=node.name,
                needed_by=node.asker.name if node.asker else "",
                status=kinds.get(node, "blocked") if node in blocked else _healthy(match, later),
                version=repair.machine.version_of(match.binary),
                path=match.path,
                found_by=match.rule,
                depth=depth,
                later=later,
                healthy=node not in shown,
                fix=fix_for(node),
            )
        )
        stack += [(child, depth + 1) for child in reversed(children.get(node, []))]
    return tuple(table)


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
