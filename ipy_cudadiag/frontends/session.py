"""What the hook does after a cell, and how the hook and the magics show a report."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Callable, Sequence

from IPython.display import display

from ..knowledge import frameworks
from .basics import Settings, inside_a_cell
from .progress import progress

if TYPE_CHECKING:
    from ..api.state import Answer
    from ..model import StepFix


class Session:
    def __init__(self, shell: Any, settings: Settings, imported_before: set[str]) -> None:
        self.shell = shell
        self._settings = settings
        self.last_failure: tuple[Answer, str] | None = None  # and the code that failed
        self.last_failure_saw = 0  # the id of sys.last_value at that time
        self._collect: Callable[[Answer], None] | None = None  # set during a re-run
        self._checked = set(imported_before)
        self.reported = False  # a magic has, in this cell
        self._deferred: tuple[Answer, Sequence[StepFix]] | None = None

    def after_cell(self, error: BaseException | None, source: str) -> None:
        deferred, reported = self._deferred, self.reported
        self._deferred, self.reported = None, False
        imported = [
            name for name in frameworks.NAMES if name not in self._checked and sys.modules.get(name)
        ]
        self._checked.update(imported)
        if deferred:
            self.show_failure(deferred[0], source, deferred[1])
        elif reported:
            return
        elif (
            isinstance(error, Exception) and self._settings.auto and (answer := self.examine(error))
        ):
            self.show_failure(answer, source)
        elif self._settings.early_warning and not self._collect:
            any(map(self._warn_early, imported))

    def examine(self, error: BaseException) -> Answer | None:
        from ..evidence import exceptions
        from ..rules.registry import READER

        evidence = exceptions.read(error, READER)
        if not evidence.has_leads:
            return None
        with progress("looking for the cause"):
            from ..api import answers

            return answers.of_exception(error, evidence)

    def _warn_early(self, package: str) -> bool:
        with progress(f"checking {package}"):
            from ..api import answers
            from ..api.state import STATE
            from ..views import html
            from ..views.common import plain

            answer = answers.of_target(package)
        if answer.diagnosis.ok or answer.diagnosis.findings[0].code in (
            "not-recognised",
            "unexplained",
        ):
            return False
        STATE.last_answer = answer
        line = f"{package} will not be able to use the GPU. {answer.diagnosis.findings[0].summary}"
        text = plain(f"cudadiag: {line} For more, run: %cudadiag check {package}")
        if self._in_a_kernel:
            display(
                {"text/html": html.one_line(answer.diagnosis, line), "text/plain": text}, raw=True
            )
        else:
            _print(text)
        return True

    def claim_cell(self) -> None:
        """A magic reports in this cell, so the hook must not."""
        self.reported = inside_a_cell()

    def show_after_traceback(self, answer: Answer, source: str, applied: Sequence[StepFix]) -> None:
        from ..api.state import STATE

        self.claim_cell()
        if self.reported:
            STATE.last_answer, self._deferred = answer, (answer, applied)
        else:
            self.show_failure(answer, source, applied)

    def show_failure(self, answer: Answer, source: str, applied: Sequence[StepFix] = ()) -> None:
        self.last_failure = (answer, source)
        self.last_failure_saw = id(getattr(sys, "last_value", None))
        self.show(answer, source, applied)

    def show(self, answer: Answer, source: str = "", applied: Sequence[StepFix] = ()) -> None:
        """`source` is the code that a re-run would run."""
        from ..api.state import STATE
        from ..views import bundles, text

        STATE.last_answer, diagnosis = answer, answer.diagnosis
        if self._collect:
            self._collect(answer)
        elif not self._in_a_kernel:
            _print(text.render(diagnosis, True, applied))
        else:
            # The verdict is an output of its own, ahead of the widget: it shows sooner, and
            # after a restart JupyterLab shows only "model not found" for a widget.
            verdict = display(bundles.verdict(diagnosis, applied), raw=True, display_id=True)
            evidence: dict[str, object] = {**bundles.evidence(diagnosis)}
            with suppress(ImportError):  # a broken environment may have a broken ipywidgets
                if self._settings.widgets:
                    from .widget import Panel

                    evidence.update(
                        Panel(self.shell, self._run_again, answer, source, applied, verdict).view()
                    )
            display(evidence, raw=True)

    def _run_again(self, source: str) -> tuple[bool, list[Answer]]:
        """Whether the code succeeded, and the answers that the hook would have shown."""
        answers: list[Answer] = []
        self._collect = answers.append
        try:
            return self.shell.run_cell(source, store_history=False).success, answers
        finally:
            self._collect = None

    @property
    def _in_a_kernel(self) -> bool:
        return getattr(self.shell, "kernel", None) is not None


def _print(text: str) -> None:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(f"\n{text}".encode(encoding, "backslashreplace").decode(encoding))
