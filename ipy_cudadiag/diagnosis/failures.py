"""From a failure (an exception, output or pasted text) to its diagnosis on this machine."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Iterator, Sequence

from .. import binaries
from ..cuda import catalogue, driver
from ..cuda.frameworks import BY_MODULE, FRAMEWORKS
from ..cuda.machine import Machine
from ..disk import basename, os_path
from ..model import STANDARD, Diagnosis, Failure, Finding, LoadRequest, Symptom
from . import drivers, hearsay, loads, targets
from .chain import milder
from .habits import Package
from .plan import Retry


def diagnose(machine: Machine, failure: Failure) -> Diagnosis | None:
    """None if the failure has nothing to do with a native library or a CUDA build."""
    foreign = failure.pasted and _is_foreign(machine, failure)
    parts, requests = [], []
    for request in failure.loads:
        located = None if foreign else _locate(machine, request, failure)
        if located:
            requests.append(located._replace(outcome="") if failure.since_fixed else located)
        else:
            parts.append(Diagnosis((hearsay.of_load(request),)))
    if requests:
        parts.insert(0, _loads(machine, requests, failure))
    for symptom in _distinct(failure.symptoms):
        restates = symptom.kind.startswith(("package:", "old-python", "other-torch"))
        if restates and not all(part.ok for part in parts):
            continue
        found = None if foreign else _symptom(machine, symptom, failure)
        if found or not failure.since_fixed:
            parts.append(found or Diagnosis((hearsay.of_symptom(symptom, failure.pasted),)))
    if not parts:
        parts += filter(None, [_hidden_cause(machine, failure)])
    if failure.since_fixed:
        parts.append(Diagnosis(all_clear="The cause of that failure is gone."))
    return targets.merge(parts) if parts else None


def _distinct(symptoms: Sequence[Symptom]) -> list[Symptom]:
    first: dict[str, Symptom] = {}
    for symptom in symptoms:
        first.setdefault(symptom.kind, symptom)
    return list(first.values())


def _exists(machine: Machine, path: str) -> bool:
    is_windows_path = bool(re.match(r"[A-Za-z]:[\\/]|\\\\", path))
    if is_windows_path != machine.windows and not path.startswith("~"):
        return False
    return machine.disk.is_folder(os.path.dirname(os.path.expanduser(path)))


def _is_foreign(machine: Machine, failure: Failure) -> bool:
    too_old = any(symptom.kind == "old-python" for symptom in failure.symptoms)
    return too_old or (
        bool(failure.paths) and not any(_exists(machine, path) for path in failure.paths)
    )


def _retry(failure: Failure) -> Retry:
    if failure.half_loaded:
        package = failure.importing[0].partition(".")[0]
        return Retry(
            restart=f"Part of {package} has already started, so importing it again in this kernel is not safe."
        )
    final = any(request.final for request in failure.loads) and not failure.importing
    if final and not failure.pasted:
        return Retry(
            restart="The package has given up on the library, and will not try again in this kernel."
        )
    return Retry(purge=failure.importing)


def _locate(machine: Machine, request: LoadRequest, failure: Failure) -> LoadRequest | None:
    """The request in terms of this machine's files; None if it is not about this machine."""
    name = request.name
    if name.startswith("cudnn:"):
        return request._replace(
            name=catalogue.file_name("cudnn", name[len("cudnn:") :], machine.windows)
        )
    if request.module:
        stem = name.rpartition(".")[2]
        paths = [p for p, _ in machine.packages.natives() if basename(p).partition(".")[0] == stem]
        paths += [machine.packages.locate(name) or ""]
        packages = {machine.packages.package_of(path) for path in failure.paths[-1:]}
        paths = [
            p for p in dict.fromkeys(paths) if machine.windows and machine.packages.is_extension(p)
        ]
        paths = [path for path in paths if machine.packages.package_of(path) in packages] or paths
        return request._replace(name=paths[0], module=False) if len(paths) == 1 else None
    if failure.pasted:
        other_system = machine.is_native(name) is False and re.search(
            r"\.(dll|pyd|so)\b", name, re.I
        )
        if other_system or (
            basename(name) != name and not _exists(machine, machine.process.absolute(name))
        ):
            return None
    if basename(name) == name and request.culprit not in ("", name):
        # The loader got past this file, by a rule of its caller's that we cannot know.
        copies = machine.copies.all_of(name)
        return request._replace(name=copies[0][0].path) if len(copies) == 1 else request
    return request


