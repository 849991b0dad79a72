"""What an install would do. Asking changes nothing."""

from __future__ import annotations

import math
import os
import tempfile
from typing import Iterable, Mapping

from ...advice.managers import Manager
from ...advice.managers.base import Resolution, conda_names, names, renewed, rivals
from ...machine import Machine
from ...machine.metadata import Requirement, release, satisfies
from ...machine.packages import Distribution
from ...model import Change, FixError, Install, InstallFix, Preview
from ...words import listed
from . import saving
from .environment import Environment
from .running import Refused, Runner, Show, failure


def preview(fix: InstallFix, show: Show, seconds: float = math.inf) -> Preview:
    """It changes a package that the plan does not name only if there is no other way."""
    here, install = Environment(fix.manager), fix.install
    manager = here.manager
    before, run = manager.installed(), Runner(manager.name.split()[0], show, seconds=seconds)
    named = {*names(install.requirements), *install.remove, *conda_names(install.conda)}
    keep = {name: v for name, v in before.items() if name not in named and release(v)}
    pinned = _keeping(manager, install, keep, run)
    found = pinned or _resolve(manager, install, {}, run)
    new = {**_besides(manager, install, before), **found.new}
    changes = [Change(name, before.get(name, ""), version) for name, version in sorted(new.items())]
    changes = [change for change in changes if change.old or change.new]
    unnamed = tuple(change.name for change in changes if change.old and change.name not in named)
    _check_owners(manager, unnamed)
    _check_reach(here, changes)
    saving.check_listed(here, changes)
    shown = Preview(fix, tuple(changes), unnamed, found.size, found.edits, found.sources, before)
    return shown._replace(breaks=_breaks(manager, changes), is_pinned=bool(pinned))


def broken_by(machine: Machine, other: Distribution, changes: Iterable[Change]) -> list[str]:
    """The requirements of `other` that are met before the changes, and not after."""

    def meets(version: str, needed: Requirement) -> bool:
        return bool(version) and satisfies(version, needed.specifier)

    return [
        str(needed)
        for name, old, new in changes
        for needed in machine.packages.requires(other)
        if needed.name == name and meets(old, needed) and not meets(new, needed)
    ]


def _breaks(manager: Manager, changes: list[Change]) -> dict[str, str]:
    """pip and uv resolve without a look at what the other packages require. conda does look."""
    packages, planned = manager.machine.packages, {change.name for change in changes}
    replaced = [change for change in changes if change.old not in ("", change.new)]
    others = (
        found
        for found in (packages.distributions if replaced else ())
        if found == packages.get(found.name)
        and found.name not in (*planned, manager.own_name)
        and (manager.uses_pypi or found.installer != "conda")
    )
    broken = {found.name: broken_by(manager.machine, found, replaced) for found in others}
    return {name: listed(needs) for name, needs in broken.items() if needs}


def _check_reach(here: Environment, changes: list[Change]) -> None:
    """A copy that lies outside the environment is not ours to change."""
    path = list(map(os.path.realpath, here.machine.process.sys_path))
    own = [index for index, folder in enumerate(path) if folder in here.sites]
    for name, old, new in changes if here.manager.uses_pypi and own else ():
        found = here.machine.packages.get(name)
        place = path.index(os.path.realpath(found.site)) if found and old else own[0]
        if found and place not in own and (place < own[0] or not new):
            raise FixError(
                f"Python takes {found.title} from {found.site}, which is not a part of this "
                "environment. Change the package there, or take that folder off Python's path."
            )


def _keeping(
    manager: Manager, install: Install, keep: Mapping[str, str], run: Runner
) -> Resolution | None:
    if not (keep and manager.takes_pins):
        return None
    try:
        found = _resolve(manager, install, keep, run)
    except Refused:
        return None
    is_in_vain = install.verb == "upgrade" and not found.new
    return None if is_in_vain else found


def _resolve(
    manager: Manager, install: Install, keep: Mapping[str, str], run: Runner
) -> Resolution:
    who = manager.name.split()[0]
    try:
        with tempfile.TemporaryDirectory(prefix="cudadiag-") as scratch:
            return manager.resolve(install, keep, run, scratch)
    except (ValueError, LookupError):
        raise FixError(
            f"The dry run of {who} could not be read. Run the command yourself."
        ) from None
    except OSError as error:
        raise failure("The dry run", str(error)) from None


def _besides(manager: Manager, install: Install, before: Mapping[str, str]) -> dict[str, str]:
    """What no resolver tells: rivals go, and what shares their files is written again."""
    if not manager.uses_pypi:
        return {}
    gone = rivals(install)
    again = names(install.requirements[:1] * bool(gone) + tuple(renewed(install)))
    return {**dict.fromkeys(gone, ""), **{name: before[name] for name in again if name in before}}


def _check_owners(manager: Manager, unnamed: tuple[str, ...]) -> None:
    found = filter(None, map(manager.machine.packages.get, unnamed))
    condas = [each.name for each in found if each.installer == "conda"]
    if condas and manager.takes_pins and manager.uses_pypi:
        raise FixError(
            f"This would replace {listed(condas)}, which conda installed. Change that with conda "
            "first."
        )
