"""A change to the installed packages, as data. A package manager turns it into commands."""

from __future__ import annotations

from typing import Literal, NamedTuple

Verb = Literal["install", "upgrade", "reinstall"]
Then = Literal["run-again", "restart"]


class Install(NamedTuple):
    requirements: tuple[str, ...] = ()  # as PyPI names them
    conda: tuple[str, ...] = ()  # the same thing, as conda-forge names it
    verb: Verb = "install"
    remove: tuple[str, ...] = ()  # distributions to uninstall first
    then: Then = "run-again"  # a restart is needed if files that are loaded get replaced
