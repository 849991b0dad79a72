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
_MARKS = {"can use the GPU": "✓", "cannot use the GPU": "✗", "not checked": "?"}
_MONO = "font-family:var(--jp-code-font-family,monospace),monospace;font-size:12.5px"
_RULE = "border-bottom:1px solid rgba(128,128,128,.25)"
_SHORT = 36
# Where a front end strips scripts, it strips the style too, and the button stays hidden.
_COPY = (
    "<style>button.cudadiag-copy[onclick]{display:block!important}</style>"
    '<button class="cudadiag-copy" style="display:none;float:right;margin:4px;cursor:pointer" '
    'onclick="getSelection().selectAllChildren(this.nextElementSibling);'
    "const text=this.nextElementSibling.textContent;"
    "navigator.clipboard?navigator.clipboard.writeText(text):document.execCommand('copy');"
    "this.textContent='Copied'\">Copy</button>"
)


def safe(text: str) -> str:
    # A dollar sign on its own cannot start a formula, should a front end typeset this anyway.
    return escape(common.plain(text)).replace("$", "<span>$</span>")


def frame(body: str) -> str:
    style = "line-height:1.5;text-align:left;overflow-wrap:anywhere"
    return f'<div class="cudadiag tex2jax_ignore mathjax_ignore" style="{style}">{body}</div>'


def pre(lines: Iterable[str], more_style: str = "") -> str:
    style = f"{_MONO};margin:4px 0;padding:6px 10px;white-space:pre-wrap;line-height:1.4"
    body = "\n".join(map(safe, lines))
    return f'<pre style="{style};background-color:rgba(128,128,128,.13);{more_style}">{body}</pre>'


def copyable(lines: Iterable[str]) -> str:
    """Without the button, one click still selects all of it."""
    return f"<div>{_COPY}{pre(lines, 'user-select:all;min-height:20px')}</div>"


def fold(summary: str, body: str) -> str:
    style = "cursor:pointer;display:list-item"
    return f'<details><summary style="{style}">{summary}</summary>{body}</details>'


def box(kind: str, body: str) -> str:
    return (
        f'<div style="border-left:4px solid {_BARS[kind]};padding:2px '
        f'12px;margin:6px 0">{body}</div>'
    )


def _fix(fix: Fix, first: bool) -> str:
    label = "<b>Fix:</b> " if first else ""
    body = f'<div style="margin-top:6px">{label}{safe(common.title(fix, first))}</div>'
    body += copyable(common.code_lines(fix)) if fix.code else ""
    if (first or fix.live) and (magic := common.how_to_apply(fix)):
        body += faint(f"No button? Paste that into a cell, or run <code>{magic}</code>")
    return body


def faint(body: str) -> str:
    return f'<div style="opacity:.75">{body}</div>'


def _finding(finding: Finding, fixes: Sequence[Fix], leads: bool, doubt: bool) -> str:
    head = f"<b>{common.label(finding)}:</b> {safe(finding.summary)}"
    body = "".join(f"<div>{safe(line)}</div>" for line in finding.evidence)
    body += _fix(fixes[0], first=True) if fixes else ""
    if fixes[1:]:
        body += fold("Other ways", "".join(_fix(fix, first=False) for fix in fixes[1:]))
    colour = "note" if finding.code == "not-recognised" else finding.severity
    if body and finding.severity != "error" and not doubt:
        return box(colour, fold(head, body))
    return box(colour, f'<div style="font-size:{110 if leads else 100}%">{head}</div>{body}')


