"""Takes off what editors, web pages, JSON and tracebacks' source listings put on pasted text."""

from __future__ import annotations

import html
import json
import re
from contextlib import suppress

from . import decoding

_ENTITY = re.compile(
    r"&(?:amp;)?(?:quot|apos|lt|gt|amp|nbsp|[lr][sd]quo|#\d{2,5}|#x[\da-fA-F]{2,4});"
)
_STRING = r'"[^"\\\n]*(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})[^"\\\n]*)*"'
_LIST = rf"\[\s*{_STRING}(?:\s*,\s*{_STRING})*\s*\]"
_JSON_FIELD = re.compile(rf'"(?P<key>[\w./@+-]{{1,60}})"\s?:\s*(?P<value>{_LIST}|{_STRING})')
_JSON_WHOLE = re.compile(rf"(?m)^\s*(?P<key>)(?P<value>{_LIST}|{_STRING}),?\s*$")
# In a repr. A Windows path with single backslashes may hold the same two characters.
_ESCAPED_LINE_END = re.compile(r"(?<!\\)((?:\\\\)*)(?:\\r)?\\n(?!v[a-z]|umpy|umba|n[\\/])")
_SINGLE_BACKSLASHES = re.compile(
    r"(?<![A-Za-z])[A-Za-z]:\\(?![\\n]\b)(?!\\)|\w\\(?:site|dist)-packages"
)
_SPACED = re.compile(
    r"(?<!\S)(?:\S (?:  )?){30,}\S?"
)  # UTF-16 that was shown with a space for each zero
_LINK = re.compile(r"\[([^\s\[\]]{1,200})\]\(https?://\1/?\)")  # an editor took a file name for one
# IPython and rich list the lines around the one that ran, and those may hold any message.
_POINTER = re.compile(r"(?m)^(?:│ )?(?: *-*>|❱) +\d+ ")
_NOT_RUN = re.compile(r"(?m)^(?:│ +| *)\d{1,5}(?: .*)?\n")


def undone(text: str) -> str:
    text = _from_json(text) if '"' in text else text
    text = _LINK.sub(r"\1", text)
    text = _ENTITY.sub(lambda entity: html.unescape(html.unescape(entity[0])), text)
    if "\\n" in text:
        text = "\n".join(map(_with_real_line_ends, text.split("\n")))
    text = decoding.clean(_SPACED.sub(lambda run: run[0][::2], text))
    if not text.isascii():  # between two letters it is an apostrophe, and may be part of a path
        text = re.sub("[“”„«»]", '"', re.sub(r"(?<!\w)[‘’]|[‘’](?!\w)", "'", text))
        text = re.sub(r"(?<=\wn)’(?=t\b)", "'", text)
    return _NOT_RUN.sub("", text) if _POINTER.search(text) else text


def _from_json(text: str) -> str:
    """Each string on lines of its own. A notebook's code is left out."""

    def lines(field: re.Match[str]) -> str:
        with suppress(ValueError):
            value = json.loads(field["value"], strict=False)
            parts = [value] if isinstance(value, str) else value
            if not _SINGLE_BACKSLASHES.match(field["value"], 1):
                shown = "\n".join(part.rstrip("\n") for part in parts)
                return "" if field["key"] == "source" else f"\n{shown}\n"
        return field[0]

    return (_JSON_FIELD if '":' in text.replace('\\":', "") else _JSON_WHOLE).sub(lines, text)


def _with_real_line_ends(line: str) -> str:
    if "\\n" not in line or _SINGLE_BACKSLASHES.search(line):
        return line
    return _ESCAPED_LINE_END.sub("\\1\n", line)