def _loads(machine: Machine, requests: list[LoadRequest], failure: Failure) -> Diagnosis:
    process = machine.process
    packages = sorted({machine.packages.package_of(request.name) for request in requests} - {""})
    for package in packages:
        if failure.pasted and package not in process.modules and machine.packages.locate(package):
            process = Package(machine, package).prepare(process, requests)
        elif package in BY_MODULE and package != "torch":
            process = Package(machine, package).shared_first(process)
    # A framework that asks for one library by name will want its others too.
    for framework in FRAMEWORKS:
        in_play = framework.module in process.modules or any(r.final for r in requests)
        wanted = (
            Package(machine, framework.module).by_name() if in_play and framework.by_name else ()
        )
        callers = {request.name: request for request in wanted}
        if any(request.name in callers for request in requests):
            requests = [r._replace(callers=callers.pop(r.name, r).callers) for r in requests]
            requests += [request._replace(severity="warning") for request in callers.values()]
    # A part of cuDNN or NVRTC is asked for by its front library, which will want the others too.
    for path in process.loaded:
        owned = [
            row for row in catalogue.RUN_TIME_LOADS if re.fullmatch(row.owner, basename(path), re.I)
        ]
        for index, request in enumerate(list(requests) if owned else ()):
            if any(re.fullmatch(f"(lib)?{row.names}", request.name) for row in owned):
                requests[index] = request._replace(callers=(path,))
                requests.append(LoadRequest(path, severity="warning"))
    found = loads.diagnose(machine, process, list(dict.fromkeys(requests)), _retry(failure))
    if failure.pasted:  # it may well come from another machine, or from before a cure
        unmatched = [f for f in found.findings if f.code == "unexplained"]
        kept = [finding for finding in found.findings if finding not in unmatched]
        failed = [
            r for r in requests if any(f.summary.startswith(basename(r.name)) for f in unmatched)
        ]
        told = [
            replace(f, evidence=(f.evidence[0], "On this machine that load looks fine."))
            for f in map(hearsay.of_load, failed)
        ]
        found = found._replace(findings=(*kept, *told))
    found = found._replace(
        all_clear=f"Nothing now stops {basename(requests[0].name)} from loading."
    )
    # Past its import, a framework loads a library in order to use the GPU. Say if it cannot.
    running = [
        build
        for build in map(machine.build, packages)
        if build and build.gpu and not failure.importing
    ]
    return targets.merge(
        [found],
        *(f for b in running for f in drivers.findings(machine, b.title, b.cuda, "warning", b)),
    )


def _as_cause(found: Diagnosis, codes: Sequence[str]) -> Diagnosis | None:
    """With only the findings that confirm a symptom as errors; None if there are none."""
    confirming = [f for f in found.findings if f.code in codes and f.severity != "note"]
    causes = [finding for finding in confirming if finding.severity == "error"] or confirming[:1]
    findings = [
        replace(f, severity="error" if f in causes else milder(f.severity, "warning"))
        for f in found.findings
    ]
    return found._replace(findings=tuple(findings)) if causes else None


def _symptom(machine: Machine, symptom: Symptom, failure: Failure) -> Diagnosis | None:
    """What this machine shows of a symptom; None if it does not confirm it."""
    kind, _, package = symptom.kind.partition(":")
    codes = hearsay.confirming_codes(symptom)
    if kind == "build":
        from . import building

        found = building.diagnose(machine)
        if package == "cudnn-header":  # the script is at fault, whatever is installed
            return None
        if package == "no-cl" and not machine.windows:
            return None
        if package == "nvcc" and failure.pasted:
            same = any(
                machine.disk.same(item.path, symptom.details[0]) for item in found.inventory[:1]
            )
            return _as_cause(found, codes) if same else None
        if package == "no-root" and machine.process.torch_root == "":
            codes = (
                ["cpu-only-build"]
                if any(f.code == "cpu-only-build" for f in found.findings)
                else codes
            )
        return _as_cause(found, codes)
    if kind == "cpu-only":
        build = machine.build(package)
        found = targets.check_package(machine, package) if build else Diagnosis()
        return _as_cause(found, [*codes, "package-conflict"])
    if kind == "package" and machine.packages.locate(package):
        final = package == "tensorflow" and package in machine.process.modules
        retry = _retry(failure._replace(loads=(LoadRequest("", final=final),)))
        found = targets.check_package(machine, package, retry=retry)
        return found if not found.ok else _as_cause(found, ["package-mismatch", "cpu-only-build"])
    if kind in ("driver-missing", "driver-too-old", "gpu-unsupported"):
        return _as_cause(_driver(machine, symptom), codes)
    if kind == "delayed-load":
        return _as_cause(loads.diagnose(machine, machine.process, list(_delayed(machine))), codes)
    if kind == "two-openmp":
        return _openmp(machine, symptom, failure)
    return None


