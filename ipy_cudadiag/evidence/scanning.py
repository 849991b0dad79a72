"""Finds a pattern in text that may be huge."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import groupby
from typing import Iterator

_ONE_LINE, _SEVERAL_LINES = 700, 9000  # how far a message may reach on each side of its cue


class Scan:
    """One piece of text. A pattern runs only near its cue, which is found in any case."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._lower = text.replace("İ", "I").lower()  # the one letter that grows in lower case
        # A log has few different words, so most cues are ruled out without reading it again.
        self._words = " ".join(set(self._lower.split()))
        self._places: dict[str, list[int]] = {}

    def matches(self, cue: str, pattern: str = "") -> Iterator[re.Match[str]]:
        cue = cue or _literal_in(pattern)
        if _longest_word(cue) not in self._words:
            return
        cue = cue.lower()
        reach = _SEVERAL_LINES if "(?s:" in pattern else _ONE_LINE
        if cue not in self._places:
            self._places[cue] = list(self._find(cue))
        # Cues that stand close together share one search.
        for _, group in groupby(self._places[cue], lambda at: at // (8 * reach)):
            places, search = list(group), re.compile(pattern or f"(?i){re.escape(cue)}").finditer
            for match in search(self._text, max(places[0] - reach, 0), places[-1] + reach):
                if any(match.start() - len(cue) < at < match.end() + len(cue) for at in places):
                    yield match

    def _find(self, cue: str) -> Iterator[int]:
        """A line that repeats is taken once."""
        text, position, seen = self._lower, 0, set()
        while (at := text.find(cue, position)) >= 0:
            position = at + len(cue)
            start = text.rfind("\n", max(at - _ONE_LINE, 0), at) + 1 or max(at - _ONE_LINE, 0)
            line = (text[start:at], text[at : at + _ONE_LINE].partition("\n")[0])
            if line not in seen:
                seen.add(line)
                yield at


@lru_cache(maxsize=None)
def _literal_in(pattern: str) -> str:
    """The longest plain text outside its groups. Empty if the whole pattern has alternatives."""
    plain, groups = re.sub(r"\\.|\[(?:\\.|[^]])*]", ".", pattern), 1
    while groups:
        plain, groups = re.subn(r"\([^()]*\)", ".", plain)
    return "" if "|" in plain else max(re.split(r".(?:[?*]|{[\d,]+})\??|[.+?^$]", plain), key=len)


@lru_cache(maxsize=None)
def _longest_word(cue: str) -> str:
    return max(cue.lower().split(), key=len)


def to_line_end(match: re.Match[str]) -> str:
    """From the start of the match to the end of its line, or of the string that holds it."""
    return (match[0] + first_field(match.string[match.end() : match.end() + 600])).rstrip()


def whole_line(match: re.Match[str]) -> str:
    """The same from the start of the line, or of the string or the long prefix that holds it."""
    if match[0].count("\n") > 1:  # of a long passage, the line that it leads to
        return to_line_end(match).rpartition("\n")[2].strip()
    before = match.string[max(match.start() - 200, 0) : match.start()]
    start = re.split(r"""\n|["'], *["']|[:=] *["']|[{]""", before)[-1]
    if len(start) > 100:
        start = re.split(r"[:.\]] ", start)[-1]
    if len(start) > 100:
        start = start[-100:].split(" ", 1)[-1]  # from the start of a word
    return (start + to_line_end(match)).strip()


def first_field(text: str) -> str:
    """Up to the end of the line. In JSON or a repr, up to the next field, which may be a secret."""
    return re.split(r"""\n|["'], *["'{]|["']}""", text, maxsplit=1)[0]


def unescape(name: str) -> str:
    """Undo the doubling of backslashes in a repr or in JSON."""
    network = "\\" if re.match(r"\\\\", name) else ""
    return network + re.sub(r"\\+", r"\\", name.replace("\\'", "'"))
