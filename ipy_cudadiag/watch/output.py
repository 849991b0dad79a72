"""What a program has printed, kept in memory."""

from __future__ import annotations

import io
from collections import deque
from typing import Iterator

from .. import limits
from ..evidence import decoding


class Output:
    """Of a flood it keeps the start, where imports fail, and the end."""

    def __init__(self) -> None:
        self.is_open = True
        self._start = bytearray()
        self._end: deque[bytes] = deque()
        self._end_size = 0
        self.has_gap = False

    def add(self, data: bytes) -> None:
        if not self.is_open:
            return
        if len(self._start) < limits.KEPT_OUTPUT_BYTES:
            self._start += data
            return
        self._end.append(data)
        self._end_size += len(data)
        while self._end_size - len(self._end[0]) > limits.KEPT_OUTPUT_BYTES:
            self._end_size -= len(self._end.popleft())
            self.has_gap = True

    def pieces(self) -> Iterator[str]:
        start, end = bytes(self._start), b"".join(self._end)
        if self.has_gap:  # half a line would name the wrong file
            start, end = start[: start.rfind(b"\n") + 1], end[end.find(b"\n") + 1 :]
        return decoding.chunks(io.BytesIO(start + end))
