"""From a failure (an exception, output or pasted text) to its diagnosis on this machine."""

from __future__ import annotations

import os
import re
from typing import Sequence

from ..advice import advice
from ..disk import basename
from ..knowledge import nvidia
from ..knowledge.frameworks import BY_MODULE, FRAMEWORKS
from ..machine import Machine
from ..machine.package_loads import Package
from ..model import Diagnosis, Failure, LoadRequest, Symptom
from ..solver.plan import Retry
from . import check, drivers, hearsay, loads, symptoms
from .combine import as_cause, merge


def diagnose(machine: Machine, failure: Failure) -> Diagnosis | None:
    """None if the failure has nothing to do with a native library or a CUDA build."""
    foreign = failure.pasted and _is_foreign(machine, failure)
    parts, requests = [], []
    for request in failure.loads:
        located = None if foreign else _locate(machine, request, failure)
        if located:
            requests.append(located._replace(outcome="") if failure.since_fixed else located)
        else:
            why = "It does not match this machine, so no file was examined."
            parts.append(Diagnosis((hearsay.of_load(request, why),)))
    if requests:
        parts.insert(0, _loads(machine, requests, failure))
    for symptom in _distinct(failure.symptoms):
        restates = symptom.kind.startswith(("package:", "old-python", "other-torch"))
        if restates and not all(part.ok for part in parts):
            continue
        final = symptom.kind == "package:tensorflow" and "tensorflow" in machine.process.modules
        retry = _retry(failure, final)
        found = None if foreign else symptoms.diagnose(machine, symptom, failure.pasted, retry)
        if found or not failure.since_fixed:
            parts.append(found or Diagnosis((hearsay.of_symptom(symptom, failure.pasted),)))
    if not parts:
        parts += filter(None, [_hidden_cause(machine, failure)])
    if failure.since_fixed:
        parts.append(Diagnosis(all_clear="The cause of that failure is gone."))
    return merge(parts) if parts else None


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


def _retry(failure: Failure, final: bool = False) -> Retry:
    """`final`: the package remembers that the load failed."""
    if failure.half_loaded:
        package = failure.importing[0].partition(".")[0]
        return Retry(
            restart=f"Part of {package} has already started, so importing it again in "
            "this kernel is not safe."
        )
    if final and not failure.importing and not failure.pasted:
        return Retry(
            restart="The package has given up on the library, and will not try "
            "again in this kernel."
        )
    return Retry(purge=failure.importing)


def _likeliest(machine: Machine, names: Sequence[str]) -> str:
    """Of one library's names in several CUDA versions, the one for the packages in use."""
    by_era = {era: name for name in names for era in nvidia.built_for([name])}
    return by_era[advice.likely_era(machine, tuple(by_era))] if by_era else names[0]


def _locate(machine: Machine, request: LoadRequest, failure: Failure) -> LoadRequest | None:
    """The request in terms of this machine's files; None if it is not about this machine."""
    if request.alternatives:
        request = request._replace(name=_likeliest(machine, request.alternatives))
    name = request.name
    if not name:
        return None
    if name.startswith("cudnn:"):
        return request._replace(
            name=nvidia.file_name("cudnn", name[len("cudnn:") :], machine.windows)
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
    if basename(name) == name and failure.importing:
        request = request._replace(package=failure.importing[-1].partition(".")[0])
    if basename(name) == name and request.culprit not in ("", name):
        # The loader got past this file, by a rule of its caller's that we cannot know.
        copies = machine.copies.all_of(name)
        return request._replace(name=copies[0][0].path) if len(copies) == 1 else request
    return request


def _loads(machine: Machine, failed: list[LoadRequest], failure: Failure) -> Diagnosis:
    process = machine.process
    packages = sorted({machine.packages.package_of(request.name) for request in failed} - {""})
    for package in packages:
        if failure.pasted and package not in process.modules and machine.packages.locate(package):
            process = Package(machine, package).prepare(process, failed)
        elif package in BY_MODULE and package != "torch":
            process = Package(machine, package).shared_first(process)
    retry = _retry(failure, any(request.final for request in failed))
    found = loads.diagnose(machine, process, _with_siblings(machine, failed), retry)
    all_clear = f"Nothing now stops {basename(failed[0].name)} from loading."
    if not failure.since_fixed and all(request.swallowed for request in failed):
        all_clear = "The code coped with the loads that failed, and they look optional."
    found = found._replace(all_clear=all_clear)
    if failure.pasted and not failure.since_fixed:  # it may well come from another machine
        found = found._replace(findings=tuple(f for f in found.findings if f.code != "unexplained"))
        if found.ok:
            why = "Nothing on this machine would make the load fail in that way."
            return Diagnosis(tuple(hearsay.of_load(request, why) for request in failed))
    # Past its import, a framework loads a library in order to use the GPU. Say if it cannot.
    for build in map(machine.build, packages if not failure.importing else ()):
        if build and build.gpu:
            found = merge(
                [found], *drivers.findings(machine, build.title, build.cuda, "warning", build)
            )
    return found


def _with_siblings(machine: Machine, failed: list[LoadRequest]) -> list[LoadRequest]:
    """Whoever asked for one library by name will want its others too; one fix should serve."""
    process, requests = machine.process, list(failed)
    for framework in FRAMEWORKS:
        if framework.by_name and (framework.module in process.modules or failed[0].final):
            wanted = {r.name: r for r in Package(machine, framework.module).by_name()}
            if any(request.name in wanted for request in failed):
                for index, request in enumerate(requests):
                    if own := wanted.pop(request.name, None):
                        requests[index] = request._replace(callers=own.callers, package=own.package)
                requests += [request._replace(severity="warning") for request in wanted.values()]
    for path in process.loaded:  # the front library of cuDNN or NVRTC
        for row in nvidia.run_time_loads(basename(path)):
            for index, request in enumerate(failed):
                if re.fullmatch(f"(lib)?{row.names}", request.name):
                    requests[index] = request._replace(callers=(path,))
                    requests.append(LoadRequest(path, severity="warning"))
    return list(dict.fromkeys(requests))


def _hidden_cause(machine: Machine, failure: Failure) -> Diagnosis | None:
    """A package may catch its failed load and raise something else."""
    for package in dict.fromkeys(name.partition(".")[0] for name in reversed(failure.importing)):
        known = package in BY_MODULE
        if (known or "torch" in machine.process.modules) and machine.packages.locate(package):
            found = check.check_package(machine, package, "warning", _retry(failure))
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
                return as_cause(found, causes)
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
