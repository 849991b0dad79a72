"""Findings for a file that is found but will not do: shadowed, already-loaded and their kin."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from ... import binaries
from ...advice import advice
from ...disk import basename
from ...knowledge import nvidia, runtimes
from ...loaders.walk import Match, Node
from ...machine import Machine, origins
from ...model import Finding, Fix, Severity, Step
from ...solver import flaws, plan
from ...solver.chain import Chain
from ...solver.plan import Retry
from ...solver.repair import Repair
from ...words import listed, shortened
from . import lasting
from .absent import asker, eras_for, names


def _copy(machine: Machine, match: Match) -> str:
    version = machine.version_of(match.binary)
    return f"{match.path} (version {version})" if version else match.path


def _trouble(repair: Repair, node: Node) -> str:
    flaw = repair.flaws.get(node.actual.path)
    return node.actual.defect or (flaw.text if flaw else "does not suit")


def _comparison(repair: Repair, node: Node) -> list[str]:
    machine, used = repair.machine, node.actual
    lines = [f"The copy in use, {_copy(machine, used)}, {_trouble(repair, node)}."]
    if not used.loaded and not node.by_path:
        lines.append(f"It wins because it is found through {used.rule}.")
    if node.original is not None:
        lines.append(f"The right copy is {_copy(machine, node.match)}.")
    refused = repair.refused.get(node.name, {}) if node.original is None else {}
    return lines + [f"The copy at {path} {reason}." for path, reason in refused.items()][:3]


def shadowed(repair: Repair, nodes: Sequence[Node], severity: Severity) -> Finding:
    files = names(nodes)
    summary = f"The wrong copy of {listed(files)} is found first, and hides the right one."
    evidence = [line for node in nodes[:3] for line in _comparison(repair, node)]
    return Finding("shadowed", severity, summary, files, tuple(evidence))


def bad_file(repair: Repair, node: Node, severity: Severity) -> Finding:
    above, trouble = asker(node), _trouble(repair, node)
    subject = f"{above.name} needs {node.name}, and that file" if above else node.name
    evidence = [f"The file is {node.actual.path}.", *_comparison(repair, node)[2:]]
    fixes = advice.reinstall(repair.machine, node.actual.path)
    if not node.actual.defect:  # a stub
        fixes = [Fix(f"Take {node.actual.folder} out of {node.actual.rule}, then restart Jupyter.")]
        if node.actual.loaded or node.by_path:
            fixes = [Fix(f"Stop using the folder {node.actual.folder}, then restart Jupyter.")]
    elif repair.plain.loader.is_foreign(node.actual.binary):
        fixes = [
            Fix(f"Install the {repair.process.machine} build of whatever provides {node.name}.")
        ]
    return Finding(
        "bad-file", severity, f"{subject} {trouble}.", (node.name,), tuple(evidence), tuple(fixes)
    )


def too_old(repair: Repair, node: Node, severity: Severity) -> Finding:
    """No better copy exists."""
    machine, flaw = repair.machine, repair.flaws[node.actual.path]
    runtime, above = runtimes.identify(node.name), asker(node)
    path = above.match.path if above else ""
    if runtime:
        fixes = advice.for_runtime(machine, runtime, path)
    elif nvidia.is_driver(node.name):
        fixes = [Fix(f"Update the NVIDIA driver: {advice.DOWNLOADS['driver']}")]
    elif nvidia.identify(node.name):
        fixes = [
            replace(fix, code=fix.code.replace("pip install", "pip install --upgrade"))
            for fix in advice.for_nvidia(machine, [node.name], eras_for(repair, [node]), path)
        ]
    else:
        fixes = [Fix(f"Install the version of {node.name} that the package was built for.")]
    if flaw.kind == "symbols":
        found = "missing-symbol"
        summary = f"{node.name} is found, but it is not the version that is needed."
    elif runtime:
        found = "init-failed"
        summary = f"The installed {node.name} is too old, which can crash start-up."
    else:
        found = "wrong-version"
        summary = f"The installed {node.name} is not the version that is needed."
    if node.actual.loaded:
        fixes = list(map(advice.with_restart, fixes))
    evidence = (*_comparison(repair, node), "No copy that suits better is on this machine.")
    return Finding(found, severity, summary, (node.name,), evidence, tuple(fixes))


def undefined(repair: Repair, node: Node, severity: Severity, retry: Retry) -> Finding:
    """Linux: symbols that no library in the load has, and that name no library."""
    from ...binaries import elf

    symbols = listed((shortened(symbol, 60) for symbol in node.undefined), 3)
    suspects = [
        n for n in node.needs if not runtimes.identify(n.name) and not _is_system(repair, n)
    ]
    evidence = [f"It was probably built against another version of {listed(names(suspects))}."]
    fixes = [
        Fix("Reinstall the package, or use versions of it and its libraries that belong together.")
    ]
    if runtime := next(filter(None, map(runtimes.of_symbol, node.undefined)), None):
        evidence = [f"It needs {runtime.what}."]
        fixes = advice.for_runtime(repair.machine, runtime, node.match.path)
        fixes = list(map(advice.with_restart, fixes))
    wanted = {elf.Reference(name.encode()) for name in node.undefined}
    for path in repair.process.loaded:
        binary = binaries.read(path, "linux")
        if binary and not binary.defect and elf.defined(binary, wanted) == wanted:
            steps = [Step("share", path), *plan.preloads(repair, repair.replaced)]
            chain = Chain(repair.machine, repair.process, repair.requests, steps)
            if basename(path) not in names(node.load.nodes) and all(
                load.ok for load in chain.loads
            ):
                fix = plan.fix_for(repair, steps, retry)
                fixes.insert(0, replace(fix, summary=f"Let other libraries see {basename(path)}"))
                evidence, suspects = [f"{path} has it, but was loaded privately."], []
                break
    summary = f"{node.name} needs {symbols}, which none of its libraries provides."
    culprits = names(suspects) if len(suspects) == 1 else (node.name,)
    shown = evidence if suspects or runtime or len(fixes) > 1 else []
    return Finding("missing-symbol", severity, summary, culprits, tuple(shown), tuple(fixes))


def _is_system(repair: Repair, node: Node) -> bool:
    return node.match.folder in getattr(repair.process, "default_folders", ())


def already_loaded(repair: Repair, node: Node, severity: Severity, retry: Retry) -> Finding:
    machine, process, used = repair.machine, repair.process, node.actual
    who = origins.bringer(machine, used.path)
    summary = (
        f"{who or 'The kernel itself'} has already loaded a copy of {node.name} that does not "
        "suit, and only a restart unloads it."
    )
    package = next(iter(retry.purge), machine.packages.package_of(node.load.root.match.path))
    package = package.partition(".")[0]
    fresh = replace(process, loaded=tuple(path for path in process.loaded if path != used.path))
    chain = Chain(machine, fresh, repair.requests)
    unaided = all(load.ok for load in chain.loads if not load.origin) and not any(
        flaw.blocks for flaw in flaws.find(machine, chain).values()
    )
    fixes: list[Fix] = []
    if who and unaided and package.isidentifier() and package != who:
        order = f"import {package}" + (f"\nimport {who}" if who.isidentifier() else "")
        fixes.append(Fix(f"Restart the kernel, and import {package} first", order))
    if node.original is not None and who:
        first = plan.fix_for(repair, plan.preloads(repair, repair.replaced), Retry(restart=who))
        fixes.append(replace(first, summary="Restart the kernel, and run this first", live=False))
    if node.original is not None:
        titles = (
            "Add this to the kernel's kernel.json, then restart the kernel",
            "Or run this in the terminal before you start Jupyter",
        )
        at_start = lasting.fixes(repair, [node])[::-1]
        fixes += [replace(fix, summary=title) for fix, title in zip(at_start, titles)]
    if node.original is None or not fixes:
        fixes += too_old(repair, node, severity).fixes
    evidence = tuple(_comparison(repair, node))
    return Finding("already-loaded", severity, summary, (node.name,), evidence, tuple(fixes))
