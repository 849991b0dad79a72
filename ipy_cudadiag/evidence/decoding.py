"""Turns output and pasted logs, however they were encoded, into clean lines."""

from __future__ import annotations

import codecs
import os
import re
import sys
from contextlib import suppress
from typing import BinaryIO, Iterator

from .. import limits

_CHUNK = 1 << 20
_OVERLAP = 1 << 13
_COLOURS = re.compile(r"(?:\x1b|\\x1b|\\u001b|\\033|←|\ufffd)\[[\d;?]{0,20}[A-Za-z]")
# Six ASCII characters in UTF-16. In native output, wide and narrow writes interleave.
_WIDE_START = re.compile(rb"(?:[\t\n\r\x1b -~]\0){6}")
_WIDE_RUN = re.compile(rb"(?:[^\0]\0|(?:..){1,40}?(?=[^\0]\0))+", re.DOTALL)


def clean(text: str) -> str:
    text = _COLOURS.sub("", text.replace("\0", "").replace("\ufeff", ""))
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def _narrow(data: bytes) -> str:
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as error:
        if error.start == 0 or error.end == len(data):  # a character cut by the end of a chunk
            return data.decode("utf-8", "replace")
        return data.decode("mbcs" if sys.platform == "win32" else "cp1252", "replace")


def decode(data: bytes) -> str:
    """Text from a mixture of UTF-8, a legacy code page and runs of UTF-16."""
    parts, position = [], 0
    while b"\0" in data and (start := _WIDE_START.search(data, position)):
        parts.append(_narrow(data[position : start.start()]))
        # A wide write ends with its line, or where no wide character follows.
        line_end = data.find(b"\n\0", start.end() - 2, start.end() + _OVERLAP)
        limit = line_end + 2 if line_end >= 0 else start.end() + _OVERLAP
        run = _WIDE_RUN.match(data, start.end(), limit)
        position = (run or start).end()
        parts.append(data[start.start() : position].decode("utf-16-le", "replace"))
    return ("".join(parts) + _narrow(data[position:])).replace("\0", "")


def chunks(file: BinaryIO) -> Iterator[str]:
    """A log in overlapping pieces, so that every message is whole in one of them."""
    with suppress(OSError):  # a pipe does not tell its size
        start = file.tell()
        size = file.seek(0, os.SEEK_END) - start
        file.seek(start)
        check_size(size)
    data = file.read(_CHUNK)
    encoding = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(data[:2])
    if not encoding and re.match(rb"(?:\0[^\0]){8}", data):
        encoding = "utf-16-be"
    total = len(data)
    while data:
        more = file.read(_CHUNK)
        total += len(more)
        check_size(total)
        text = data.decode(encoding, "replace") if encoding else decode(data)
        yield trim(text, first=total == len(data) + len(more), last=not more)
        data = data[-_OVERLAP:] + more if more else b""


def pieces(text: str) -> Iterator[str]:
    """The same for text that is already decoded."""
    check_size(len(text))
    for start in range(0, len(text), _CHUNK):
        piece = text[max(start - _OVERLAP, 0) : start + _CHUNK]
        yield trim(piece, first=not start, last=start + _CHUNK >= len(text))


def trim(text: str, first: bool, last: bool) -> str:
    """Without a line that was cut: half a path would name the wrong file."""
    margin = _OVERLAP // 8
    start = 0 if first else text.find("\n", 0, margin) + 1
    end = -1 if last else text.rfind("\n", -margin)
    return text[start:] if end < 0 else text[start:end]


def check_size(size: int) -> None:
    if size > limits.TEXT_BYTES:
        raise limits.LimitError(
            f"The text is longer than {limits.TEXT_BYTES >> 20:,} MB. Pass only "
            "the part with the error."
        )