def verdict(diagnosis: Diagnosis) -> str:
    parts = [
        box("note", f"<b>Applied:</b> {safe(fix.summary)}{pre(common.code_lines(fix))}")
        for fix in diagnosis.applied
    ]
    if headline := common.headline(diagnosis):
        colour = "ok" if diagnosis.verdict == "ok" else "note"
        parts.append(box(colour, f"<b>{headline[0]}:</b> {safe(headline[1])}"))
    for use in common.gpu_uses(diagnosis):
        parts.append(
            f"<div>{_MARKS[use.answer]} <b>{safe(use.package)}</b>: {use.answer}. "
            f"{safe(use.why)}</div>"
        )
    doubts = diagnosis.doubts[:1] if diagnosis.ok else []
    for index, (finding, fixes) in enumerate(common.unrepeated(diagnosis)):
        parts.append(_finding(finding, fixes, not index and not diagnosis.ok, finding in doubts))
    return frame("".join(parts) + "".join(faint(safe(note)) for note in diagnosis.notes))


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        body = ""
        for column, cell in zip(columns, cells):
            wrap = "white-space:nowrap" if column == "Version" else "overflow-wrap:break-word"
            style = f"{_RULE};{wrap};text-align:left;vertical-align:top;padding:3px 10px 3px 0"
            body += f'<{tag} style="{style}">{cell}</{tag}>'
        return f'<tr style="background:none">{body}</tr>'

    body = line(columns, "th") + "".join(line(row, "td") for row in rows)
    style = "width:100%;table-layout:auto;border-collapse:collapse;font-size:inherit;margin:4px 0"
    return f'<div style="overflow-x:auto"><table style="{style}">{body}</table></div>'


def _path(path: str) -> str:
    """Its end, which tells most; the whole shows on hover."""
    short = path
    if len(path) > _SHORT:
        tail = path[-_SHORT:]
        short = "…" + tail[min((tail.find(s) for s in "\\/" if s in tail), default=0) :]
    return f'<span style="{_MONO}" title="{escape(common.plain(path))}">{safe(short)}</span>'


def libraries(rows: Sequence[Library]) -> str:
    cells = []
    for prefix, row in zip(common.tree(rows), rows):
        name = f'<span style="{_MONO};white-space:pre">{prefix}{safe(row.name)}</span>'
        fine = row.healthy or row.status in (*HEALTHY, "blocked")
        status = safe(common.status(row)) if fine else f"<b>✗ {safe(common.status(row))}</b>"
        cells.append((name, status, safe(row.version), _path(common.location(row))))
    return _table(common.LIBRARY_COLUMNS, cells) if rows else ""


def tables(diagnosis: Diagnosis) -> str:
    """The faulty libraries, and the inventory."""
    items = [
        (safe(i.name), safe(i.version), _path(i.path), safe(i.detail)) for i in diagnosis.inventory
    ]
    faulty = libraries([row for row in diagnosis.libraries if not row.healthy])
    return faulty + (_table(common.ITEM_COLUMNS, items) if items else "")


def _searches(diagnosis: Diagnosis) -> str:
    body = ""
    for title, places in diagnosis.searches:
        items = [
            f'<li><span style="{_MONO}">{safe(place.folder)}</span> ({safe(place.rule)})</li>'
            for place in places[: common.MOST_PLACES]
        ]
        more = len(places) - len(items)
        body += f"<div>{safe(title)}:</div><ol>{''.join(items)}</ol>"
        body += f"and {more:,} more" if more else ""
    return body


def _for_a_tracker(diagnosis: Diagnosis) -> str:
    hidden = "Your user name, home folder, host name and what looks like a secret are hidden."
    return f"<div>{hidden}</div>" + copyable(markdown.render(diagnosis).split("\n"))


def details(diagnosis: Diagnosis, now: Diagnosis | None = None) -> dict[str, str]:
    """What is folded away, by its title. `now` is the same question after a fix."""
    every_library = libraries(diagnosis.libraries) if common.folded(diagnosis) else ""
    parts = {
        f"All {len(diagnosis.libraries)} libraries": every_library,
        "Where the loader looked": _searches(diagnosis),
        "Report for a bug tracker": _for_a_tracker(now or diagnosis),
    }
    return {title: body for title, body in parts.items() if body}


def evidence(diagnosis: Diagnosis, now: Diagnosis | None = None) -> str:
    folds = "".join(fold(title, body) for title, body in details(diagnosis, now).items())
    return frame(tables(diagnosis) + folds)


def render(diagnosis: Diagnosis) -> str:
    return verdict(diagnosis) + evidence(diagnosis)


def one_line(diagnosis: Diagnosis, line: str) -> str:
    return frame(box("warning", fold(f"<b>Warning:</b> {safe(line)}", render(diagnosis))))
