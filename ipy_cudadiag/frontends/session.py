"""What the hook does after a cell, and how the hook and the magics show a report."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Callable, Sequence

from IPython.display import display

from ..knowledge.frameworks import BY_MODULE
from .progress import progress

if TYPE_CHECKING:
    from ..api.report import Report
    from ..model import Fix


class Session:
    def __init__(self, extension: Any) -> None:
        self.extension = extension
        self.shell = extension.shell
        self.last_failure: tuple[Report, str] | None = None  # and the code that failed
        self.last_failure_saw = 0  # the id of sys.last_value at that time
        self.collect: Callable[[Report], None] | None = None  # set during a widget's re-run
        self._checked = set(extension.imported_before)
        self._reported = False  # in this cell
        self._deferred: tuple[Report, Sequence[Fix]] | None = None

    def after_cell(self, error: BaseException | None, source: str) -> None:
        deferred, reported = self._deferred, self._reported
        self._deferred, self._reported = None, False
        imported = [
            name for name in BY_MODULE if name not in self._checked and sys.modules.get(name)
        ]
        self._checked.update(imported)
        if deferred:
            self.show_failure(deferred[0], source, deferred[1])
        elif reported:
            return
        elif (
            isinstance(error, Exception) and self.extension.auto and (report := self.examine(error))
        ):
            self.show_failure(report, source)
        elif self.extension.early_warning and not self.collect:
            any(map(self._warn_early, imported))

    def examine(self, error: BaseException) -> Report | None:
        from ..evidence import exceptions

        failure = exceptions.read(error)
        if not (failure.loads or failure.symptoms or failure.importing):
            return None  # most errors: spare them the import of all the rest
        with progress("looking for the cause"):
            from ..api import questions

            return questions.of_exception(error, failure)

    def _warn_early(self, package: str) -> bool:
        with progress(f"checking {package}"):
            from ..api import questions
            from ..api.changes import STATE
            from ..views import html
            from ..views.common import plain

            report = questions.diagnose(package)
        if report.ok or report.findings[0].code in ("not-recognised", "unexplained"):
            return False
        STATE.last_report = report
        line = f"{package} will not be able to use the GPU. {report.findings[0].summary}"
        text = plain(f"cudadiag: {line} For more, run: %cudadiag check {package}")
        if self._in_a_kernel:
            display(
                {"text/html": html.one_line(report._diagnosis, line), "text/plain": text}, raw=True
            )
        else:
            _print(text)
        return True

    def claim_cell(self) -> None:
        """A magic reports in this cell, so the hook must not."""
        from .extension import inside_a_cell

        self._reported = self.extension.has_news = inside_a_cell()

    def show_after_traceback(self, report: Report, source: str, applied: Sequence[Fix]) -> None:
        from ..api.changes import STATE

        self.claim_cell()
        if self._reported:
            STATE.last_report, self._deferred = report, (report, applied)
        else:
            self.show_failure(report, source, applied)

    def show_failure(self, report: Report, source: str, applied: Sequence[Fix] = ()) -> None:
        self.last_failure = (report, source)
        self.last_failure_saw = id(getattr(sys, "last_value", None))
        self.show(report, source, applied)

    def show(self, report: Report, source: str = "", applied: Sequence[Fix] = ()) -> None:
        """`source` is the code that a re-run would run."""
        from ..api.changes import STATE
        from ..views import bundles, text

        STATE.last_report, diagnosis = report, report._diagnosis
        if self.collect:
            self.collect(report)
        elif not self._in_a_kernel:
            _print(text.render(diagnosis, True, applied))
        else:
            # The verdict is an output of its own, ahead of the widget: it shows sooner, and
            # after a restart JupyterLab shows only "model not found" for a widget.
            verdict = display(bundles.verdict(diagnosis, applied), raw=True, display_id=True)
            evidence: dict[str, object] = {**bundles.evidence(diagnosis)}
            with suppress(ImportError):  # a broken environment may have a broken ipywidgets
                if self.extension.widgets:
                    from .widget import Panel

                    evidence.update(Panel(self, report, source, applied, verdict).view())
            display(evidence, raw=True)

    @property
    def _in_a_kernel(self) -> bool:
        return getattr(self.shell, "kernel", None) is not None


def _print(text: str) -> None:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(f"\n{text}".encode(encoding, "backslashreplace").decode(encoding))
