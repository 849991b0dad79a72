"""Applying, undoing and remembering fixes."""

from __future__ import annotations

from ..fixes import live, store
from ..machine import Machine
from ..model import Diagnosis, Fix, FixError, StepFix
from ..views.common import plain
from .state import STATE


def apply(fix: Fix) -> Fix:
    """Apply a live fix to this process, and return it. Raises FixError if that fails."""
    if not isinstance(fix, Fix):
        raise TypeError(f"apply() takes a Fix from a report's findings, not {type(fix).__name__}")
    if not isinstance(fix, StepFix) or not fix.live:
        raise FixError(f"This fix cannot be applied to a running kernel: {fix.summary}")
    if all(fix.steps != earlier.steps for earlier in STATE.fixes):
        STATE.applied.append(live.apply(fix))
    return fix


def apply_recommended(diagnosis: Diagnosis) -> StepFix:
    if fix := diagnosis.recommended:
        apply(fix)
        return fix
    if diagnosis.ok:
        raise FixError("There is nothing to fix.")
    first = diagnosis.findings[0].fixes[:1]
    advice = "".join(f" {fix.summary}{': ' if fix.code else ''}{fix.code}" for fix in first)
    raise FixError(f"This cannot be fixed in a running kernel.{advice}")


def undo_and_tell(fix: StepFix | None = None) -> str:
    if not STATE.applied:
        raise FixError("No fix has been applied, so there is nothing to undo.")
    return live.undo(STATE.applied.pop(STATE.fixes.index(fix) if fix else -1))


def undo() -> Fix:
    """Revert the latest fix, and return it. A preloaded library stays until the process ends."""
    latest = STATE.fixes[-1:]
    message = undo_and_tell()
    if any(step.loads for step in latest[0].steps):
        print(f"cudadiag: {message}")
    return latest[0]


def remember(also: StepFix | None = None) -> str:
    """Keep the applied fixes, and one that has to wait for a restart."""
    fixes = list(dict.fromkeys([*STATE.fixes, *filter(None, [also])]))
    if not fixes:
        raise FixError("No fix has been applied, so there is nothing to remember.")
    store.remember(Machine.here(), fixes)
    what = "this fix" if len(fixes) == 1 else f"these {len(fixes)} fixes"
    return (
        f"Remembered. From now on, %load_ext ipy_cudadiag applies {what} in "
        "this Python environment."
    )


def remembered() -> list[store.Remembered]:
    return store.recall(Machine.here())


def forget() -> str:
    count = store.forget()
    return (
        f"Forgot {_counted(count)}." if count else "No fixes are remembered for this environment."
    )


def apply_remembered() -> list[Fix]:
    """Apply the fixes remembered for this environment, say so, and return those applied."""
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
