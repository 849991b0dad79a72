"""`%cudadiag fix`, `undo`, `remember` and `forget`. Each updates the report that it is about."""

from __future__ import annotations

from IPython.core.error import UsageError

from ..api import changes
from ..api.state import STATE
from ..model import StepFix
from ..views import text
from ..views.common import plain
from .progress import progress
from .session import Session
from .story import Story


def fix(session: Session, which: str) -> None:
    story, chosen = _tagged(session, which) if which[:1].isalpha() else _numbered(session, which)
    with progress("applying the fix"):
        applied = chosen is not None and story.apply(chosen)
    story.on_change()
    if not applied:
        print(story.message if chosen else "There is nothing left to fix.")
        return
    print(text.described(story.applied[-1], "Applied: "))
    if story.applied[-1].restart:
        print("It helps only after a restart: run %cudadiag remember, then restart the kernel.")
    elif story.now.ok:
        print("Now run your code again. To keep the fix after a restart, run %cudadiag remember.")
    else:
        print(f"Still wrong: {plain(story.now.findings[0].summary)}")


def _tagged(session: Session, tag: str) -> tuple[Story, StepFix]:
    for story in session.stories:
        if found := story.offered(tag):
            return story, found
    raise UsageError(
        f"No report in this kernel offers the fix {tag!r}. Run the cell that failed again."
    )


def _numbered(session: Session, number: str) -> tuple[Story, StepFix | None]:
    """In the last report. Without a number, its recommended fix."""
    if not STATE.last_answer:
        raise UsageError(
            "There is no report yet. Run the code that fails, or %cudadiag check NAME."
        )
    story, shown = session.latest(STATE.last_answer), STATE.last_answer.diagnosis
    fixes = {str(index): found for index, found in enumerate(shown.live_fixes, 1)}
    if shown.ok and not fixes:
        return story, None
    if number and fixes and number not in fixes:
        raise UsageError(f"The last report has no fix {number!r}; it has {len(fixes)}.")
    return story, fixes.get(number) or changes.recommended(shown)


def undo(session: Session) -> None:
    latest = changes.latest()
    message = changes.take_back(latest)
    print(message)
    for story in session.stories:
        if latest in story.applied:
            story.message = message
            story.refresh()
            story.on_change()


def remember(session: Session, tag: str) -> None:
    waiting = STATE.last_answer.diagnosis.after_restart if STATE.last_answer else None
    fixes = [_tagged(session, tag)[1]] if tag else [*STATE.fixes, *filter(None, [waiting])]
    print(plain(changes.remember(fixes)))
    _redraw(session)


def forget(session: Session, number: str) -> None:
    print(changes.forget(changes.remembered_as(number) if number else None))
    _redraw(session)


def _redraw(session: Session) -> None:
    for story in session.stories:
        if story.to_remember:
            story.message = ""
            story.on_change()
