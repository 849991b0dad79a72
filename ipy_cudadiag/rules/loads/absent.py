"""Findings for libraries that the load does not find: not-searched, missing, wrong-version."""

from __future__ import annotations

import os
from typing import Iterator, Sequence

from ...advice import advice
from ...disk import basename
from ...knowledge import nvidia, runtimes
from ...loaders.process import LinuxProcess, WindowsProcess
from ...loaders.walk import Node
from ...machine.installs import SAVED_PATH, WHEELS
from ...model import Finding, Fix, Severity
from ...solver.chain import ancestors
from ...solver.plan import follows_path
from ...solver.repair import Repair
from ...words import listed


def names(nodes: Sequence[Node]) -> tuple[str, ...]:
    return tuple({node.name.lower(): node.name for node in nodes}.values())


def asker(node: Node) -> Node | None:
    return node.parent or node.load.origin


def _outermost(nodes: Sequence[Node]) -> Node:
    return [nodes[0], *ancestors(nodes[0])][-1]


def who_asks(repair: Repair, nodes: Sequence[Node]) -> str:
    """What was asked for, unless it is the culprit itself. A module goes by its package's name."""
    packages, path = repair.machine.packages, _asker_path(nodes)
    request = _outermost(nodes).load.request
    if request.package:
        return f"An optional part of {request.package}" if request.optional else request.package
    is_module = packages.is_extension(path) and not basename(path).startswith("lib")
    return (packages.package_of(path) if is_module else "") or basename(path)


def _asker_path(nodes: Sequence[Node]) -> str:
    top = _outermost(nodes)
    return next(iter(top.load.request.callers), "") if top is nodes[0] else top.match.path


def _package(repair: Repair, nodes: Sequence[Node]) -> str:
    stated = _outermost(nodes).load.request.package
    return stated or repair.machine.packages.package_of(_asker_path(nodes))


def eras_for(repair: Repair, nodes: Sequence[Node]) -> tuple[str, ...]:
    """Inferred from all the imports together, and else from the package's own statement."""
    siblings = [other for load in {node.load: None for node in nodes} for other in load.nodes]
    together = [n.name for n in siblings if not n.parent or not nvidia.identify(n.parent.name)]
    eras = nvidia.built_for(together + list(names(nodes))) or nvidia.built_for(names(nodes))
    if len(eras) != 1:
        wider = nvidia.built_for(node.name for node in repair.chain.nodes)
        cuda = repair.machine.built_for(_package(repair, nodes))
        stated = (nvidia.era_of(cuda),) if cuda else ()
        for hint in (stated, wider):
            eras = tuple(era for era in hint if not eras or era in eras) or eras
    return eras


def _described(repair: Repair, nodes: Sequence[Node]) -> str:
    """ "x.dll" or "3 CUDA 11 libraries"."""
    files = names(nodes)
    if len(files) == 1:
        return files[0]
    if not all(map(nvidia.identify, files)):
        return listed(files) if len(files) < 3 else f"{len(files)} libraries"
    products = {known.component.product for known in map(nvidia.identify, files) if known}
    eras = nvidia.describe(eras_for(repair, nodes)).partition(".")[0]
    kind = products.pop() if len(products) == 1 and "CUDA" not in products else eras
    return f"{len(files)} {'CUDA' if ' to ' in kind else kind} libraries"


def _sentence(repair: Repair, nodes: Sequence[Node], predicate: str) -> str:
    what, top, many = _described(repair, nodes), who_asks(repair, nodes), len(names(nodes)) > 1
    verb = "are" if many else "is"
    if not top:
        return f"{what} {verb} {predicate}."
    needs = "will need" if nodes[0].load.request.later else "needs"
    return (
        f"{top} {needs} "
        f"{what}{' that' if what[0].isdigit() and many else ', which'} {verb} {predicate}."
    )


