"""Static HTML.

Styles are inline, because front ends drop style sheets from untrusted notebooks. Text takes the
theme's colour over translucent greys, so it reads in light and dark; words say what colour does.
"""

from __future__ import annotations

from html import escape
from typing import Iterable, Sequence

from ..model import HEALTHY, Diagnosis, Finding, Fix, Library
from . import common, markdown

_BARS = {"error": "#d9453d", "warning": "#d98e04", "note": "#8a8a8a", "ok": "#2e9e5b"}
_MONO = "font-family:var(--jp-code-font-family,monospace),monospace;font-size:12.5px"
_RULE = "border-bottom:1px solid rgba(128,128,128,.25)"
_WIDTHS = (36, 17, 11, 36)
_SHORT = 36


def safe(text: str) -> str:
    # A dollar sign on its own cannot start a formula, should a front end typeset this anyway.
    return escape(common.plain(text)).replace("$", "<span>$</span>")


def frame(body: str) -> str:
    style = "line-height:1.5;text-align:left;overflow-wrap:anywhere"
    return f'<div class="cudadiag tex2jax_ignore mathjax_ignore" style="{style}">{body}</div>'


def pre(lines: Iterable[str]) -> str:
    style = f"{_MONO};margin:4px 0;padding:6px 10px;white-space:pre-wrap;line-height:1.4"
    body = "\n".join(map(safe, lines))
    return f'<pre style="{style};background-color:rgba(128,128,128,.13)">{body}</pre>'


def fold(summary: str, body: str) -> str:
    style = "cursor:pointer;display:list-item"
    return f'<details><summary style="{style}">{summary}</summary>{body}</details>'


def box(kind: str, body: str) -> str:
    return (
        f'<div style="border-left:4px solid {_BARS[kind]};padding:2px '
        f'12px;margin:6px 0">{body}</div>'
    )


def _fix(diagnosis: Diagnosis, fix: Fix, label: str = "") -> str:
    body = f'<div style="margin-top:6px">{label}{safe(common.title(fix))}</div>'
    body += pre(common.code_lines(fix)) if fix.code else ""
    if magic := common.how_to_apply(diagnosis, fix):
        body += (
            '<div style="opacity:.75">No button? Paste that into a cell, or run '
            f"<code>{magic}</code></div>"
        )
    return body


def _finding(diagnosis: Diagnosis, finding: Finding, fixes: Sequence[Fix], first: bool) -> str:
    head = f"<b>{common.LABELS[finding.severity]}:</b> {safe(finding.summary)}"
    head += f' <span style="{_MONO};opacity:.65;white-space:nowrap">[{finding.code}]</span>'
    body = "".join(f"<div>{safe(line)}</div>" for line in finding.evidence)
    body += _fix(diagnosis, fixes[0], "<b>Fix:</b> ") if fixes else ""
    if fixes[1:]:
        body += fold("Other ways", "".join(_fix(diagnosis, fix) for fix in fixes[1:]))
    if body and not first and finding.severity != "error":
        return box(finding.severity, fold(head, body))
    return box(
        finding.severity, f'<div style="font-size:{110 if first else 100}%">{head}</div>{body}'
    )


def verdict(diagnosis: Diagnosis, applied: Sequence[Fix] = ()) -> str:
    parts = [
        box("ok", f"<b>Applied:</b> {safe(fix.summary)}{pre(common.code_lines(fix))}")
        for fix in applied
    ]
    if diagnosis.ok:
        parts.append(box("ok", f"<b>OK:</b> {safe(diagnosis.all_clear)}"))
    for index, (finding, fixes) in enumerate(common.unrepeated(diagnosis)):
        parts.append(_finding(diagnosis, finding, fixes, first=not index and not diagnosis.ok))
    parts += [f'<div style="opacity:.75">{safe(note)}</div>' for note in diagnosis.notes]
    return frame("".join(parts))


def _line(cells: Sequence[str], widths: Sequence[int] = _WIDTHS, style: str = "") -> str:
    cell = "display:inline-block;vertical-align:top;box-sizing:border-box;padding:3px 10px 3px 0"
    body = "".join(f'<span style="{cell};width:{w}%">{c}</span>' for c, w in zip(cells, widths))
    return f'<div style="{_RULE};{style}">{body}</div>'


def _path(path: str) -> str:
    """Its end, which tells most; the whole shows on hover."""
    short = path
    if len(path) > _SHORT:
        tail = path[-_SHORT:]
        short = "…" + tail[min((tail.find(s) for s in "\\/" if s in tail), default=0) :]
    return f'<span style="{_MONO}" title="{escape(common.plain(path))}">{safe(short)}</span>'


def header() -> str:
    return _line(common.LIBRARY_COLUMNS, style="font-weight:bold")


def lines(rows: Sequence[Library]) -> list[str]:
    found = []
    for prefix, row in zip(common.tree(rows), rows):
        name = f'<span style="{_MONO};white-space:pre-wrap">{prefix}{safe(row.name)}</span>'
        fine = row.healthy or row.status in (*HEALTHY, "blocked")
        status = safe(common.status(row)) if fine else f"<b>✗ {safe(common.status(row))}</b>"
        found.append(_line((name, status, safe(row.version), _path(common.location(row)))))
    return found


def inventory(diagnosis: Diagnosis) -> str:
    widths = (24, 12, 32, 32)
    rows = [
        (safe(i.name), safe(i.version), _path(i.path), safe(i.detail)) for i in diagnosis.inventory
    ]
    head = _line(common.ITEM_COLUMNS, widths, "font-weight:bold")
    return head + "".join(_line(row, widths) for row in rows) if rows else ""


def details(diagnosis: Diagnosis) -> str:
    """Where the loader looked, and the report to share."""
    body = ""
    for title, places in diagnosis.searches:
        items = [
            f'<li><span style="{_MONO}">{safe(place.folder)}</span> ({safe(place.rule)})</li>'
            for place in places[: common.MOST_PLACES]
        ]
        more = len(places) - len(items)
        body += f"<div>{safe(title)}:</div><ol>{''.join(items)}</ol>" + (
            f"and {more:,} more" if more else ""
        )
    share = "<div>Copy this. Your user name, home folder and host name are hidden.</div>"
    share += pre(markdown.render(diagnosis).split("\n"))
    return (fold("Where the loader looked", body) if body else "") + fold(
        "Report for a bug tracker", share
    )


def evidence(diagnosis: Diagnosis) -> str:
    faulty = [row for row in diagnosis.libraries if not row.healthy]
    body = header() + "".join(lines(faulty)) if faulty else ""
    if folded := common.folded(diagnosis):
        body += fold(f"Show the {folded}", header() + "".join(lines(diagnosis.libraries)))
    return frame(body + inventory(diagnosis) + details(diagnosis))


def render(diagnosis: Diagnosis) -> str:
    return verdict(diagnosis) + evidence(diagnosis)


def one_line(diagnosis: Diagnosis, line: str) -> str:
    return frame(box("warning", fold(f"<b>Warning:</b> {safe(line)}", render(diagnosis))))
