"""Whether a fix for every Python is stale, told in a millisecond and without this package.

The rules are those of `fixes.staleness`, but for one that is stricter: any copy of the fix's
libraries in a package that came later counts as a newer one. `remember --everywhere` copies
this file.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterable


def file_state(path: str) -> list[int] | None:
    """Size and time of a file; empty for a folder; None if it is gone."""
    try:
        info = os.stat(path)
    except (OSError, ValueError):
        return None
    return [] if os.path.isdir(path) else [info.st_size, int(info.st_mtime)]


def installed(sites: Iterable[str]) -> dict[str, list[str]]:
    """In each folder, the names of the distributions' own folders, which hold their versions."""
    listings = {site: os.listdir(site) if os.path.isdir(site) else [] for site in sites}
    return {site: [n for n in names if n.endswith("-info")] for site, names in listings.items()}


def holds(fix: Any, then: dict[str, list[str]]) -> bool:
    if any(file_state(path) != state for path, state in fix["files"].items()):
        return False
    if any(os.environ.get(name, "") not in values for name, values in fix["variables"].items()):
        return False
    for site, now in installed(then).items():
        for name in set(now).symmetric_difference(then[site]):
            distribution = name.rpartition(".")[0].partition("-")[0]
            if distribution.lower().replace("_", "-").replace(".", "-") in fix["packages"]:
                return False
            if _brings(os.path.join(site, name, "RECORD"), fix["libraries"]):
                return False
    return True


def _brings(record: str, libraries: list[str]) -> bool:
    if not libraries or not os.path.isfile(record):
        return False
    with open(record, "rb") as file:
        listed = file.read().lower()
    return any(os.fsencode(f"/{name},") in listed for name in libraries)
