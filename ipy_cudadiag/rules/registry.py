"""Finds the causes. Their files are imported only once there is a message to look for."""

from __future__ import annotations

import pkgutil
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING

from ..evidence.text import Reader
from ..knowledge import frameworks
from ..knowledge.messages import Message

if TYPE_CHECKING:
    from .cause import Cause

_FOLDERS = ("packages", "driver", "runtime", "compiling")


@lru_cache(maxsize=1)
def causes() -> list[Cause]:
    from .cause import Cause

    found = []
    for folder in (import_module(f"{__package__}.{name}") for name in _FOLDERS):
        for file in pkgutil.iter_modules(folder.__path__):
            module = import_module(f"{folder.__name__}.{file.name}")
            found += [
                kind()
                for kind in vars(module).values()
                if isinstance(kind, type) and issubclass(kind, Cause)
                if kind.__module__ == module.__name__
            ]
    return found


@lru_cache(maxsize=1)
def messages() -> dict[Message, Cause]:
    """Every known message, with the cause that answers it."""
    by_complaint = {cause.complaint: cause for cause in causes() if cause.complaint}
    found = {m: by_complaint[m.means] for m in frameworks.messages() if m.means}
    return {**found, **{message: cause for cause in causes() for message in cause.messages}}


READER = Reader(messages)
