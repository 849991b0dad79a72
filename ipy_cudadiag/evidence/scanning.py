"""Finds a pattern in text that may be huge."""

from __future__ import annotations

import re
from typing import Iterator

from .. import limits


def matches(piece: str, cue: str, pattern: str, reach: int = 700) -> Iterator[re.Match[str]]:
    """Matches near each cue. Patterns never run over the whole text, which may be huge."""
    position = 0
    seen: set[str] = set()
    while len(seen) < 25 * limits.CLUES and (at := piece.find(cue, position)) >= 0:
        position = at + len(cue)
        line = (
            piece[max(at - reach, 0) : at].rpartition("\n")[2]
            + piece[at : at + reach].partition("\n")[0]
        )
        if line not in seen:
            seen.add(line)
            window = re.compile(pattern or re.escape(cue)).finditer(
                piece, max(at - reach, 0), at + reach
            )
            yield from (match for match in window if match.start() <= at < match.end() + len(cue))


def to_line_end(match: re.Match[str]) -> str:
    """From the start of the match to the end of its line, or of the string that holds it."""
    return (match[0] + first_field(match.string[match.end() : match.end() + 600])).rstrip()


def whole_line(match: re.Match[str]) -> str:
    """The same from the start of the line, or of the string or the long prefix that holds it."""
    before = match.string[max(match.start() - 200, 0) : match.start()]
    start = re.split(r"""\n|["'], *["']|[:=] *["']|[{]""", before)[-1]
    if len(start) > 100:
        start = re.split(r"[:.\]] ", start)[-1][-100:]
    return (start + to_line_end(match)).strip()


def first_field(text: str) -> str:
    """Up to the end of the line. In JSON or a repr, up to the next field, which may be a secret."""
    return re.split(r"""\n|["'], *["'{]|["']}""", text, maxsplit=1)[0]


def unescape(name: str) -> str:
    """Undo the doubling of backslashes in a repr or in JSON."""
    network = "\\" if re.match(r"\\\\", name) else ""
    return network + re.sub(r"\\+", r"\\", name.replace("\\'", "'"))
