"""Evidence from text: an exception's message, native output, or a pasted log."""

from __future__ import annotations

import re
from typing import Callable, Iterable, Iterator

from .. import limits
from ..disk import basename
from ..knowledge.messages import Message
from . import Clue, Evidence, FailedLoad, decoding, failed_loads, innermost_first
from .scanning import matches, unescape, whole_line

_PACKAGE_FILE = (
    r"(?:(?<![A-Za-z])[A-Za-z]:[\\/]|~[\\/]|(?<![\w.:])/)[^\n'\"<>|*?:]{0,260}?"
    r"(?:site|dist)-packages[\\/][^\s'\"<>|*?:,]{1,200}"
)
# Not the standard library's files, which are in the same place on many machines.
_TRACEBACK_FILE = r'File "((?:[A-Za-z]:[\\/]|/(?!usr/(?:local/)?lib|tmp/))[^"\n]{1,260}\.py)"'
_NEAR = 9000  # how far a message of several lines may reach on each side of its cue


class Reader:
    """`messages` gives the messages to look for. It is called only once there is text to read."""

    def __init__(self, messages: Callable[[], Iterable[Message]]) -> None:
        self._messages = messages

    def read(self, text: str, pasted: bool = False) -> Evidence:
        return self.read_pieces(decoding.pieces(text), pasted)

    def read_pieces(self, pieces: Iterable[str], pasted: bool = False) -> Evidence:
        loads: dict[object, FailedLoad] = {}
        clues: dict[object, Clue] = {}
        paths: list[str] = []
        for piece in map(decoding.clean, pieces):
            if len(loads) + len(clues) < limits.CLUES:
                for load in failed_loads.find(piece):
                    loads.setdefault(
                        (load.request.name, load.module, load.request.error.minimum), load
                    )
                for clue in self._clues(piece):
                    clues.setdefault((clue.message, *clue.details.values()), clue)
            if pasted:
                found = matches(piece, "-packages", _PACKAGE_FILE, 300)
                paths += [unescape(match[0]) for match in found]
                found = matches(piece, 'File "', _TRACEBACK_FILE, 300)
                paths = [*(unescape(match[1]) for match in found), *paths][-limits.CLUES :]
        kept = _without_repeats(list(loads.values()))[: limits.CLUES]
        return Evidence(
            tuple(kept),
            tuple(clues.values()),
            paths=tuple(paths),
            pasted=pasted,
            packages=_packages(paths),
        )

    def _clues(self, piece: str) -> Iterator[Clue]:
        for message in self._messages():
            reach = _NEAR if "(?s:" in message.pattern else 700
            for match in matches(piece, message.cue, message.pattern, reach):
                details = {key: unescape(text) for key, text in match.groupdict().items() if text}
                yield Clue(message, whole_line(match)[-400:], details)


def _packages(paths: Iterable[str]) -> tuple[str, ...]:
    found = (re.search(r"-packages[\\/](\w+)", path) for path in paths)
    return innermost_first(match[1] for match in found if match)


def _without_repeats(loads: list[FailedLoad]) -> list[FailedLoad]:
    """A framework that names the file that it asked for also repeats what the loader said."""
    blamed = {name for load in loads for name in load.names - {basename(load.request.name)}}
    kept = [load for load in loads if load.request.name not in blamed]
    return [k for k in kept if k.request.name or k.module or k.request.error.minimum] or kept
