"""From load requests to findings: sorts each fault into its kind, and attaches the fixes."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator, Sequence

from ...disk import basename
from ...knowledge import nvidia, runtimes
from ...loaders.process import Process
from ...loaders.walk import EXECUTABLE_STACK, Node
from ...machine import Machine
from ...model import SEVERITIES, Diagnosis, Finding, Fix, LoadRequest, Severity, Step
from ...solver import plan
from ...solver.chain import milder
from ...solver.plan import Retry
from ...solver.repair import Repair, repairs
from .. import drivers, packaging
from . import absent, lasting, observed, table, unsuitable

_ALTERNATIVES = 3
_ROW_BUTTONS = 40


def diagnose(
    machine: Machine,
    process: Process,
    requests: Sequence[LoadRequest],
    retry: Retry = plan.NO_RETRY,
) -> Diagnosis:
    """`process` is the machine's own, or that with what a package will do first."""
    tried = sorted(repairs(machine, process, requests), key=_badness)
    best = [repair for repair in tried if _badness(repair) == _badness(tried[0])]
    planned = [(repair, plan.steps_for(repair) if repair.replaced else []) for repair in best]
    planned.sort(key=lambda pair: not pair[1])
    analysis = _Analysis(*planned[0], retry)
    others = [
        plan.alternative(repair, plan.fix_for(repair, steps, retry), analysis.repair)
        for repair, steps in planned[1 : 1 + _ALTERNATIVES]
        if steps and steps != planned[0][1]
    ]
    findings = tuple(analysis.findings(others))
    searches = table.searches(analysis.repair, analysis.codes)
    return Diagnosis(
        findings,
        libraries=table.rows(analysis.repair, analysis.codes, analysis.row_fix),
        searches=searches,
    )


def _badness(repair: Repair) -> tuple[int, ...]:
    """Best is a repair with which the load succeeds; else one that gets furthest."""
    uncured = repair.uncured
    blocking = [node for node in uncured if not node.load.request.later]
    direct = [node for node in uncured if not node.parent or not node.parent.parent]
    return bool(blocking), len(direct) if blocking else 0, len(uncured) if not blocking else 0


def _kind(repair: Repair, node: Node) -> str:
    actual, flaw = node.actual, repair.flaws.get(node.actual.path)
    if node.original is not None:
        if actual.loaded:
            return "already-loaded"
        return "shadowed" if flaw or actual.defect else "not-searched"
    if actual.binary is None:
        return "driver-missing" if nvidia.is_driver(node.name) else "missing"
    if actual.defect == EXECUTABLE_STACK:
        return "blocked"
    if actual.defect or (flaw and flaw.kind == "stub"):
        return "bad-file"
    if flaw and flaw.minimum and actual.loaded and repair.machine.packages.package_of(actual.path):
        return "already-loaded"
    return "too-old" if flaw and flaw.kind != "symbols" else "missing-symbol"


def _looks_optional(node: Node) -> bool:
    """For a load that was swallowed: packages probe for optional libraries all the time."""
    if known := nvidia.identify(node.name):
        return known.component.product not in ("CUDA", "cuDNN")
    runtime = runtimes.identify(node.name)
    return not node.parent or bool(runtime and runtime.optional)


