"""An unsuitable copy wins the search over a suitable one."""

from __future__ import annotations

from typing import Sequence

from ...loaders.walk import Node
from ...model import Finding, Severity
from ...solver.repair import Repair
from ...words import listed
from . import copies
from .subject import names


def finding(repair: Repair, nodes: Sequence[Node], severity: Severity) -> Finding:
    files = names(nodes)
    summary = f"The wrong copy of {listed(files)} is found first, and hides the right one."
    evidence = [line for node in nodes[:3] for line in copies.comparison(repair, node)]
    return Finding("shadowed", severity, summary, libraries=files, evidence=evidence)
