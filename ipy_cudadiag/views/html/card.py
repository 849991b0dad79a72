"""The HTML of the live card, part by part. The widget puts its buttons between them."""

from __future__ import annotations

import os
from typing import Sequence

from ...disk import read_text
from ...model import Diagnosis, Fix, Preview, StepFix
from .. import install, markdown
from ..history import History
from . import controls, parts, verdict
from .controls import copyable, fold
from .parts import QUIET, div, safe


def style_sheet() -> str:
    return read_text(os.path.join(os.path.dirname(__file__), "card.css"))


def head(history: History, offered: Sequence[Fix]) -> str:
    """`offered` is what the leading button does, which must be in sight."""
    now = history.now
    if now.is_quiet:
        said = "Find a cure downloads packages, and runs them in a copy of this environment."
        return div(f"cudadiag: {safe(now.findings[0].summary)} {said}", QUIET)
    shown = [fix for _, fixes in verdict.split(now)[0][:1] for fix in fixes[:1]]
    page = verdict.lead(now, copyable)
    page += "".join(verdict.cure(fix, copyable, not shown) for fix in offered if fix not in shown)
    if history.has_changed and history.first.findings[:1] != now.findings[:1]:
        page += "".join(
            div(f"It was: {safe(f.summary)}", QUIET) for f in history.first.findings[:1]
        )
    return page + verdict.applied(now.applied, copyable)


def result(history: History) -> str:
    page = parts.message(history.message) + "".join(map(div, map(safe, history.questions)))
    page += history.way_back and fold(install.WAY_BACK, copyable([history.way_back]))
    return page and f'<div role="status">{page}</div>'


def plan(preview: Preview) -> str:
    warning = install.warning(preview)
    page = warning and parts.labelled("warning", "Take care", safe(warning))
    page += div(safe(preview.trial))
    page += div(f"<b>Nothing has changed yet.</b> {safe(install.heading(preview))}")
    changes = parts.pre(install.lines(preview)) + div(safe(install.also_keeps(preview.fix).strip()))
    return page + (changes if preview.changes else "")


def rest(now: Diagnosis, offered: Sequence[Fix], source: str) -> str:
    """`source` is what a re-run would run, if one is offered."""
    if now.is_quiet:
        return ""
    leading, others = verdict.split(now)
    ways = [fix for _, fixes in leading for fix in fixes][1:]
    ways = [fix for fix in ways if fix not in offered]
    page = ""
    for finding, fixes in others:
        shown = fixes if finding.severity != "note" else []
        body = verdict.evidence(finding) + _ways(shown, True)
        page += fold(verdict.sentence(finding), body) or verdict.sentence(finding)
    page += fold(f"Other ways ({len(ways)})", _ways(ways, False))
    page += div(parts.inventory(now.inventory), "margin-bottom:6px")
    as_it_was = div("The cell as it was when it failed, without your later edits.", QUIET)
    page += fold("What a re-run runs", source and as_it_was + parts.pre(source.strip().split("\n")))
    hidden = "Your user name, home folder, host name and what looks like a secret are hidden."
    report = copyable(markdown.render(now).split("\n"))
    return page + fold("Report for a bug tracker", div(hidden, QUIET) + report)


def _ways(fixes: Sequence[Fix], leads: bool) -> str:
    return "".join(
        verdict.cure(fix, copyable, leads and not index)
        + (controls.applies("Use this", fix) if isinstance(fix, StepFix) and fix.live else "")
        for index, fix in enumerate(fixes)
    )
