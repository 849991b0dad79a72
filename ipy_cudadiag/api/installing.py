"""From a diagnosis to an install: what it would change, and what came of it."""

from __future__ import annotations

import sys
from typing import NamedTuple

from ..advice import managers, offers
from ..fixes import installer
from ..fixes.installer import Show
from ..machine import Machine
from ..model import Change, Diagnosis, FixError, Install, InstallFix, Preview


class Outcome(NamedTuple):
    changes: tuple[Change, ...]
    trouble: str  # why it stopped short
    needs_restart: bool
    way_back: str


def planned(diagnosis: Diagnosis) -> InstallFix | None:
    """One install for all the gravest findings, where theirs can go together."""
    if not diagnosis.installs:
        return None
    first, *others = diagnosis.installs
    alike = [
        f
        for f in others
        if _kind(f) == _kind(first) and f.install != first.install and not f.install.remove
    ]
    if not alike or first.install.source or first.install.remove:
        return first
    whole = _together([fix.install for fix in (first, *alike)])
    fix = offers.fix(
        managers.named(Machine.here(), first.manager), "Install what is missing", whole
    )
    return fix if isinstance(fix, InstallFix) else first


def _together(each: list[Install]) -> Install:
    return each[0]._replace(
        requirements=tuple(dict.fromkeys(text for part in each for text in part.requirements)),
        conda=tuple(dict.fromkeys(text for part in each for text in part.conda)),
        then="restart" if any(part.then == "restart" for part in each) else "fix",
    )


def _kind(fix: InstallFix) -> tuple[str, ...]:
    return fix.manager, fix.install.verb, fix.install.source


def preview(diagnosis: Diagnosis, show: Show) -> Preview:
    fix = planned(diagnosis)
    if not fix:
        raise FixError(
            "There is nothing to install."
            if diagnosis.ok
            else "No install that can be run from here would cure this."
        )
    return installer.preview(Machine.here(), fix, show)


def carry_out(agreed: Preview, show: Show) -> Outcome:
    fix, earlier, trouble = agreed.fix, Machine.here(), ""
    before, in_use = managers.named(earlier, fix.manager).installed(), _in_use(earlier)
    try:
        installer.install(earlier, fix, show)
    except FixError as error:
        trouble = str(error)
    except KeyboardInterrupt:
        trouble = "The install was interrupted."
    now = Machine.here()
    changes = installer.changes_since(now, fix, before)
    touched = {change.name for change in (*changes, *agreed.changes) if change.old}
    # Which files a conda package has is not read, so its plan decides.
    is_stale = bool(touched & in_use) or (
        fix.install.then == "restart"
        and (not touched or not managers.named(now, fix.manager).uses_pypi)
    )
    return Outcome(changes, trouble, is_stale, installer.way_back(now, fix, changes))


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
