"""A report's two notebook outputs, each as HTML and as text."""

from __future__ import annotations

from typing import Sequence

from ..model import Diagnosis, Fix
from . import html, text


def verdict(diagnosis: Diagnosis, applied: Sequence[Fix]) -> dict[str, str]:
    return {
        "text/html": html.verdict(diagnosis, applied),
        "text/plain": text.verdict(diagnosis, True, applied),
    }


def evidence(diagnosis: Diagnosis) -> dict[str, str]:
    return {"text/html": html.evidence(diagnosis), "text/plain": text.evidence(diagnosis)}
