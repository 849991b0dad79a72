"""What each word after %cudadiag does."""

from __future__ import annotations

import ast
import linecache
import re
import sys
from typing import Any, Callable

from IPython.core.error import UsageError

from ..api import changes, observe, questions
from ..api.report import Report, last_report
from ..failures import exceptions
from ..failures.capture import Capture
from ..failures.watch import LoadWatcher
from ..model import Fix, FixError
from ..views import text
from ..views.common import plain
from .extension import WORDS
from .progress import progress
from .session import Session


def run(session: Session, line: str, cell: str | None) -> Any:
    __tracebackhide__ = True
    if cell is not None:
        if line == "explain":
            return _ask(session, "reading the text", lambda: questions.explain(cell))
        if line not in ("", "--fix"):
            raise UsageError(f"%%cudadiag takes --fix or explain, not {line!r}.")
        return _watch(session, cell, f"%%cudadiag\n{cell}", fix=bool(line))
    word, rest = [*line.split(None, 1), "", ""][:2]
    if word in ("import", "from", "run", "--fix"):
        flagged = re.fullmatch(r"(?:run\s+|run$)?(--fix(?:\s+|$))?(?:run\s+)?(.*)", line, re.DOTALL)
        if not flagged or not flagged[2]:
            raise UsageError("%cudadiag run needs a statement, as in: %cudadiag run import torch")
        return _watch(session, flagged[2], f"%cudadiag run {flagged[2]}", fix=bool(flagged[1]))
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
        _ask(session, "checking", lambda: questions.diagnose(target))
    elif word == "build" and rest in ("", "--try"):
        doing = "compiling a test file" if rest else "checking the toolchain"
        _ask(session, doing, lambda: questions.build(try_compile=bool(rest)))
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
    elif word == "undo":
        print(changes.undo_and_tell())
    elif word == "remember":
        report = last_report()
        print(changes.remember(report._diagnosis.after_restart if report else None))
    elif word == "forget":
        print(changes.forget())
    elif word == "fixes":
        print(text.remembered(changes.remembered()))
    elif word == "env" or not _last_failure(session):
        _ask(session, "looking at what is installed", questions.env)


def _ask(session: Session, doing: str, question: Callable[[], Report]) -> None:
    with progress(doing):
        report = question()
    session.claim_cell()
    session.show(report)


def _last_failure(session: Session) -> bool:
    error = getattr(sys, "last_value", None)
    unseen = error is not None and id(error) != session.last_failure_saw
    if error is not None and unseen and (report := session.examine(error)):
        source = _source_of(session, error)
    elif session.last_failure:
        with progress("looking for the cause"):
            report, source = session.last_failure[0]._again(), session.last_failure[1]
    else:
        return False
    session.claim_cell()
    session.show_failure(report, source)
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
    report = last_report()
    if report is None:
        raise UsageError(
            "There is no report yet. Run the code that fails, or %cudadiag check NAME."
        )
    fixes = report._diagnosis.live_fixes
    if report.ok and not fixes:  # as after a click on the button
        print("There is nothing left to fix.")
        return
    if number and fixes and number not in map(str, range(1, len(fixes) + 1)):
        raise UsageError(f"The last report has no fix {number!r}; it has {len(fixes)}.")
    fix = changes.apply(fixes[int(number) - 1]) if number and fixes else report.apply()
    print(text.described(fix, "Applied: "))
    with progress("checking the result"):
        now = report._again()
    if fix._restart:
        print("It helps only after a restart: run %cudadiag remember, then restart the kernel.")
    elif now.ok:
        print("Now run your code again. To keep the fix after a restart, run %cudadiag remember.")
    else:
        print(f"Still wrong: {plain(now.findings[0].summary)}")


def _watch(session: Session, code: str, source: str, fix: bool) -> Any:
    """Run the user's code. Its exception passes on, so that the cell counts as failed."""
    __tracebackhide__ = True
    applied: list[Fix] = []
    report: Report | None = None
    while True:
        capture, watcher = Capture(), LoadWatcher()
        try:
            try:
                with capture, watcher:
                    value = _execute(session.shell, code)
            except Exception as error:
                new = _examine(error, watcher, capture)
                cure = _apply(new) if fix and new and not applied else None
                applied += filter(None, [cure])
                report = new or report
                if cure and not cure._restart:
                    continue
                if report:
                    session.show_after_traceback(new or report._again(), source, applied)
                session.claim_cell()
                raise
            new = _examine(None, watcher, capture)
        finally:
            capture.discard()
        if fix and new and not applied:
            applied += filter(None, [_apply(new)])
            report, new = new, None if applied else new
        if new or report:
            session.claim_cell()
            session.show_failure(new or (report and report._again()), source, applied)  # type: ignore[arg-type]
        return value


def _examine(error: Exception | None, watcher: LoadWatcher, capture: Capture) -> Report | None:
    try:
        with progress("looking for the cause"):
            return observe.report_on(error, watcher.failed, capture.pieces())
    except Exception as fault:
        print(f"cudadiag: could not diagnose this, through a fault of its own ({fault!r:.200}).")
        return None


def _apply(report: Report) -> Fix | None:
    try:
        return report.apply() if not report.ok and report._diagnosis.recommended else None
    except FixError as error:
        print(f"cudadiag: {plain(str(error))}")
        return None


def _execute(shell: Any, code: str) -> Any:
    """As a cell runs: magics work, and the last expression is the result."""
    __tracebackhide__ = True
    source = shell.transform_cell(code)
    name = shell.compile.cache(source, shell.execution_count)
    module = shell.transform_ast(shell.compile.ast_parse(source, filename=name))
    last = module.body.pop() if module.body and isinstance(module.body[-1], ast.Expr) else None
    exec(shell.compile(module, name, "exec"), shell.user_global_ns, shell.user_ns)
    if last is None:
        return None
    value = eval(
        shell.compile(ast.Expression(last.value), name, "eval"), shell.user_global_ns, shell.user_ns
    )
    return None if source.rstrip().endswith(";") else value