class _Analysis:
    def __init__(self, repair: Repair, steps: list[Step], retry: Retry) -> None:
        self.repair, self.machine, self.steps, self.retry = repair, repair.machine, steps, retry
        self.codes = {node: _kind(repair, node) for node in repair.faulty}
        self._refuted: set[LoadRequest] = set()  # their faults did not cause their errors
        self._buttons = 0
        loads = {node.load for node in repair.replaced}
        direct = [load for load in loads if not load.request.later]
        curable = not direct or any(not plan.blockers(repair, load) for load in direct)
        self.live = bool(steps) and curable

    def row_fix(self, node: Node) -> Fix | None:
        offered = (
            self.live
            and self._buttons < _ROW_BUTTONS
            and self.codes.get(node) in ("not-searched", "shadowed")
        )
        steps = plan.row_steps(self.repair, node, self.steps) if offered else []
        self._buttons += bool(steps)
        return plan.fix_for(self.repair, steps, self.retry) if steps else None

    def findings(self, alternatives: list[Fix]) -> Iterator[Finding]:
        yield from self._against_the_errors()
        causes = self._causes()
        for severity in SEVERITIES:
            nodes = [node for node in causes if self._severity(node) == severity]
            yield from self._package_causes(nodes, severity)
            for finding in self._library_causes(nodes, severity):
                if finding.code in ("not-searched", "shadowed") and severity != "note":
                    finding = self._with_fixes(finding, alternatives)
                yield finding
        yield from self._bystanders()

    def _against_the_errors(self) -> Iterator[Finding]:
        """Judged on the loads as they really went, before any copy was replaced."""
        repair = self.repair
        for node in list(self.codes):  # unless the error says so, the asker's scope supplies them
            only_undefined = node.undefined and node.original is None and not node.lacks
            if only_undefined and node.load.request.outcome not in ("", "symbol", "unknown"):
                del self.codes[node]
        faults = {node for node in repair.plain.nodes if not repair.is_cured(node)}
        affected = table.affected(repair.plain, faults) - faults
        for load in repair.plain.loads:
            request, faulty = load.request, [node for node in load.nodes if node in faults]
            if not request.outcome or observed.explains(repair, load, faulty):
                continue
            if any(node in affected and not node.fresh for node in load.nodes):
                continue  # an earlier load has the same cause
            # A symbol error does not stop its provider from loading; any other would.
            can_tell = load.root.by_path or request.outcome == "not-found"
            if can_tell and load.root.match.loaded and not faulty:
                continue  # the user has since cured it by hand
            self._refuted.add(request)
            yield from observed.findings(repair, load, resolves=not faulty)

    def _causes(self) -> list[Node]:
        """The faults to report. What a chosen copy needs and gets is not a further cause."""
        below_a_choice: set[Node] = set()
        causes: dict[tuple[str, str], Node] = {}
        for node in self.repair.chain.nodes:
            above = node.parent or node.load.origin
            if above and (above.original is not None or above in below_a_choice):
                below_a_choice.add(node)
            code = self.codes.get(node)
            blamed_elsewhere = node.undefined and any(
                n.match.path in self.repair.flaws for n in node.closure()[:-1]
            )
            settled = node in below_a_choice and code in ("not-searched", "shadowed")
            if code and not settled and not blamed_elsewhere:
                causes.setdefault((self.machine.disk.key(node.name), node.actual.path), node)
        return list(causes.values())

    def _severity(self, node: Node) -> Severity:
        request, flaw = node.load.request, self.repair.flaws.get(node.actual.path)
        severity = milder(request.severity, "warning" if request in self._refuted else "error")
        if request.swallowed and self.codes[node] == "missing" and _looks_optional(node):
            return "note"
        return milder(severity, "warning") if flaw and not flaw.blocks else severity

    def _package_causes(self, nodes: list[Node], severity: Severity) -> Iterator[Finding]:
        """Faults that a package is to blame for. Takes them out of `nodes`."""
        machine = self.machine
        for load in dict.fromkeys(node.load for node in nodes):
            own = [node for node in nodes if node.load is load]
            if finding := packaging.against_torch(self.repair, load, own, severity):
                nodes[:] = [node for node in nodes if node.load is not load]
                yield finding
        lost = {machine.disk.key(node.name) for node in nodes if self.codes[node] == "missing"}
        owners = [
            distribution
            for distribution in (machine.packages.distributions if lost else ())
            if any(
                machine.disk.key(basename(p)) in lost
                for p in machine.packages.record(distribution).natives
            )
        ]
        for distribution, paths in packaging.vanished(machine, owners).items():
            gone = {machine.disk.key(basename(path)) for path in paths} & lost
            if gone:
                nodes[:] = [node for node in nodes if machine.disk.key(node.name) not in gone]
                yield packaging.incomplete(machine, distribution, paths, severity)
        suspects = [node.actual.path for node in nodes if node.actual.path in self.repair.flaws]
        yield from packaging.conflicts(machine, suspects, severity)

    def _library_causes(self, nodes: list[Node], severity: Severity) -> Iterator[Finding]:
        repair, codes = self.repair, self.codes
        unfound = [node for node in nodes if codes[node] in ("missing", "not-searched")]
        if wrong := absent.wrong_version_nodes(repair, unfound):
            codes.update(dict.fromkeys(wrong, "wrong-version"))
            yield absent.wrong_version(repair, wrong, severity)
        kinds: dict[str, list[Node]] = {}
        for node in nodes:
            kinds.setdefault(codes[node], []).append(node)
        yield from absent.missing(repair, kinds.get("missing", []), severity)
        if "not-searched" in kinds:
            yield absent.not_searched(repair, kinds["not-searched"], severity)
        if "shadowed" in kinds:
            yield unsuitable.shadowed(repair, kinds["shadowed"], severity)
        for node in kinds.get("driver-missing", [])[:1]:
            who = absent.who_asks(repair, [node]) or "This code"
            yield drivers.absent(self.machine, who, severity, node.name)
        for node in kinds.get("already-loaded", []):
            yield unsuitable.already_loaded(repair, node, severity, self.retry)
        for node in kinds.get("bad-file", []):
            yield unsuitable.bad_file(repair, node, severity)
        for node in kinds.get("blocked", []):
            if finding := observed.blocked(
                node.name, node.actual.defect, [f"The file is {node.actual.path}."]
            ):
                yield replace(finding, severity=severity)
        for node in (*kinds.get("too-old", []), *kinds.get("missing-symbol", [])):
            if node.actual.path in repair.flaws:
                yield unsuitable.too_old(repair, node, severity)
            else:
                yield unsuitable.undefined(repair, node, severity, self.retry)

    def _with_fixes(self, finding: Finding, alternatives: list[Fix]) -> Finding:
        repair = self.repair
        fixes, evidence = [], finding.evidence
        if self.steps:
            fixes = [plan.fix_for(repair, self.steps, self.retry), *alternatives]
        if fixes and not self.live:
            summary = "That alone will not make it load. Once the other faults are cured, run this"
            fixes = [Fix(summary, fixes[0].code)]
        elif fixes and self.retry.restart:
            evidence += (self.retry.restart,)
        in_torch = [n for n in repair.replaced if n.match.folder in self.machine.torch_folders]
        if in_torch and self.live and "torch" not in self.retry.purge:
            fixes.append(Fix("Or import torch first, which loads these libraries", "import torch"))
        at_start = lasting.fixes(repair, [n for n in repair.replaced if not n.actual.loaded])
        if not fixes and at_start:
            at_start[0] = replace(
                at_start[0], summary="Run this in the terminal, then start Python or Jupyter again"
            )
        elif not fixes:
            fixes = [
                Fix(
                    "No change to this kernel is both safe and enough. Put the library "
                    "beside the file that needs it, by reinstalling its package."
                )
            ]
        return replace(finding, evidence=evidence, fixes=(*fixes, *at_start))

    def _bystanders(self) -> Iterator[Finding]:
        """Conflicts among NVIDIA's wheels that have not broken this load."""
        nodes = [
            n
            for n in self.repair.chain.nodes
            if nvidia.identify(n.name) and "nvidia" in n.match.path
        ]
        sound = [node.match.path for node in nodes if node.match.path not in self.repair.flaws]
        yield from packaging.conflicts(self.machine, sound, "warning")
