"""`check`: predicts the load of a path, a library name, an import name or a distribution."""

from __future__ import annotations

import os
import re
import sys
from typing import Iterator

from ...disk import basename, os_path
from ...knowledge import nvidia
from ...loaders.request import LoadRequest
from ...machine import Machine
from ...machine.package_loads import PackageLoads
from ...machine.packages import NATIVE, Distribution
from ...model import Code, Diagnosis, Finding, Fix, Severity
from .. import driver
from ..combine import merge
from ..loads import analysis
from ..packages import cpu_only, other_torch, overwritten
from ..retry import NO_RETRY, Retry


def diagnose(machine: Machine, target: str) -> Diagnosis:
    path = machine.process.absolute(os.path.expanduser(target))
    is_file = os.path.lexists(os_path(path)) and not machine.disk.is_folder(path)
    if basename(target) != target or (is_file and NATIVE.search(target)):
        return _path(machine, path or target)
    if NATIVE.search(target):
        return _library(machine, target)
    if re.fullmatch(r"\w+(\.\w+)*", target) and machine.packages.locate(target):
        return package(machine, target)
    if target in sys.builtin_module_names:
        return Diagnosis(all_clear=f"{target} is built into Python, and loads no library.")
    if distribution := machine.packages.get(target):
        return _distribution(machine, distribution)
    if machine.windows and nvidia.identify(f"{target}.dll"):
        return _library(machine, f"{target}.dll")
    summary = f"{target} is not a file, a library name or an installed package."
    cure = Fix("Check the spelling. A library's name ends in .dll or .so, as in cudart64_12.dll.")
    return Diagnosis((Finding("not-recognised", "error", summary, fixes=[cure]),))


def _path(machine: Machine, path: str) -> Diagnosis:
    owner = machine.packages.package_of(path) if machine.disk.is_folder(path) else ""
    if owner and not NATIVE.search(path):
        return package(machine, owner)
    return _library(machine, os.path.normpath(path))


def _distribution(machine: Machine, distribution: Distribution) -> Diagnosis:
    record = machine.packages.record(distribution)
    if lost := overwritten.emptied(machine, distribution):
        return Diagnosis((lost,))
    tops = machine.packages.import_names(distribution)
    if record.natives and ("nvidia" in tops or not tops):  # libraries, and nothing to import
        requests = [LoadRequest.of(path) for path in record.natives if machine.is_native(path)]
        found = analysis.diagnose(machine, machine.process, requests)
        all_clear = f"The libraries of {distribution.name} will load by their full paths."
        return found._replace(all_clear=all_clear)
    parts = [package(machine, top) for top in tops if machine.packages.locate(top)]
    # Its pure-Python packages leave nothing open, if it has a native one to judge it by.
    parts = [part for part in parts if part.all_clear or part.findings] or parts[:1]
    nothing = f"No package of {distribution.name} that this Python could import was found."
    return merge(parts) if parts else Diagnosis(unchecked=(nothing,))


def _library(machine: Machine, name: str) -> Diagnosis:
    process, requests = machine.process, [LoadRequest.of(name)]
    owner = machine.packages.package_of(name) if basename(name) != name else ""
    notes: tuple[str, ...] = ()
    if owner and owner != "nvidia" and machine.packages.locate(owner):
        loads = PackageLoads(machine, owner)
        own = [request for request in loads.requests() if request.name == name]
        requests = [r.as_grave_as("error").made_by("") for r in own] or requests
        process = loads.prepare(process, requests)
        if process.assumed_first or process.assumed_last or process.assumed_steps:
            notes = (f"This allows for what {owner} does when it is imported.",)
    found = analysis.diagnose(machine, process, requests)
    files = [row.name for row in found.libraries if found.ok]
    extra = driver.for_libraries(machine, basename(name), files, "warning")
    return merge([found._replace(all_clear=f"{basename(name)} will load.", notes=notes)], *extra)


def package(
    machine: Machine, name: str, needs_gpu: Severity = "error", retry: Retry = NO_RETRY
) -> Diagnosis:
    """`needs_gpu` is how grave it is if only the GPU, not the import, would fail."""
    loads = PackageLoads(machine, name)
    requests = loads.requests()
    for folder in machine.disk.glob_each(os.path.dirname(loads.location), loads.framework.plug_ins):
        theirs = PackageLoads(machine, basename(folder)).requests()
        requests += [request.made_by(loads.top) for request in theirs]
    found = analysis.diagnose(machine, loads.prepare(machine.process, requests), requests, retry)
    if requests:
        found = found._replace(all_clear=f"The native libraries of {name} will load.")
    else:
        gap = f"{name} has no native library, and the packages that it uses were not checked."
        found = found._replace(unchecked=(gap,))
    return merge([found], *_package_findings(machine, loads, found, needs_gpu))


def _package_findings(
    machine: Machine, loads: PackageLoads, found: Diagnosis, needs_gpu: Severity
) -> Iterator[Finding]:
    codes = {finding.code for finding in found.findings if finding.severity != "note"}
    yield from _wheel_findings(machine, loads, codes)
    if "driver-missing" in codes:
        return
    build = machine.build(loads.top)
    if build and build.gpu:
        yield from driver.findings(machine, build.title, build.cuda, needs_gpu, build)
    else:
        yield from driver.for_libraries(
            machine, loads.top, [r.name for r in found.libraries], "warning"
        )


def _wheel_findings(machine: Machine, loads: PackageLoads, codes: set[Code]) -> Iterator[Finding]:
    """`codes` are the faults that its loads have shown already."""
    providers = machine.packages.providers(loads.location)
    natives = [path for provider in providers for path in machine.packages.record(provider).natives]
    conflicts = list(overwritten.conflicts(machine, natives, "error"))
    yield from conflicts
    if not conflicts and "package-conflict" not in codes:
        yield from overwritten.incomplete(machine, providers, "error")
    if "package-mismatch" not in codes and natives:
        yield from other_torch.by_pins(machine, loads.top, "warning")
    build = machine.build(loads.top)
    if build and build.gpu is False and build.framework.gpu_advice and not conflicts:
        yield cpu_only.finding(build, "warning")
