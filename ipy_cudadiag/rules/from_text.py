"""A finding that rests on a message alone, because this machine does not confirm it."""

from __future__ import annotations

from ..model import Finding, Fix
from ..words import capitalised, shortened
from .cause import Reading


def quoted(line: str) -> str:
    return f"The message was: {shortened(line)}"


def finding(reading: Reading, line: str, pasted: bool) -> Finding:
    fixes = [Fix(reading.cure)] if reading.cure else []
    command = f"%cudadiag {reading.settle}".strip()
    if pasted:
        fixes.append(Fix("To be sure, run this in the kernel where it failed", command))
    elif reading.settle:
        fixes.append(Fix("To look further, run", command))
    return Finding(
        reading.code,
        "error",
        f"From the text alone: {reading.meaning}" if pasted else capitalised(reading.meaning),
        libraries=reading.libraries,
        evidence=[*reading.evidence, quoted(line)],
        fixes=fixes,
    )
