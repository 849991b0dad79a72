"""The dependency table, and the list of places where the loader looked."""

from __future__ import annotations

from typing import Callable, Iterable, Mapping

from ...loaders.walk import Node
from ...model import Fix, Library, Search
from ...solver.chain import Chain, ancestors
from ...solver.repair import Repair


def affected(chain: Chain, faulty: Iterable[Node]) -> set[Node]:
    """The faulty nodes and all that cannot load because of them, in any load."""
    users: dict[Node, list[Node]] = {}
    first_use: dict[str, Node] = {}
    for node in chain.nodes:
        for child in node.needs:
            users.setdefault(child, []).append(node)
        if node.match.binary and node.match.usable:  # a later load finds it loaded, and stops
            users.setdefault(first_use.setdefault(node.match.path, node), []).append(node)
    pending = list(faulty)
    found = set(pending)
    for node in pending:
        new = [user for user in users.get(node, ()) if user not in found]
        found.update(new)
        pending += new
    return found


def rows(
    repair: Repair, codes: Mapping[Node, str], fix_for: Callable[[Node], Fix | None]
) -> tuple[Library, ...]:
    machine, chain = repair.machine, repair.chain
    blocked = affected(chain, codes)
    children: dict[Node | None, list[Node]] = {}
    seen: dict[tuple[str, str], bool] = {}  # a library gets a second row only for a new fault
    for node in chain.nodes:
        key = (machine.disk.key(node.name), node.match.path)
        if key not in seen or (node in codes and not seen[key]):
            seen[key] = node in codes
            children.setdefault(node.parent or node.load.origin, []).append(node)
    listed = {node for nodes in children.values() for node in nodes}
    # A package's many modules may all wait for one library: the first to ask stands for them.
    leads = {above for node in listed & codes.keys() for above in (node, *ancestors(node))}
    shown: set[Node] = set()  # what matters, and the way down to it
    for node in reversed(chain.nodes):
        matters = node in blocked and node in listed and node.load.request.severity != "note"
        if node in shown or (matters and node.load.root in leads):
            shown.update(filter(None, (node, node.parent or node.load.origin)))
    table = []
    stack = [(node, 0) for node in reversed(children.get(None, []))]
    while stack:
        node, depth = stack.pop()
        above, later = node.parent or node.load.origin, node.load.request.later and not node.parent
        match = node.match if node.actual.binary is None else node.actual
        if node in blocked:
            status = codes.get(node, "blocked").replace("-", " ")
        else:
            status = "loaded later" if later else "loaded" if match.loaded else "ok"
        table.append(
            Library(
                node.name,
                above.name if above else "",
                status,
                machine.version_of(match.binary),
                match.path,
                match.rule,
                depth,
                later,
                healthy=node not in shown,
                fix=fix_for(node),
            )
        )
        stack += [(child, depth + 1) for child in reversed(children.get(node, []))]
    return tuple(table)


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
