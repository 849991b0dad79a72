"""What each word after %cudadiag does."""

from __future__ import annotations

import linecache
import re
import sys
from typing import Any, Callable

from IPython.core.error import UsageError

from ..api import answers, changes
from ..api.state import STATE, Answer
from ..evidence import exceptions
from ..model import FixError
from ..views import text
from ..views.common import plain
from .basics import WORDS
from .progress import progress
from .session import Session
from .watched import Watched


def run(session: Session, line: str, cell: str | None) -> Any:
    __tracebackhide__ = True
    if cell is not None:
        if line == "explain":
            return _ask(session, "reading the text", lambda: answers.of_text(cell))
        if line not in ("", "--fix"):
            raise UsageError(f"%%cudadiag takes --fix or explain, not {line!r}.")
        return Watched(session, f"%%cudadiag\n{cell}", fix=bool(line)).run(cell)
    word, rest = [*line.split(None, 1), "", ""][:2]
    if word in ("import", "from", "run", "--fix"):
        flagged = re.fullmatch(r"(?:run\s+|run$)?(--fix(?:\s+|$))?(?:run\s+)?(.*)", line, re.DOTALL)
        if not flagged or not flagged[2]:
            raise UsageError("%cudadiag run needs a statement, as in: %cudadiag run import torch")
        return Watched(session, f"%cudadiag run {flagged[2]}", fix=bool(flagged[1])).run(flagged[2])
    try:
        return _command(session, word, rest)
    except FixError as error:
        raise UsageError(plain(str(error))) from None


def _command(session: Session, word: str, rest: str) -> None:
    if word == "check":
        target = rest[1:-1] if len(rest) > 1 and rest[0] == rest[-1] in "'\"" else rest
        if not target.strip():
            raise UsageError(
                "%cudadiag check needs a path, a library or a package, as in: %cudadiag check torch"
            )
        _ask(session, "checking", lambda: answers.of_target(target))
    elif word == "build" and rest in ("", "--try"):
        doing = "compiling a test file" if rest else "checking the toolchain"
        _ask(session, doing, lambda: answers.of_build(try_compile=bool(rest)))
    elif word == "fix":
        _fix(rest)
    elif word == "explain":
        raise UsageError(
            "Write %%cudadiag explain on a cell's first line, and paste the text below it."
        )
    elif word and word not in WORDS:
        raise UsageError(
            f"%cudadiag does not know {word!r}. It takes: {', '.join(WORDS)}. See %cudadiag?"
        )
    elif rest:
        raise UsageError(f"%cudadiag {word} does not take {rest!r}. See %cudadiag?")
    else:
        _without_arguments(session, word)


def _without_arguments(session: Session, word: str) -> None:
    if word == "undo":
        print(changes.undo_and_tell())
    elif word == "remember":
        answer = STATE.last_answer
        print(changes.remember(answer.diagnosis.after_restart if answer else None))
    elif word == "forget":
        print(changes.forget())
    elif word == "fixes":
        print(text.remembered(changes.remembered()))
    elif word == "env" or not _last_failure(session):
        _ask(session, "looking at what is installed", answers.of_env)


def _ask(session: Session, doing: str, question: Callable[[], Answer]) -> None:
    with progress(doing):
        answer = question()
    session.claim_cell()
    session.show(answer)


def _last_failure(session: Session) -> bool:
    error = getattr(sys, "last_value", None)
    unseen = error is not None and id(error) != session.last_failure_saw
    if error is not None and unseen and (answer := session.examine(error)):
        source = _source_of(session, error)
    elif session.last_failure:
        with progress("looking for the cause"):
            answer, source = session.last_failure[0].again(), session.last_failure[1]
    else:
        return False
    session.claim_cell()
    session.show_failure(answer, source)
    return True


def _source_of(session: Session, error: BaseException) -> str:
    """The cell that raised, which may have run before the extension was loaded."""
    for frame in exceptions.frames(error):
        if (
            frame.f_code.co_name.startswith(("<module>", "<cell line"))
            and frame.f_globals is session.shell.user_global_ns
        ):
            return "".join(linecache.getlines(frame.f_code.co_filename)).strip()
    return ""


def _fix(number: str) -> None:
    answer = STATE.last_answer
    if answer is None:
        raise UsageError(
            "There is no report yet. Run the code that fails, or %cudadiag check NAME."
        )
    fixes = answer.diagnosis.live_fixes
    if answer.diagnosis.ok and not fixes:  # as after a click on the button
        print("There is nothing left to fix.")
        return
    if number and fixes and number not in map(str, range(1, len(fixes) + 1)):
        raise UsageError(f"The last report has no fix {number!r}; it has {len(fixes)}.")
    if number and fixes:
        fix = fixes[int(number) - 1]
        changes.apply(fix)
    else:
        fix = changes.apply_recommended(answer.diagnosis)
    print(text.described(fix, "Applied: "))
    with progress("checking the result"):
        now = answer.again()
    if fix.restart:
        print("It helps only after a restart: run %cudadiag remember, then restart the kernel.")
    elif now.diagnosis.ok:
        print("Now run your code again. To keep the fix after a restart, run %cudadiag remember.")
    else:
        print(f"Still wrong: {plain(now.diagnosis.findings[0].summary)}")
