"""What the hook does after a cell, and how the hook and the magics show a report."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Callable, Sequence

from ..cuda.frameworks import BY_MODULE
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
        from ..failures import exceptions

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
        self._display(html.one_line(report._diagnosis, line), text)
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
        from ..views import html, text

        STATE.last_report, diagnosis = report, report._diagnosis
        if self.collect:
            self.collect(report)
            return
        if self._in_a_kernel and self.extension.widgets:
            try:
                from .widget import Panel
            except ImportError:  # a broken environment may have a broken ipywidgets
                pass
            else:
                Panel(self, report, source, applied).display()
                return
        self._display(
            html.verdict(diagnosis, applied) + html.evidence(diagnosis),
            text.render(diagnosis, True, applied),
        )

    @property
    def _in_a_kernel(self) -> bool:
        return getattr(self.shell, "kernel", None) is not None

    def _display(self, html: str, text: str) -> None:
        if self._in_a_kernel:
            self.shell.display_pub.publish({"text/html": html, "text/plain": text})
        else:
            encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
            print(f"\n{text}".encode(encoding, "backslashreplace").decode(encoding))