def not_searched(repair: Repair, nodes: Sequence[Node], severity: Severity) -> Finding:
    summary = _sentence(repair, nodes, "installed where this load does not look")
    reasons = dict.fromkeys(_why_not_searched(repair, node, len(nodes) > 1) for node in nodes)
    evidence = list(filter(None, reasons))[:3]
    process = repair.process
    if (
        isinstance(process, LinuxProcess)
        and process.environ.get("LD_LIBRARY_PATH", "") != process.startup_path
    ):
        evidence.insert(
            0,
            "Changing LD_LIBRARY_PATH inside Python does nothing here: Linux reads it only once, "
            "when the process starts.",
        )
    return Finding("not-searched", severity, summary, names(nodes), tuple(evidence))


def _why_not_searched(repair: Repair, node: Node, many: bool) -> str:
    process, folder, disk = repair.process, node.match.folder, repair.machine.disk
    its, them = ("Their", "them") if many else ("Its", "it")
    if isinstance(process, WindowsProcess):
        native = follows_path(repair, node.load)
        if node.match.rule == "PATH" and native:
            return (
                f"{its} folder is on PATH, but in quotes or with a variable, so Windows skips it."
            )
        if node.match.rule == "PATH" and process.packaged:
            return f"{its} folder is on PATH, but Python from the Microsoft Store ignores PATH."
        if node.match.rule == "PATH":
            return f"{its} folder is on PATH, but Python 3.8+ ignores PATH when it loads DLLs."
        if native and any(disk.same(folder, added) for added in process.added):
            return (
                f"{its} folder was added with os.add_dll_directory, but this load is made by "
                "native code, which looks only along PATH."
            )
        if node.match.rule == SAVED_PATH:
            return (
                f"{its} folder was put on PATH after this program started. Restart the whole IDE "
                "or terminal, not only the kernel, for programs to see that."
            )
        if native and node.load.origin and node.load.origin.match.folder == folder:
            return f"{node.load.origin.name} looks for {them} along PATH, not in its own folder."
    elif any(place.folder == folder for place in node.places):
        return (
            f"{its} folder has changed since this kernel started, and Linux never looks again in "
            "a folder that it once found absent."
        )
    if node.match.rule == WHEELS:
        return (
            f"pip put {them} in NVIDIA's package folders, and nothing tells Python to look there."
        )
    return f"Found in {folder} (through {node.match.rule})."


def _refusals(repair: Repair, nodes: Sequence[Node]) -> list[str]:
    refused = [pair for name in names(nodes) for pair in repair.refused.get(name, {}).items()]
    return [f"The copy at {path} {reason}." for path, reason in refused[:4]]


def _askers(nodes: Sequence[Node]) -> list[str]:
    by_asker: dict[str, list[str]] = {}
    for node in nodes:
        above = asker(node)
        if above and (asker(above) or len(nodes) > 1):
            by_asker.setdefault(above.name, []).append(node.name)
    return [f"{name} asks for {listed(files, 8)}." for name, files in by_asker.items()][:4]


def missing(repair: Repair, nodes: Sequence[Node], severity: Severity) -> Iterator[Finding]:
    """One finding for each cure."""
    machine = repair.machine
    groups: dict[str | runtimes.Runtime | None, list[Node]] = {}
    for node in nodes:
        runtime = runtimes.identify(node.name)
        if above := asker(node):
            pins = (
                [owner.pin for owner in machine.packages.owners(above.match.path)]
                if runtime
                else []
            )
            runtime = runtimes.identify(node.name, "".join(pins[:1]))
        key = "path" if node.by_path else "nvidia" if nvidia.identify(node.name) else runtime
        groups.setdefault(key, []).append(node)
    for key, group in groups.items():
        refusals = _refusals(repair, group)
        state = "not on this machine in a usable form" if refusals else "not installed"
        summary, evidence = _sentence(repair, group, state), [*_askers(group), *refusals]
        if key == "path":
            summary = f"There is no file {group[0].load.request.name}."
            copies = machine.copies.all_of(group[0].name)[:2]
            evidence = [f"A file of that name is at {copy.path}." for copy, _ in copies]
            fixes = [Fix("Check the path. If a package asked for it, reinstall that package.")]
        elif key == "nvidia":
            fixes = advice.for_nvidia(
                machine, names(group), eras_for(repair, group), _asker_path(group)
            )
        elif isinstance(key, runtimes.Runtime):
            evidence.insert(0, f"{'It is' if len(group) == 1 else 'Each is'} {key.what}.")
            fixes = advice.for_runtime(machine, key, _asker_path(group))
        else:
            evidence.append("The usual folders and every installed package were searched.")
            fixes = [
                Fix(
                    "Install the package or program that provides it; see the documentation "
                    "of the package that failed."
                )
            ]
        for node in group:
            versioned = (
                machine.copies.named_like(rf"{node.name}\.\d+$")
                if nvidia.identify(node.name)
                else []
            )
            if node.name.endswith(".so") and versioned:
                evidence.insert(
                    0, f"{versioned[0]} is installed; only a full toolkit has the name {node.name}."
                )
                fixes = [Fix(f"Load it by the name {versioned[0]}, or install the CUDA Toolkit.")]
        yield Finding("missing", severity, summary, names(group), tuple(evidence), tuple(fixes))


