"""Replaces an attribute for a while."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import ExitStack
    from typing import Any

_ABSENT = object()


def patch(undo: ExitStack, owner: Any, name: str, replacement: object) -> None:
    """Set an attribute until `undo` closes."""
    previous = vars(owner).get(name, _ABSENT)
    setattr(owner, name, replacement)

    def restore() -> None:
        if vars(owner).get(name) is not replacement:
            return  # someone has wrapped ours; taking it out would drop theirs
        if previous is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, previous)

    undo.callback(restore)
