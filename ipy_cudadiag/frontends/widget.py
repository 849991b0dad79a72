"""The buttons and the interactive table, shown below a report's verdict."""

from __future__ import annotations

from collections import deque
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, Callable, Iterator, Sequence

import ipywidgets as widgets

from ..api import changes
from ..api.state import STATE
from ..model import FixError, StepFix
from ..views import bundles, common, html

if TYPE_CHECKING:
    from ..api.state import Answer

_OPEN_PANELS = 50  # widgets live as long as the kernel, unless they are closed
_BUTTON_COLUMN = "104px"
_panels: deque[Panel] = deque()


class Panel:
    def __init__(
        self,
        shell: Any,
        run_again: Callable[[str], tuple[bool, list[Answer]]],
        answer: Answer,
        source: str,
        applied: Sequence[StepFix],
        verdict: Any,
    ) -> None:
        self._verdict = verdict  # the display handle of the output above
        self._run_again = run_again
        self._answer = answer
        self._applied = list(applied)
        # A click cannot wait for a cell with a top-level await.
        awaits = source and shell.should_run_async(
            source, transformed_cell=shell.transform_cell(source)
        )
        self._source = "" if awaits else source
        self._message = ""
        self._show_healthy = False
        self._parts: list[Any] = []
        self._output = widgets.Output()
        self._box = widgets.VBox()
        self._draw()
        _panels.append(self)
        if len(_panels) > _OPEN_PANELS:
            oldest = _panels.popleft()
            _close([*oldest._parts, oldest._output, oldest._box])

    def view(self) -> dict[str, object]:
        model = {"model_id": self._box.model_id, "version_major": 2, "version_minor": 0}
        return {"application/vnd.jupyter.widget-view+json": model}

    def _keep(self, widget: Any) -> Any:
        self._parts.append(widget)
        return widget

    def _html(self, body: str, **layout: str) -> Any:
        return self._keep(widgets.HTML(html.frame(body), layout={"margin": "0", **layout}))

    def _button(self, label: str, tip: str, action: Callable[[], object], **more: Any) -> Any:
        layout = {"width": "auto", "flex": "0 0 auto", **more.pop("layout", {})}
        # ipywidgets sets both as text, never as markup.
        button = widgets.Button(description=common.plain(label), tooltip=tip, layout=layout, **more)
        button.on_click(lambda _: self._click(action))
        return self._keep(button)

    def _row(self, children: Sequence[Any], **layout: str) -> Any:
        return self._keep(widgets.HBox(children, layout={"align_items": "center", **layout}))

    def _draw(self) -> None:
        old, self._parts = self._parts, []
        diagnosis = self._answer.diagnosis
        children = self._actions()
        if self._message:
            children.append(self._html(f"<b>{html.safe(self._message)}</b>"))
        children += [self._output, *self._table()]
        children.append(self._html(html.inventory(diagnosis) + html.details(diagnosis)))
        self._box.children = children
        _close(old)

    def _actions(self) -> list[Any]:
        diagnosis = self._answer.diagnosis
        fix = None if diagnosis.ok else diagnosis.recommended
        needs_restart = diagnosis.after_restart or any(applied.restart for applied in self._applied)
        can_rerun = bool(self._source) and not needs_restart and bool(fix or self._applied)
        buttons = list(self._main_buttons(fix, can_rerun))
        rows = [self._row(buttons, flex_flow="row wrap")] if buttons else []
        for other in diagnosis.live_fixes:
            if other != fix and not other.restart:
                button = self._button("Use this", other.code, partial(self._apply, other))
                rows.append(
                    self._row([button, self._html(html.safe(other.summary), margin="0 8px")])
                )
        return [*rows, self._what_a_rerun_runs()] if can_rerun else rows

    def _main_buttons(self, fix: StepFix | None, can_rerun: bool) -> Iterator[Any]:
        waiting = self._answer.diagnosis.after_restart
        if fix and not fix.restart:
            if can_rerun:
                both = partial(self._apply, fix, rerun=True)
                yield self._button("Apply and re-run", fix.code, both, button_style="primary")
            style = "" if can_rerun else "primary"
            yield self._button("Apply", fix.code, partial(self._apply, fix), button_style=style)
        elif can_rerun:
            yield self._button("Re-run", self._source, self._rerun)
        if self._applied:
            yield self._button("Undo", "Revert the latest fix", self._undo)
        if self._applied or waiting:
            tip = "Apply it again whenever %load_ext ipy_cudadiag runs in this Python environment"
            yield self._button("Remember", tip, lambda: self._remember(waiting))

    def _what_a_rerun_runs(self) -> Any:
        lines = self._source.strip().split("\n")
        first = f"<code>{html.safe(lines[0][:80])}</code>"
        more = f" and {len(lines) - 1} more line{'s' * (len(lines) > 2)}" if lines[1:] else ""
        summary = f"A re-run runs the whole cell that failed: {first}{more}"
        return self._html(html.fold(summary, html.pre(lines)))

    def _table(self) -> list[Any]:
        diagnosis = self._answer.diagnosis
        rows = [row for row in diagnosis.libraries if self._show_healthy or not row.healthy]
        gutter = f"0 {_BUTTON_COLUMN} 0 0" if any(row.fix for row in rows) else "0"
        parts = [self._html(html.header(), margin=gutter)] if rows else []
        for fix, group in groupby(zip(rows, html.lines(rows)), lambda pair: pair[0].fix):
            lines = [line for _, line in group]
            if not fix or fix.restart:
                parts.append(self._html("".join(lines), margin=gutter))
                continue
            label = "Preload" if fix.steps[0].action == "preload" else "Add folder"
            layout = {"flex": f"0 0 {_BUTTON_COLUMN}", "margin": "1px 0"}
            for line in lines:
                action = partial(self._apply, fix)
                button = self._button(label, fix.code, action, layout=layout)
                parts.append(self._row([self._html(line, flex="1 1 0", min_width="0"), button]))
        if folded := common.folded(diagnosis):
            toggle = widgets.Checkbox(
                self._show_healthy,
                description=f"Show the {folded}",
                indent=False,
                layout={"width": "auto"},
            )
            toggle.observe(self._toggle, "value")
            parts.append(self._keep(toggle))
        return parts

    def _toggle(self, change: Any) -> None:
        self._show_healthy = change["new"]
        self._draw()

    def _click(self, action: Callable[[], object]) -> None:
        for part in self._parts:
            if isinstance(part, widgets.Button):
                part.disabled = True
        self._applied = [fix for fix in self._applied if fix in STATE.fixes]
        try:
            action()
        except FixError as error:
            self._message = str(error)
        except Exception as fault:
            self._message = f"That failed, through a fault of cudadiag's own ({fault!r:.200})."
        finally:
            self._draw()
            self._verdict.update(bundles.verdict(self._answer.diagnosis, self._applied), raw=True)

    def _update(self, answer: Answer) -> None:
        STATE.last_answer = self._answer = answer

    def _apply(self, fix: StepFix, rerun: bool = False) -> None:
        changes.apply(fix)
        if fix in STATE.fixes and fix not in self._applied:
            self._applied.append(fix)
        self._update(self._answer.again())
        self._message = (
            "Now run your code again." if self._answer.diagnosis.ok and self._source else ""
        )
        if rerun:
            self._rerun()

    def _undo(self) -> None:
        self._message = (
            changes.undo_and_tell(self._applied.pop()) if self._applied else "Already undone."
        )
        self._update(self._answer.again())

    def _remember(self, waiting: StepFix | None) -> None:
        self._message = changes.remember(waiting)
        self._message += " Restart the kernel, and run that line first." if waiting else ""

    def _rerun(self) -> None:
        self._output.clear_output()
        with self._output:
            succeeded, answers = self._run_again(self._source)
        if answers:
            self._update(answers[-1])
        if succeeded:
            remains = "The re-run finished, but a problem remains."
            self._message = "The re-run succeeded." if self._answer.diagnosis.ok else remains
        elif answers:
            self._message = "The re-run failed; the report above is about that failure."
        else:
            self._message = "The re-run failed, with an error that is not about a library."


def _close(parts: Sequence[Any]) -> None:
    for part in parts:
        for widget in (getattr(part, "style", None), part.layout, part):
            if widget:
                widget.close()