def wrong_version_nodes(repair: Repair, absent: Sequence[Node]) -> list[Node]:
    """If any NVIDIA library exists only in another version: those that share that cause."""
    theirs = [node for node in absent if nvidia.identify(node.name) and not node.by_path]
    lacking = [node for node in theirs if node.original is None]
    wrong = [
        known
        for node in lacking
        if (known := nvidia.identify(node.name)) and known.number
        if not repair.refused.get(node.name) and repair.machine.copies.other_versions(node.name)
    ]
    if any(known.component.product == "CUDA" for known in wrong):
        return theirs  # cuRAND keeps its name across versions, and would not help alone
    return lacking if wrong else []


def wrong_version(repair: Repair, nodes: Sequence[Node], severity: Severity) -> Finding:
    machine, eras, path = repair.machine, eras_for(repair, nodes), _asker_path(nodes)
    wanted: dict[str, str] = {}
    present: dict[str, dict[str, str]] = {}  # product -> version -> a file of it
    for node in nodes:
        known = nvidia.identify(node.name)
        assert known
        product = known.component.product
        for copy in machine.copies.other_versions(node.name) if node.original is None else ():
            other = nvidia.identify(basename(copy.path))
            assert other
            if product == "CUDA":
                exact = f"CUDA {known.release}" if known.release else ""
                wanted[product] = exact or (nvidia.describe(eras) if known.eras else "another CUDA")
                version = other.release or machine.cuda_of(copy.path)
                if not version or (
                    other.eras and version[:2] not in {era[:2] for era in other.eras}
                ):
                    version = nvidia.describe(other.eras)[len("CUDA ") :]
            else:
                wanted[product], version = f"{product} {known.major}", other.major or "8 or older"
            present.setdefault(product, {}).setdefault(version or "in another version", copy.path)
    for versions in present.values():  # "13" adds nothing to "13.0"
        for major in {version.partition(".")[0] for version in versions if "." in version}:
            versions.pop(major, None)
    has = listed(f"{product} {version}" for product in present for version in present[product])
    top, files = who_asks(repair, nodes), names(nodes)
    verb = f"{top} was built for"
    if not top:
        verb = f"{listed(files, 2)} {'belong' if files[1:] else 'belongs'} to"
    summary = f"{verb} {listed(wanted.values())}, but this machine has {has}."
    evidence = [f"It needs {listed(names(nodes), 8)}; another version cannot stand in."]
    for product, versions in present.items():
        evidence += [
            f"{product} {v} is in {os.path.dirname(file)}." for v, file in versions.items()
        ][:3]
    cudnn = "" if "CUDA" in present else next(iter(present.get("cuDNN", "")), "")
    build = machine.build(_package(repair, nodes))
    fixes = advice.for_nvidia(machine, names(nodes), eras, path)
    fixes += advice.other_build(machine, build, list(present.get("CUDA", ())), cudnn)
    return Finding("wrong-version", severity, summary, names(nodes), tuple(evidence), tuple(fixes))
