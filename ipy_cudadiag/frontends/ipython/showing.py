"""Shows a report: as notebook outputs that follow what happens to it, or as text in a terminal."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import Any, Callable

from IPython.display import display

from ...views import text
from ...views.common import plain, quiet_line
from ...views.html import controls, record
from ..progress import shows_html
from .live_report import LiveReport

# In a saved notebook, JupyterLab says "model not found" where the card was. A style sheet in the
# record would show as text in a sanitised export; this output is left out of one.
_WITHOUT_THE_DEAD_CARD = """\
if (!document.getElementById("cudadiag-saved")) document.head.insertAdjacentHTML("beforeend",
  `<style id="cudadiag-saved">.jp-OutputArea-child:has(.cudadiag-record) + * + .jp-OutputArea-child
  > .jp-OutputArea-output:not(:has(*)) {display: none}</style>`)"""


def as_text(message: str) -> None:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(f"\n{message}".encode(encoding, "backslashreplace").decode(encoding))


def one_line(shell: Any, line: str, more: str) -> None:
    plain_line = plain(f"cudadiag: {line} For more, run: {more}")
    if shows_html(shell):
        display({"text/html": record.one_line(line, more), "text/plain": plain_line}, raw=True)
    else:
        as_text(plain_line)


def report(
    shell: Any, report: LiveReport, run_again: Callable[[LiveReport], None] | None
) -> Callable[[], None]:
    """Without `run_again` there is no live card. Returns a function that closes that."""
    if not shows_html(shell):
        now = report.now
        as_text(plain(quiet_line(now)) if now.is_quiet else text.render(now, magics=True))
        return lambda: None
    name, card, first = f"cudadiag-{os.urandom(6).hex()}", None, report.first.diagnosis
    has_buttons = bool(run_again and (first.live_fixes or first.installs or report.to_remember))

    def saved() -> dict[str, str]:
        history = report.history
        return {
            "text/html": record.render(history, name, has_buttons),
            "text/plain": history.as_text(),
        }

    def update() -> None:
        if card:
            card.draw()
        handle.update(saved(), raw=True)

    handle = display(saved(), raw=True, display_id=True)  # before the cost of the widgets
    report.on_change = update
    with suppress(ImportError):  # a broken environment may have a broken ipywidgets
        if run_again:
            from .widget import Card

            card = Card(shell, report, run_again, name)
            script = controls.KEEP_FOCUS + _WITHOUT_THE_DEAD_CARD
            display({"application/javascript": script, "text/plain": ""}, raw=True)
            display(card.view(), raw=True)
    return card.close if card else lambda: None
