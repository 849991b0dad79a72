"""Runs the user's code under `%cudadiag run` or `%%cudadiag`, and reports on it."""

from __future__ import annotations

import ast
from typing import Any

from ..api import answers
from ..api.state import Answer
from ..evidence import watched
from ..evidence.capture import Capture
from ..evidence.watch import LoadWatcher
from ..model import FixError
from ..rules.registry import READER
from ..views.common import plain
from .basics import Harmless
from .progress import progress
from .session import Session
from .story import Story


class Watched:
    """`source` is what a re-run would run. With `fix`, the recommended fix is applied once."""

    def __init__(self, session: Session, source: str, fix: bool) -> None:
        self._session = session
        self._source = source
        self._may_fix = fix
        self._fixed: Story | None = None

    def run(self, code: str) -> Any:
        """The code's exception passes on, so that the cell counts as failed."""
        __tracebackhide__ = True
        while True:
            capture, watcher = Capture(), LoadWatcher()
            try:
                with capture, watcher:
                    value = _execute(self._session.shell, code)
            except Exception as error:
                if not self._conclude(error, watcher, capture):
                    raise
            else:
                self._conclude(None, watcher, capture)
                return value
            finally:
                capture.discard()

    def _conclude(self, error: Exception | None, watcher: LoadWatcher, capture: Capture) -> bool:
        """Returns whether to run the code again."""
        session = self._session
        with Harmless():
            if error:
                session.claim_cell()
            with progress("looking for the cause"):
                evidence = watched.read(error, watcher.failed, capture.pieces(), READER)
                answer = answers.of_exception(error, evidence)
            if answer and self._apply(answer):
                assert self._fixed
                if error and not self._fixed.applied[0].restart:
                    return True
                answer = None
            self._show(answer, error is not None)
        return False

    def _show(self, answer: Answer | None, failed: bool) -> None:
        session, story = self._session, self._fixed
        if answer and story:
            story.answer = answer
        elif answer and not (failed and answer.diagnosis.ok):
            story = Story(answer, self._source)
        if story and failed:
            session.show_after_traceback(story)
        elif story:
            session.claim_cell()
            session.show_failure(story)
        elif not failed and not self._source.startswith("%%"):
            print("cudadiag: no load failed.")

    def _apply(self, answer: Answer) -> bool:
        fix = answer.diagnosis.recommended if self._may_fix and not answer.diagnosis.ok else None
        self._may_fix, story = False, Story(answer, self._source)
        try:
            if fix and story.apply(fix):
                self._fixed, story.message = story, ""
                return True
        except FixError as error:
            print(f"cudadiag: {plain(str(error))}")
        return False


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
