"""A class for each package manager. It detects itself, and gives the commands for an Install."""

from __future__ import annotations

from ...machine import Machine
from ...model import Install
from .base import Manager
from .conda import Conda
from .pip import Pip
from .pixi import Pixi, PixiPypi
from .poetry import Poetry
from .uv import Uv, UvProject
from .wheels import WheelInstaller

__all__ = ["Manager", "available", "named", "owner", "wheel_installer"]

# Of those that use the same index, the first that is here owns the environment.
_MANAGERS = (PixiPypi, Poetry, UvProject, Uv, Pip, Pixi, Conda)


def available(machine: Machine, install: Install) -> list[Manager]:
    by_index: dict[bool, Manager] = {}
    for manager in (kind(machine) for kind in _MANAGERS):
        if manager.uses_pypi not in by_index and manager.is_here() and manager.owns(install):
            by_index[manager.uses_pypi] = manager
    return list(by_index.values())


def owner(machine: Machine, install: Install) -> Manager:
    """The one that installs PyPI's packages here."""
    return available(machine, install)[0]


def wheel_installer(machine: Machine, install: Install) -> WheelInstaller:
    """The one that takes pip's options here."""
    uv = Uv(machine)
    return uv if uv.is_here() and uv.owns(install) else Pip(machine)


def named(machine: Machine, name: str) -> Manager:
    return next(kind(machine) for kind in _MANAGERS if kind.name == name)
