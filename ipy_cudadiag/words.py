"""Pieces of sentences."""

from __future__ import annotations

from typing import Iterable


def listed(names: Iterable[str], most: int = 4) -> str:
    """ "a", "a and b", "a, b, c and 5 more"."""
    unique = list(dict.fromkeys(names))
    if len(unique) > most:
        unique[most - 1 :] = [f"{len(unique) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(unique[:-1]), *unique[-1:]]))


def dotted(version: Iterable[int]) -> str:
    return ".".join(map(str, version))


def shortened(text: str, most: int = 300) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 3] + "..."
