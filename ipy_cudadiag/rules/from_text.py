"""A finding that rests on a message alone, because this machine does not confirm it."""

from __future__ import annotations

from ..model import Finding, Fix
from ..words import shortened
from .cause import Reading

_ELSEWHERE = Fix("For a sure answer, run %cudadiag in the kernel where it failed.")


def finding(reading: Reading, line: str, elsewhere: bool, *more_evidence: str) -> Finding:
    fixes = [Fix(reading.cure)] if reading.cure else []
    return Finding(
        reading.code,
        "error",
        f"From the text alone: {reading.meaning}",
        libraries=reading.libraries,
        evidence=[*reading.evidence, f"The message was: {shortened(line)}", *more_evidence],
        fixes=[*fixes, _ELSEWHERE] if elsewhere else fixes,
    )
