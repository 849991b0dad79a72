"""A line that appears only if the work takes over a second."""

from __future__ import annotations

import sys
import threading
from contextlib import contextmanager
from typing import Iterator, TextIO

DELAY = 1.0


@contextmanager
def progress(doing: str, stream: TextIO | None = None) -> Iterator[None]:
    out, done, width = stream or sys.stdout, threading.Event(), [0]

    if stream and not stream.isatty():  # a log has no use for a line that rewrites itself
        yield
        return

    def count() -> None:
        seconds = 0.0
        while not done.wait(DELAY):
            seconds += DELAY
            line = f"cudadiag: {doing}... {seconds:.0f} s"
            width[0] = len(line)
            print(f"\r{line}", end="", file=out, flush=True)

    thread = threading.Thread(target=count, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        if width[0]:
            print(f"\r{' ' * width[0]}\r", end="", file=out, flush=True)