def _driver(machine: Machine, symptom: Symptom) -> Diagnosis:
    if machine.driver.status == driver.STUB_STATUS:  # a real driver may lie behind it
        found = loads.diagnose(
            machine, machine.process, [LoadRequest(driver.library_name(machine.process))]
        )
        if not found.ok:
            return found
    builds = [b for b in map(machine.build, BY_MODULE) if b and b.gpu]
    builds = [
        build for build in builds if build.framework.module in machine.process.modules
    ] or builds
    findings = [f for b in builds for f in drivers.findings(machine, b.title, b.cuda, "error", b)]
    findings = findings or list(drivers.findings(machine, "This code", "", "error"))
    if not findings and symptom.kind == "driver-too-old":
        findings = [drivers.too_old(machine, "This code", "", "error", None)]
    return Diagnosis(tuple(findings))


def _delayed(machine: Machine) -> Iterator[LoadRequest]:
    """The error does not say whose delayed import failed: try those of the libraries in use."""
    process = machine.process
    for path in process.loaded:
        ours = not machine.disk.inside(path, getattr(process, "windows_folder", path))
        binary = binaries.read(path, process.system) if ours else None
        yield from (
            LoadRequest(name, STANDARD, later=True) for name in (binary.delayed if binary else ())
        )


def _openmp(machine: Machine, symptom: Symptom, failure: Failure) -> Diagnosis | None:
    copies = [
        copy.path
        for copy, _ in machine.copies.all_of(symptom.details[0])
        if os.path.exists(os_path(copy.path))
    ]
    if len(copies) < 2:
        return None
    finding = hearsay.of_symptom(symptom, pasted=False)
    summary = f"Two copies of {symptom.details[0]} were started in one process, and the second stopped it."
    evidence = tuple(f"There is one at {path}." for path in copies[:4])
    return Diagnosis(
        (replace(finding, summary=summary, libraries=symptom.details, evidence=evidence),)
    )


def _hidden_cause(machine: Machine, failure: Failure) -> Diagnosis | None:
    """A package may catch its failed load and raise something else."""
    for package in dict.fromkeys(name.partition(".")[0] for name in reversed(failure.importing)):
        known = package in BY_MODULE
        if (known or "torch" in machine.process.modules) and machine.packages.locate(package):
            found = targets.check_package(machine, package, "warning", _retry(failure))
            early = {row.name for row in found.libraries if not row.later and not row.healthy}
            later = _later_libraries(found)
            causes = [
                finding.code
                for finding in found.findings
                if finding.severity == "error"
                if finding.code in ("package-conflict", "package-mismatch", "cpu-only-build")
                or (known and set(finding.libraries) & (early - later))
            ]
            if causes:
                return _as_cause(found, causes)
    return None


def _later_libraries(found: Diagnosis) -> set[str]:
    """Those that are needed only after the import, and so cannot have failed it."""
    names, depth = set(), None
    for row in found.libraries:
        if depth is None or row.depth <= depth:
            depth = row.depth if row.later else None
        if depth is not None:
            names.add(row.name)
    return names


def crash(machine: Machine, failure: Failure, loading: str, status: int) -> Diagnosis:
    """A process died. `machine` has its last known state, and `loading` its unfinished load."""
    told = diagnose(machine, failure)
    if told and not told.ok:
        return told
    fronts = [
        path
        for path in machine.process.loaded
        if any(re.fullmatch(row.owner, basename(path), re.I) for row in catalogue.RUN_TIME_LOADS)
    ]
    requests = [LoadRequest(name) for name in ([loading] if loading else fronts)]
    found = loads.diagnose(machine, machine.process, requests)
    # Of a load's own faults, only a damaged file kills the process; the others raise.
    deadly = ("bad-file", "shadowed") if loading else ("not-searched", "missing", "wrong-version")
    if cause := _as_cause(found, deadly):
        return cause
    how = (
        f"signal {-status}"
        if status < 0
        else f"exit code {status if status < 256 else hex(status)}"
    )
    if loading:
        summary = f"The process died ({how}) in the start-up code of {basename(loading)} or of a library that it needs."
        return found._replace(
            findings=(Finding("init-failed", "error", summary, (basename(loading),)),)
        )
    summary = f"The process died ({how}), and left no message about a library."
    used_cuda = any(catalogue.identify(basename(path)) for path in machine.process.loaded)
    others = drivers.findings(machine, "CUDA", "", "warning") if used_cuda else ()
    return Diagnosis((Finding("unexplained", "error", summary), *others))
