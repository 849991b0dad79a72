"""The process-wide state, and the functions that change it. It survives `%reload_ext`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..model import Fix, FixError

if TYPE_CHECKING:
    from ..fixes.live import Applied
    from ..fixes.store import Remembered
    from ..machine import Machine


class State:
    def __init__(self) -> None:
        self.last_report: Any = None  # a Report, which is built on this module
        self.applied: list[Applied] = []

    @property
    def fixes(self) -> list[Fix]:
        return [applied.fix for applied in self.applied]


STATE = State()


def this_machine() -> Machine:
    from ..loaders import current_process
    from ..machine import Machine

    return Machine(current_process())


def apply(fix: Fix) -> Fix:
    """Apply a live fix to this process, and return it. Raises FixError if that fails."""
    from ..fixes import live

    if not isinstance(fix, Fix):
        raise TypeError(f"apply() takes a Fix from a report's findings, not {type(fix).__name__}")
    if not fix.live or not fix._steps:
        raise FixError(f"This fix cannot be applied to a running kernel: {fix.summary}")
    if all(fix._steps != earlier._steps for earlier in STATE.fixes):
        STATE.applied.append(live.apply(fix))
    return fix


def undo_and_tell(fix: Fix | None = None) -> str:
    from ..fixes import live

    if not STATE.applied:
        raise FixError("No fix has been applied, so there is nothing to undo.")
    return live.undo(STATE.applied.pop(STATE.fixes.index(fix) if fix else -1))


def undo() -> Fix:
    """Revert the latest fix, and return it. A preloaded library stays until the process ends."""
    latest = STATE.fixes[-1:]
    message = undo_and_tell()
    if any(step.action in ("preload", "share") for step in latest[0]._steps):
        print(f"cudadiag: {message}")
    return latest[0]


def remember(also: Fix | None = None) -> str:
    """Keep the applied fixes, and one that has to wait for a restart."""
    from ..fixes import store

    fixes = list(dict.fromkeys([*STATE.fixes, *filter(None, [also])]))
    if not fixes:
        raise FixError("No fix has been applied, so there is nothing to remember.")
    store.remember(this_machine(), fixes)
    what = "this fix" if len(fixes) == 1 else f"these {len(fixes)} fixes"
    return (
        f"Remembered. From now on, %load_ext ipy_cudadiag applies {what} in "
        "this Python environment."
    )


def remembered() -> list[Remembered]:
    from ..fixes import store

    return store.recall(this_machine())


def forget() -> str:
    from ..fixes import store

    count = store.forget()
    return (
        f"Forgot {_counted(count)}." if count else "No fixes are remembered for this environment."
    )


def apply_remembered() -> list[Fix]:
    """Apply the fixes remembered for this environment, say so, and return those applied."""
    from ..views.common import plain

    applied, before = [], len(STATE.applied)
    try:
        entries = remembered()
    except FixError as error:
        print(plain(f"cudadiag: {error}"))
        return []
    for fix, stale in entries:
        try:
            if stale:
                raise FixError(f"{stale}.")
            applied.append(apply(fix))
        except FixError as error:
            print(plain(f"cudadiag: skipped a remembered fix: {error} %cudadiag forget drops it."))
    if len(STATE.applied) > before:
        print(
            f"cudadiag: applied {_counted(len(applied), 'remembered ')}; "
            "%cudadiag fixes shows the code."
        )
    return applied


def _counted(count: int, kind: str = "") -> str:
    return f"{count} {kind}fix{'es' if count != 1 else ''}"
