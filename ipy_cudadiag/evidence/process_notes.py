"""A process that has gone, as its notes describe it."""

from __future__ import annotations

import ast
import os
import re
import sys
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from .. import loaders
from ..inside.notes import is_noted
from ..loaders.process import LinuxProcess, Process, tidied
from ..loaders.request import LoadRequest
from ..model import Step
from . import Death, watched

_FATAL = re.compile(r"(?:Fatal Python error|Windows fatal exception): (.*)")
_FRAME = re.compile(r'(?m)^  (File ".*", line \d+) (in .*)$')
_NOT_THE_USERS = re.compile(r"<frozen |[\\/]ipy_cudadiag[\\/]inside[\\/]")
_THE_KERNELS = re.compile(r"[\\/]IPython[\\/]core[\\/]interactiveshell")
_SHOWN_FRAMES = 12


class ProcessNotes:
    """`notes` and `stack` are the texts of the two files of `inside.notes`."""

    def __init__(self, notes: str, stack: str, lost_some: bool = False) -> None:
        self.events: list[tuple[str, Any]] = []
        for line in notes.splitlines():
            with suppress(ValueError, SyntaxError, TypeError):  # a line that was cut short
                kind, value = ast.literal_eval(line)
                self.events.append((kind, value))
        self._stack = stack
        last = dict(self.events)
        self.start: dict[str, Any] = last.get("start", {})
        self.raised: dict[str, Any] | None = last.get("raised")
        self.is_cut_short = "full" in last or lost_some
        self.ended = "end" in last or self.is_cut_short
        self.state = self._state()

    @property
    def is_usable(self) -> bool:
        return bool(self.start) and "prefix" in self.state

    def _state(self) -> dict[str, Any]:
        state: dict[str, Any] = {}
        for news in (value for kind, value in self.events if kind == "state"):
            grown = {
                key: (
                    *(item for item in state.get(key, ()) if item not in news[key][1]),
                    *news[key][0],
                )
                for key in news.keys() & ("loaded", "modules")
            }
            state.update(news, **grown)
        return state

    @property
    def crashed(self) -> bool:
        """On Windows, faulthandler also logs faults that the program then handles."""
        return bool(_FATAL.search(self._stack)) and (os.name != "nt" or not self.ended)

    def failed_loads(self) -> list[LoadRequest]:
        """None of them is final: the next process will try again."""
        failed = watched.failed_loads(self.events, self.state.get("sys_path", ()))
        return [r._replace(policy=r.policy._replace(final=False)) for r in failed]

    def death(self, status: int | None) -> Death:
        loads = [event for event in self.events if event[0] in ("loading", "loaded", "failed")]
        loading = loads[-1][1] if loads and loads[-1][0] == "loading" else ""
        *_, how, dump = ["", "", *_FATAL.split(self._stack)[1:]]
        frames = []
        for place, function in _FRAME.findall(dump):  # the innermost first
            if _THE_KERNELS.search(place):
                break
            frames += [] if _NOT_THE_USERS.search(place) else [f"{place}, {function.strip()}"]
        return Death(status, loading, how.strip(), tuple(frames[:_SHOWN_FRAMES][::-1]))

    def process(self) -> Process:
        """What the notes do not hold is the same as in this process."""
        here = loaders.current_process()
        if not self.is_usable:
            return here
        state = {f.name: self.state[f.name] for f in fields(here) if f.name in self.state}
        others = {k: v for k, v in here.environ.items() if not is_noted(k)}
        state.update(
            environ={**others, **state["environ"]},
            startup_environ={},
            modules=frozenset(state["modules"]),
            image=self.start["image"],
            in_ipython=here.in_ipython,
        )
        process = replace(here, **state)
        return self._on_linux(process) if isinstance(process, LinuxProcess) else process

    def _on_linux(self, process: LinuxProcess) -> Process:
        first = next(value for kind, value in self.events if kind == "state")
        loaded = tidied(process.loaded, process.cwd)
        shared = [value[0] for kind, value in self.events if kind == "loaded" and value[1]]
        is_ours, is_global = process.version == sys.version_info[:3], process.is_global
        return replace(
            process,
            loaded=loaded,
            replaced=frozenset(),
            started=0.0,
            startup_path=first["environ"].get("LD_LIBRARY_PATH", ""),
            ctypes_module=next((p for p in loaded if "/_ctypes." in p), process.image),
            assumed_steps=tuple(Step("share", name) for name in dict.fromkeys(shared)),
            is_global=lambda name, version: (
                is_global(name, version) or (not is_ours and name.startswith((b"Py", b"_Py")))
            ),
        )
