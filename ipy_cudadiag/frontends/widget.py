"""The buttons and the live table. While they work, they stand in for the report's static record."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, NamedTuple

import ipywidgets as widgets

from ..api import changes
from ..model import FixError, StepFix
from ..views import bundles, html
from ..views import install as install_view
from . import rerun
from .story import Story

_CLASS = "cudadiag-panel"
_DEAD = "jupyter-widgets-disconnected"  # front ends mark a view so when its kernel has gone


class Action(NamedTuple):
    label: str
    tip: str
    run: Callable[[], object]


class Panel:
    """Its widgets are made once and then updated, so that focus and open folds survive a click."""

    def __init__(
        self, shell: Any, story: Story, run_again: Callable[[Story], None], name: str
    ) -> None:
        self._kernel = shell.kernel
        self._story = story
        self._run_again = run_again
        self._can_rerun = rerun.is_possible(shell, story.source)
        self._parts: list[Any] = []
        self._actions: dict[Any, Action] = {}
        self._buttons: list[Any] = []
        self._rows: list[Any] = []
        self._bar = self._keep(widgets.HBox(layout={"flex_flow": "row wrap"}))
        self._others = self._keep(widgets.VBox())
        self._code, self._progress, self._tables = self._html(), self._html(), self._html()
        self._output = self._keep(widgets.Output())
        self._folds = self._keep(widgets.Accordion(selected_index=None))
        style = self._html(
            f"<style>.{_CLASS}.{_DEAD},body:has(.{name}-live:not(.{_DEAD})) .{name}"
            "{display:none!important}</style>"
        )
        style.layout.display = "none"
        parts = [self._bar, self._others, self._code, self._progress, self._output, self._tables]
        self._box = self._keep(widgets.VBox([style, *parts, self._folds]))
        self._box.add_class(_CLASS).add_class(f"{name}-live")
        self.draw()

    def view(self) -> dict[str, object]:
        model = {"model_id": self._box.model_id, "version_major": 2, "version_minor": 0}
        return {"application/vnd.jupyter.widget-view+json": model, "text/plain": ""}

    def close(self) -> None:
        for part in self._parts:
            for widget in filter(None, (getattr(part, "style", None), part.layout, part)):
                widget.close()

    def _keep(self, widget: Any) -> Any:
        self._parts.append(widget)
        return widget

    def _html(self, body: str = "") -> Any:
        return self._keep(widgets.HTML(body, layout={"margin": "0"}))

    def _button(self) -> Any:
        button = self._keep(widgets.Button(layout={"width": "auto", "flex": "0 0 auto"}))
        button.on_click(self._clicked)
        return button

    def draw(self) -> None:
        history = self._story.history
        self._actions.clear()
        self._draw_buttons()
        self._draw_other_fixes()
        self._code.value = self._what_a_rerun_runs() if self._offers_a_rerun else ""
        if self._story.preview:
            self._code.value = install_view.as_html(self._story.preview)
        self._progress.value = bundles.progress(history)
        self._tables.value = html.frame(html.tables(history.now))
        details = html.details(history.first, history.now)
        if not self._folds.children:
            self._folds.children = [self._html() for _ in details]
            self._folds.selected_index = None
        for index, (title, body) in enumerate(details.items()):
            self._folds.set_title(index, title)
            self._folds.children[index].value = html.frame(body)

    def _label(self, button: Any, action: Action | None) -> None:
        button.layout.display = None if action else "none"
        if action:
            # ipywidgets sets both as text, never as markup.
            button.description, button.tooltip = action.label, action.tip
            self._actions[button] = action

    def _draw_buttons(self) -> None:
        actions = self._main_actions()
        if any(actions) and not self._buttons:
            self._bar.children = self._buttons = [self._button() for _ in actions]
        first = next(filter(None, actions[:3]), None)
        for button, action in zip(self._buttons, actions):
            self._label(button, action)
            button.button_style = "primary" if action is first and (self._fix or actions[0]) else ""

    @property
    def _fix(self) -> StepFix | None:
        now = self._story.now
        fix = now.recommended if not now.ok or now.doubts else None
        leads = any(finding.fixes[:1] == (fix,) for finding in now.findings)
        return fix if fix and leads and not fix.restart else None

    @property
    def _offers_a_rerun(self) -> bool:
        story = self._story
        needs_restart = story.needs_restart or any(fix.restart for fix in story.to_remember)
        return (
            self._can_rerun and not needs_restart and bool(self._fix or story.history.has_changed)
        )

    def _main_actions(self) -> list[Action | None]:
        """One place for each button. None hides it."""
        story, fix = self._story, self._fix
        again = Action("Re-run", story.source, self._rerun)
        if fix:
            again = Action("Apply and re-run", fix.code, partial(self._apply_and_rerun, fix))
        undoable = [applied for applied in story.applied if applied.can_be_undone]
        keep = Action("Remember", "Apply this fix whenever the extension is loaded", story.remember)
        wider = None
        if story.to_remember and all(map(changes.is_remembered, story.to_remember)):
            keep = Action("Forget", "Stop applying this fix after a restart", story.forget)
            wider = self._remember_everywhere()
        if story.preview:
            go = Action("Install now", "Make the changes that are listed", self._install)
            cancel = Action("Cancel", "Change nothing", partial(setattr, story, "preview", None))
            return [go if story.preview.changes else None, None, cancel, None, None, None]
        plan = Action(
            "Install…", "Show what it would change; nothing changes yet", self._plan_install
        )
        can_install = story.now.installs and not fix and not story.needs_restart
        return [
            plan if can_install else None,
            again if self._offers_a_rerun else None,
            Action("Apply", fix.code, partial(story.apply, fix)) if fix else None,
            Action("Undo", "Revert this fix", partial(story.undo, undoable[-1]))
            if undoable
            else None,
            keep if story.to_remember else None,
            wider,
        ]

    def _remember_everywhere(self) -> Action | None:
        tip = "Apply the remembered fixes in every Python of this environment, scripts included"
        action = Action("Remember everywhere", tip, partial(self._story.remember, everywhere=True))
        return None if changes.applies_everywhere() else action

    def _other_fixes(self) -> dict[StepFix, tuple[str, str]]:
        """The alternatives, and the parts of a fix that concern one row, with their words."""
        now = self._story.now
        found = {fix: ("Use this", fix.summary) for fix in now.live_fixes if fix != self._fix}
        whole = [fix.steps for fix in now.live_fixes]
        for row in now.libraries:
            if row.fix and row.fix.steps not in whole:
                label = "Preload" if row.fix.steps[0].loads else "Add folder"
                found.setdefault(row.fix, (label, f"Only for {row.name}"))
        return {fix: words for fix, words in found.items() if not fix.restart}

    def _draw_other_fixes(self) -> None:
        others = self._other_fixes()
        while len(self._rows) < len(others):
            row = widgets.HBox([self._button(), self._html()], layout={"align_items": "center"})
            self._rows.append(self._keep(row))
        for row, (fix, (label, words)) in zip(self._rows, others.items()):
            self._label(row.children[0], Action(label, fix.code, partial(self._story.apply, fix)))
            row.children[1].value = html.frame(f"&nbsp;{html.safe(words)}")
        for row in self._rows[len(others) :]:
            self._label(row.children[0], None)
        self._others.children = self._rows[: len(others)]

    def _what_a_rerun_runs(self) -> str:
        lines = self._story.source.strip().split("\n")
        summary = "A re-run runs the cell as it was when it failed, without your later edits"
        return html.frame(html.fold(summary, html.pre(lines)))

    def _clicked(self, button: Any) -> None:
        if action := self._actions.get(button):
            rerun.on_main_thread(self._kernel, partial(self._act, action))
        if button not in self._actions and self._actions and hasattr(button, "focus"):
            next(iter(self._actions)).focus()  # ipywidgets 8 and newer

    def _act(self, action: Action) -> None:
        story = self._story
        try:
            action.run()
        except FixError as error:
            story.message = str(error)
        except KeyboardInterrupt:
            story.message = "Interrupted."
        except Exception as fault:
            story.message = f"That failed, through a fault of cudadiag's own ({fault!r:.200})."
        if not story.output:
            self._output.outputs = ()
        story.make_latest()
        story.on_change()

    def _report_progress(self, line: str) -> None:
        if line.strip():
            self._progress.value = html.frame(
                f"<b>{html.safe(self._story.message)}</b>{html.pre([line[:200]])}"
            )

    def _busy(self, message: str) -> None:
        self._story.message = f"{message} To stop, interrupt the kernel."
        self._progress.value = bundles.progress(self._story.history)
        for button in self._buttons:
            self._label(button, None)
        self._actions.clear()

    def _plan_install(self) -> None:
        self._busy("Asking the package manager what it would change…")
        self._story.plan_install(self._report_progress)
        self._story.message = ""

    def _install(self) -> None:
        self._busy("Installing…")
        self._code.value = ""
        if self._story.install(self._report_progress) and self._can_rerun:
            installed = self._story.message
            self._rerun()
            self._story.message = f"{installed} {self._story.message}"

    def _apply_and_rerun(self, fix: StepFix) -> None:
        # Unless another fix is now called for, the re-run shows whether anything is left.
        if self._story.apply(fix) or not self._fix:
            self._rerun()

    def _rerun(self) -> None:
        self._story.refresh()
        self._story.message = "Running the cell again…"
        self.draw()
        self._output.clear_output()
        with self._output:
            self._run_again(self._story)
