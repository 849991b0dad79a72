"""Linux: a library needs symbols that none in its load has, and does not say whose they are."""

from __future__ import annotations

from dataclasses import replace

from ...disk import basename
from ...knowledge import runtimes
from ...loaders.walk import Node
from ...model import Finding, Fix, Severity
from ...solver import plan
from ...solver.repair import Repair
from ...words import listed, shortened
from ..retry import Retry
from . import cures, supply
from .subject import names


def finding(repair: Repair, node: Node, severity: Severity, retry: Retry) -> Finding:
    symbols = listed((shortened(symbol, 60) for symbol in node.undefined), 3)
    suspects = names(
        [n for n in node.needs if not runtimes.identify(n.name) and not _is_system(repair, n)]
    )
    evidence = (
        [f"It was probably built against another version of {listed(suspects)}."]
        if suspects
        else []
    )
    fixes = [
        Fix("Reinstall the package, or use versions of it and its libraries that belong together.")
    ]
    if runtime := next(filter(None, map(runtimes.of_symbol, node.undefined)), None):
        evidence = [f"It needs {runtime.what}."]
        fixes = supply.of_runtime(repair.machine, runtime, node.match.path, "restart")
    if steps := plan.by_sharing(repair, node):
        path, fix = steps[0].value, cures.of_steps(repair, steps, retry)
        fixes.insert(0, replace(fix, summary=f"Let other libraries see {basename(path)}"))
        evidence, suspects = [f"{path} has it, but was loaded privately."], ()
    return Finding(
        "missing-symbol",
        severity,
        f"{node.name} needs {symbols}, which none of its libraries provides.",
        libraries=suspects if len(suspects) == 1 else [node.name],
        evidence=evidence,
        fixes=fixes,
    )


def _is_system(repair: Repair, node: Node) -> bool:
    return node.match.folder in getattr(repair.process, "default_folders", ())
