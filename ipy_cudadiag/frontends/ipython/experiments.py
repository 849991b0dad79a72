"""`%cudadiag try` and `%cudadiag changes`."""

from __future__ import annotations

import sys

from IPython.core.error import UsageError

from ...api import history, trying
from ...evidence import Evidence, dead_kernel, exceptions
from ..commands import Arguments
from ..progress import step
from .session import Session


def statement(session: Session, given: Arguments) -> None:
    evidence = _last_failure(session)
    code = given.argument or trying.what_failed(evidence)
    if not code:
        raise UsageError(
            "No import or load has failed in an installed package. Usage: %cudadiag try STATEMENT"
        )
    imported = trying.imported_before(evidence, code)
    session.ask("trying", lambda: trying.statement(code, imported, step))


def _last_failure(session: Session) -> Evidence:
    """An error of another kind, such as a typo, does not hide the import or load before it."""
    error, report = getattr(sys, "last_value", None), session.last_failure
    is_real = isinstance(error, Exception) and not isinstance(error, UsageError)
    last = exceptions.read(error) if error and is_real else Evidence()
    if last.importing or last.loads:
        return last
    if earlier := session.failed_import() or (report and report.first.evidence):
        return earlier
    return dead_kernel.read(*session.watch.dead_kernel) if session.watch.dead_kernel else last


def changes(session: Session, given: Arguments) -> None:
    print(history.changes(given.argument))
