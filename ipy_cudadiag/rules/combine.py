"""Putting diagnoses together, and weighing one against a failure."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from ..model import Aside, Code, Diagnosis, Finding, milder


def merge(parts: Sequence[Diagnosis], *extra: Finding) -> Diagnosis:
    return Diagnosis(
        (*(finding for part in parts for finding in part.findings), *extra),
        next((part.all_clear for part in parts if part.all_clear), ""),
        tuple(row for part in parts for row in part.libraries),
        tuple(dict.fromkeys(search for part in parts for search in part.searches)),
        tuple(item for part in parts for item in part.inventory),
        tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        packages=tuple(dict.fromkeys(use for part in parts for use in part.packages)),
        unchecked=tuple(dict.fromkeys(gap for part in parts for gap in part.unchecked)),
    )


def as_cause(found: Diagnosis, codes: Sequence[Code]) -> Diagnosis | None:
    """With only the findings that have these codes as errors; None if there are none."""
    confirming = [f for f in found.findings if f.code in codes and f.severity != "note"]
    causes = [finding for finding in confirming if finding.severity == "error"] or confirming[:1]
    findings = [
        replace(f, severity="error" if f in causes else milder(f.severity, "warning"))
        for f in found.findings
    ]
    return found._replace(findings=tuple(findings)) if causes else None


def aside(finding: Finding) -> Aside:
    """The same warning, marked as one that does not stand in the way of an OK."""
    return Aside(**vars(finding))


def with_evidence(found: Diagnosis, *lines: str) -> Diagnosis:
    """With these lines added to each error."""
    findings = [
        replace(f, evidence=(*f.evidence, *lines)) if f.severity == "error" else f
        for f in found.findings
    ]
    return found._replace(findings=tuple(findings))
