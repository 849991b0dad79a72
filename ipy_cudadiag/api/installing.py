"""From a diagnosis to an install: what it would change, and what came of it."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import Collection, NamedTuple

from ..advice import managers, offers
from ..fixes.install import resolving, transaction
from ..fixes.install.environment import Environment
from ..fixes.install.running import Show
from ..machine import Machine
from ..model import Change, Diagnosis, FixError, Install, InstallFix, Preview
from . import answers, changes, going_back


class Outcome(NamedTuple):
    changes: tuple[Change, ...]
    needs_restart: bool
    kept: str  # what to tell of a fix that was remembered with it
    way_back: str  # the command that takes this install back


def planned(diagnosis: Diagnosis) -> InstallFix | None:
    """One install for all the gravest findings, where theirs can go together."""
    if not diagnosis.installs:
        return None
    first, *others = diagnosis.installs
    alike = [
        f
        for f in others
        if _kind(f) == _kind(first) and f.install != first.install and _is_plain(f)
    ]
    if not alike or not _is_plain(first):
        return first
    whole = _together([fix.install for fix in (first, *alike)])
    fix = offers.fix(
        managers.named(Machine.here(), first.manager), "Install what is missing", whole
    )
    if not isinstance(fix, InstallFix):
        return first
    return replace(first, install=whole) if first.keeps_fix_for else fix


def _is_plain(fix: InstallFix) -> bool:
    return not (fix.install.source or fix.install.remove or fix.install.origin)


def _together(each: list[Install]) -> Install:
    return each[0]._replace(
        requirements=tuple(dict.fromkeys(text for part in each for text in part.requirements)),
        conda=tuple(dict.fromkeys(text for part in each for text in part.conda)),
        then="restart" if any(part.then == "restart" for part in each) else "fix",
    )


def _kind(fix: InstallFix) -> tuple[str, ...]:
    return fix.manager, fix.install.verb


def preview(diagnosis: Diagnosis, show: Show) -> Preview:
    if notice := going_back.notice():
        raise FixError(notice)
    fix = planned(diagnosis)
    if not fix:
        raise FixError(
            "There is nothing to install."
            if diagnosis.ok
            else "No install that can be run from here would cure this."
        )
    return resolving.preview(fix, show)


def carry_out(agreed: Preview, also: Collection[str], show: Show) -> Outcome:
    """`also` names the packages beyond the plan that the user has agreed to."""
    manager = Environment(agreed.fix.manager).manager
    touched = {change.name for change in agreed.changes if change.old}
    # Which files a conda package has is not read, so its plan decides.
    is_stale = bool(touched & _in_use(manager.machine)) or (
        agreed.fix.install.then == "restart" and (not touched or not manager.uses_pypi)
    )
    try:
        install = transaction.carry_out(agreed, also, show)
    except transaction.Unrestored as error:
        raise FixError(f"{error} {going_back.notice()}".strip()) from None
    return Outcome(
        agreed.changes, is_stale, _keep_fix(agreed.fix), going_back.command("--back", install)
    )


def _keep_fix(installed: InstallFix) -> str:
    """Keeps the fix that the new files need, if the plan said so. Returns what to tell the user."""
    package = installed.keeps_fix_for
    fix = answers.of_target(package).diagnosis.recommended if package else None
    if not fix:
        return ""
    try:
        return changes.remember([fix], for_every_python=True)
    except FixError as error:
        return f"The fix that {package} needs could not be kept: {error}"


def finish(show: Show) -> Outcome:
    """From the start, since nobody knows how far the manager had got."""
    record, left = going_back.take_back(None, only_if_cut_off=True)
    installed = Environment(record.fix.manager).manager.installed()
    if all(name in left and installed.get(name, "") == new for name, _, new in record.changes):
        return Outcome(record.changes, True, _keep_fix(record.fix), "")
    try:
        again = resolving.preview(record.fix, show)
        is_agreed = set(again.changes) <= set(record.changes) and set(again.beyond) <= set(
            record.also
        )
        if not (again.changes and is_agreed):
            raise FixError("Its changes would now differ from those that you agreed to.")
        return carry_out(again, again.beyond, show)
    except FixError as error:
        went_back = going_back.summary(record, left)
        raise FixError(f"The install could not be finished. {went_back}\n{error}") from None


def _in_use(machine: Machine) -> set[str]:
    """The distributions of which this process holds a module or a library."""
    packages, process = machine.packages, machine.process
    loaded = {
        owner.name
        for path in process.loaded
        if packages.package_of(path)
        for owner in packages.owners(path)
    }
    # What a failed import has left behind counts too.
    tops = {name.partition(".")[0] for name in list(sys.modules)}
    return loaded | {
        d.name
        for d in packages.distributions
        if tops.intersection(packages.import_names(d)) - {"nvidia"}
    }
