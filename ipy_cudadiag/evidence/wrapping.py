"""The ways in which text may have looked before it was wrapped, framed or given prefixes.

Whether a line was wrapped cannot always be told, so the caller reads each and keeps the best.
"""

from __future__ import annotations

import re
from itertools import groupby
from typing import Iterator, Sequence

_USUAL_WIDTHS = (72, 76, 79, 80, 100, 110, 116, 119, 120, 132)
_NARROWEST, _WIDEST = 40, 250
_SMALL = 1 << 16
# What launchers, containers, CI services and mail put before each line.
_PREFIX = re.compile(
    r"(?m)^(?:\[(?:rank|default)\d+\]: ?|[\w.-]{1,60} +\| |#\d+ \d+\.\d+ |> |E {3}"
    r"|\d{4}-\d\d-\d\dT[\d:.]+Z |\([\w -]{1,60} pid=\d+[^)\n]{0,40}\) "
    r"|(?:ERROR|WARNING|INFO) \d\d-\d\d [\d:]{8}(?: \[?[\w./]+:\d+\])? )+"
)
_PANEL = re.compile(r" *[│┃║] (.*) [│┃║] *")
_STARTS_A_LINE = re.compile(
    r' *(?:File ["~/]|Traceback \(|[\w.]+(?:Error|Exception|Warning): |\d{4}-\d\d-\d\d |[╭╰]|$)'
)
_ENDS_A_LINE = re.compile(r"^[╭╰]|, in [\w<>]+$")


def without_prefixes(text: str) -> str:
    return _PREFIX.sub("", text)


def candidates(text: str) -> list[str]:
    """The likeliest first."""
    lines = list(_out_of_panels(text.split("\n")) if re.search("[│┃║]", text) else text.split("\n"))
    return list(dict.fromkeys(text.replace("╭ ", "") for text in _unwrapped(lines, len(text))))


def _unwrapped(lines: Sequence[str], size: int) -> list[str]:
    as_it_is = without_prefixes("\n".join(lines))
    lengths = [len(line) for line in lines if not line.startswith(("╭", "╰"))]
    widest = max(lengths, default=0)
    found = [as_it_is]
    if _NARROWEST <= widest <= _WIDEST:
        full, nearly = lengths.count(widest), sum(length > widest - 12 for length in lengths)
        if widest in _USUAL_WIDTHS or full > 1:
            found.insert(0 if 2 * full > nearly else 1, _rejoined(lines, widest, by_words=False))
        if size < _SMALL or 20 * nearly > len(lines):
            found.append(_rejoined(lines, widest, by_words=True))
    # A word that is longer than a line may have been left whole.
    widest = max((len(line) for line in lines if " " in line.strip()), default=0)
    if _NARROWEST <= widest <= _WIDEST and size < _SMALL:
        found.append(_rejoined(lines, widest, by_words=True))
    return found


def as_one_line(text: str) -> str:
    """The last resort, for a message that was wrapped with an indent."""
    return " ".join(without_prefixes(text).split()) if len(text) < _SMALL else ""


def _out_of_panels(lines: Sequence[str]) -> Iterator[str]:
    for framed, group in groupby(lines, lambda line: bool(_PANEL.fullmatch(line))):
        if framed:
            inner = [_PANEL.sub(r"\1", line) for line in group]
            text = _rejoined([line.rstrip() for line in inner], len(inner[0]), by_words=True)
            # Marked as whole lines, which are left alone when the rest is joined.
            yield from (f"╭ {line}" for line in text.split("\n"))
        else:
            yield from group


def _rejoined(lines: Sequence[str], width: int, by_words: bool) -> str:
    parts = [without_prefixes(lines[0])]
    for line, following in zip(lines, map(without_prefixes, lines[1:])):
        parts += [_joint(line, following, width, by_words), following]
    return "".join(parts)


def _joint(line: str, following: str, width: int, by_words: bool) -> str:
    if _STARTS_A_LINE.match(following) or _ENDS_A_LINE.search(line):
        return "\n"
    if not by_words:  # a space in the last column is often lost
        return {width: "", width - 1: " "}.get(len(line), "\n")
    last, first = line.rpartition(" ")[2], following.partition(" ")[0]
    if not first or len(line.rstrip()) + len(first) < width:
        return "\n"
    is_whole = re.fullmatch(r"""(["']).+\1[,.:]?""", last)
    is_cut = len(line) == width and len(last + first) > width and not is_whole
    return "" if is_cut or not last or re.search(r"\w-$", line) else " "
