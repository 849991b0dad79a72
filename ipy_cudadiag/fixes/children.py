"""Reaches the Python processes that this one starts, through their environment."""

from __future__ import annotations

import marshal
import sys
from typing import Any, Sequence

from ..disk import basename
from ..inside import child
from ..model import StepFix

_INHERITED = ("prepend-path", "set", "set-attribute")  # a child gets these with the environment
_KEPT_POOLS = ("joblib.externals.loky.reusable_executor", "loky.reusable_executor")


def as_data(fix: StepFix) -> dict[str, Any]:
    """For `inside.steps`."""
    files = (basename(step.value).lower() for step in fix.steps if step.loads)
    return {
        "steps": [tuple(step) for step in fix.steps if step.action != "set-attribute"],
        "wanted_by": list(fix.wanted_by or files),
        "eager": False,
    }


def pass_on(fixes: Sequence[StepFix], prefix: str = "") -> None:
    """A Python of that environment, by default this one, loads their libraries at its start.

    Any other waits until it needs them.
    """
    data = [as_data(fix) for fix in fixes]
    for fix in data:
        fix["steps"] = [step for step in fix["steps"] if step[0] not in _INHERITED]
    data = [fix for fix in data if fix["steps"]]
    child.tell(child.FIXES, marshal.dumps((prefix or sys.prefix, data), 2).hex() if data else "")
    _retire_workers()


def _retire_workers() -> None:
    """joblib's workers and multiprocessing's fork server last, with the state of their start."""
    for name in _KEPT_POOLS:
        if pool := getattr(sys.modules.get(name), "_executor", None):
            pool.shutdown(wait=False)
    server = getattr(sys.modules.get("multiprocessing.forkserver"), "_forkserver", None)
    if getattr(server, "_forkserver_pid", None):
        vars(server)["_forkserver_pid"] = None  # the old one still serves the pools that it made
