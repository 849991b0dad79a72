"""A newer release of a package, within what the other packages require."""

from __future__ import annotations

import re

from ...knowledge.goals import Upgrade
from ...machine.metadata import release, requirement, satisfies
from ...model import Install
from ...words import dotted, listed
from .choice import Plan, broken_by
from .facts import Facts


def plans(goal: Upgrade, facts: Facts) -> list[Plan]:
    """Of a namespace such as pyannote, only the distributions that use the other package change."""
    users = facts.required_by(goal.to_suit)
    names = [name for name in facts.distributions if name in users] or facts.distributions[:1]
    holders = [other for name in names for other in broken_by(facts, name, _next(facts, name))]
    wanted = {name: _limits(facts, name, holders) for name in (*names, *holders)}
    words = f"Upgrade {listed(names)}"
    words += f" together with {listed(holders)}, which limits its version" if holders else ""
    install = Install(tuple(wanted.values()), verb="upgrade", then="restart")
    found = [Plan(words, install)] if names else []
    if not goal.or_else:
        return found
    back, breaks_others = _back(goal.or_else, facts)
    return [back, *found] if holders and not breaks_others else [*found, back]


def _back(wanted: str, facts: Facts) -> tuple[Plan, bool]:
    older = requirement(wanted)
    users = facts.required_by(older.name)
    broken = [name for name, own in users.items() if not _overlap(own, older.specifier)]
    words = f"Go back to a release of {older.name} before {older.specifier[1:]}"
    words += f" ({listed(broken)} will then need another release)" if broken else ""
    limits = _limits(facts, older.name, broken, older.specifier)
    return Plan(words, Install((limits,), (wanted,), then="restart")), bool(broken)


def _next(facts: Facts, name: str) -> str:
    major, minor, *_ = (*release(facts.versions[name]), 0, 0)
    return dotted((major, minor + 1))


def _overlap(specifier: str, below: str) -> bool:
    """Whether a requirement allows a release under a limit such as "<2"."""
    floors = re.findall(r"(?:>=?|[~=]=)([\d.]*\d)", specifier)
    return all(satisfies(floor, below) for floor in floors)


def _limits(facts: Facts, name: str, moving: list[str], own: str = "") -> str:
    """Its requirement, with the upper limits of the packages that stay."""
    staying = [text for other, text in facts.required_by(name).items() if other not in moving]
    limits = [part for text in staying for part in text.split(",") if part.startswith("<")]
    lowest = sorted(filter(None, [own, *limits]), key=lambda part: release(part.lstrip("<=")))
    return name + "".join(lowest[:1])
