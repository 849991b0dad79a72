"""The installs that a package's own METADATA names."""

from __future__ import annotations

import re
from typing import Iterator

from ...advice import offers
from ...disk import basename
from ...machine import Machine
from ...machine.metadata import Requirement, satisfies
from ...machine.packages import Distribution
from ...model import Fix, Install
from .. import unsearched


def is_unmet(machine: Machine, owner: Distribution, needed: Requirement) -> bool:
    """conda has its own list of what fits, and some of its packages call themselves 0.0.0."""
    packages = machine.packages
    if have := packages.get(needed.name):
        is_unsure = have.version == "0.0.0" or owner.installer == have.installer == "conda"
        return not (is_unsure or satisfies(have.version, needed.specifier))
    # It may be there under another name, as opencv-python-headless is for opencv-python.
    is_renamed = any(d.name.startswith(f"{needed.name}-") for d in packages.distributions)
    return not (is_renamed or packages.locate(needed.name.replace("-", "_")))


def advice(machine: Machine, owner: Distribution, needed: Requirement) -> tuple[str, list[Fix]]:
    """The sentence about an unmet requirement, and the install that meets it."""
    have, wanted = machine.packages.get(needed.name), needed.name + needed.specifier
    state = f"but {have.title} is installed" if have else "which is not installed"
    by_conda = (have or owner).installer == "conda"
    install = Install(conda=(wanted,)) if by_conda else Install((wanted,))
    fixes = offers.fixes(machine, f"Install {wanted}", install._replace(then="restart"))
    return f"{owner.title} requires {wanted}, {state}.", fixes


def for_library(machine: Machine, package: str, name: str) -> Iterator[tuple[str, list[Fix]]]:
    """What the requirements of `package` tell of a library that it lacks, the surest first."""
    packages, family = machine.packages, machine.packages.with_requirements(package)
    needs = [(owner, needed) for owner in family for needed in packages.requires(owner)]
    unmet = [pair for pair in needs if is_unmet(machine, *pair)]
    own = packages.providers(packages.locate(package) or "")
    renumbered = re.compile(r"\d+(\.\d+)*".join(map(re.escape, re.split(r"\d+(?:\.\d+)*", name))))
    for other in family[len(own) :]:
        for file in filter(renumbered.fullmatch, map(basename, packages.record(other).natives)):
            seen = f"{other.title} has that library under another name, {file}."
            told = (advice(machine, *pair) for pair in unmet if pair[1].name == other.name)
            yield from ((f"{seen} {said}", fixes) for said, fixes in told)
            yield seen, [unsearched.offer(machine, package)]
    for owner, needed in unmet:
        if owner in own and not (packages.get(needed.name) or needed.name.startswith("nvidia-")):
            yield advice(machine, owner, needed)
