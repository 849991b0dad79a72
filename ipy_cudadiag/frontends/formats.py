"""A report as the text that `--json` or `--markdown` asks for."""

from __future__ import annotations

from ..api.report import Report
from ..model import Diagnosis
from .commands import Arguments


def render(diagnosis: Diagnosis, given: Arguments) -> str:
    report = Report(diagnosis)
    if "--json" in given.options:
        import json

        return json.dumps(report.to_dict(), indent=1)
    return report.to_markdown() if "--markdown" in given.options else report.to_text()
