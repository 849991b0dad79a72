"""`check`: predicts the load of a path, a library name, an import name or a distribution."""

from __future__ import annotations

import os
import re
import sys
from typing import Iterator

from ..disk import basename, os_path
from ..knowledge import nvidia
from ..machine import Machine
from ..machine.package_loads import Package
from ..machine.packages import NATIVE
from ..model import Diagnosis, Finding, Fix, LoadRequest, Severity
from ..solver.plan import NO_RETRY, Retry
from . import drivers, loads, packaging
from .combine import merge


def check(machine: Machine, target: str) -> Diagnosis:
    path = machine.process.absolute(os.path.expanduser(target))
    is_file = os.path.lexists(os_path(path)) and not machine.disk.is_folder(path)
    if basename(target) != target or (is_file and NATIVE.search(target)):
        package = machine.packages.package_of(path) if machine.disk.is_folder(path) else ""
        if package and not NATIVE.search(path):
            return check_package(machine, package)
        return _check_library(machine, os.path.normpath(path or target))
    if NATIVE.search(target):
        return _check_library(machine, target)
    if re.fullmatch(r"\w+(\.\w+)*", target) and machine.packages.locate(target):
        return check_package(machine, target)
    if target in sys.builtin_module_names:
        return Diagnosis(all_clear=f"{target} is built into Python, and loads no library.")
    if distribution := machine.packages.get(target):
        record = machine.packages.record(distribution)
        tops = sorted(
            {top.partition(".")[0] for top in record.tops if "-info" not in top}
            - {"", "bin", "__pycache__"}
        )
        if "nvidia" in tops or not tops:  # only libraries, in a folder that many wheels share
            requests = [LoadRequest(path) for path in record.natives if machine.is_native(path)]
            found = loads.diagnose(machine, machine.process, requests)
            return found._replace(
                all_clear=f"The libraries of {distribution.name} will load by their full paths."
            )
        return merge([check_package(machine, top) for top in tops if machine.packages.locate(top)])
    if machine.windows and nvidia.identify(f"{target}.dll"):
        return _check_library(machine, f"{target}.dll")
    summary = f"{target} is not a file, a library name or an installed package."
    cure = Fix("Check the spelling. A library's name ends in .dll or .so, as in cudart64_12.dll.")
    return Diagnosis((Finding("not-recognised", "error", summary, fixes=(cure,)),))


def _check_library(machine: Machine, name: str) -> Diagnosis:
    process, requests = machine.process, [LoadRequest(name)]
    owner = machine.packages.package_of(name) if basename(name) != name else ""
    notes: tuple[str, ...] = ()
    if owner and owner != "nvidia" and machine.packages.locate(owner):
        package = Package(machine, owner)
        own = [request for request in package.requests() if request.name == name]
        requests = [r._replace(severity="error", package="") for r in own] or requests
        process = package.prepare(process, requests)
        if process.assumed_first or process.assumed_last or process.assumed_steps:
            notes = (f"This allows for what {owner} does when it is imported.",)
    found = loads.diagnose(machine, process, requests)
    files = [row.name for row in found.libraries if found.ok]
    extra = drivers.for_libraries(machine, basename(name), files, "warning")
    return merge([found._replace(all_clear=f"{basename(name)} will load.", notes=notes)], *extra)


def check_package(
    machine: Machine, name: str, needs_gpu: Severity = "error", retry: Retry = NO_RETRY
) -> Diagnosis:
    """`needs_gpu` is how grave it is if only the GPU, not the import, would fail."""
    package = Package(machine, name)
    requests = package.requests()
    for folder in machine.installs.glob(
        os.path.dirname(package.location), package.framework.plug_ins
    ):
        theirs = Package(machine, basename(folder)).requests()
        requests += [request._replace(package=package.top) for request in theirs]
    found = loads.diagnose(machine, package.prepare(machine.process, requests), requests, retry)
    all_clear = (
        f"The native libraries of {name} will load."
        if requests
        else f"No native library was found that importing {name} would load itself."
    )
    extra = list(_package_findings(machine, package, found, needs_gpu))
    return merge([found._replace(all_clear=all_clear)], *extra)


def _package_findings(
    machine: Machine, package: Package, found: Diagnosis, needs_gpu: Severity
) -> Iterator[Finding]:
    codes = {finding.code for finding in found.findings if finding.severity != "note"}
    providers = machine.packages.providers(package.location)
    natives = [path for provider in providers for path in machine.packages.record(provider).natives]
    conflicts = list(packaging.conflicts(machine, natives, "error"))
    yield from conflicts
    build = machine.build(package.top)
    if not conflicts and "package-conflict" not in codes:
        for distribution, paths in packaging.vanished(machine, providers).items():
            yield packaging.incomplete(machine, distribution, paths, "error")
    if "package-mismatch" not in codes and natives:
        yield from packaging.pins(machine, package.top, "warning")
    if build and build.gpu is False and build.framework.gpu_advice and not conflicts:
        yield packaging.cpu_only(build, "warning")
    if "driver-missing" not in codes and build and build.gpu:
        yield from drivers.findings(machine, build.title, build.cuda, needs_gpu, build)
    elif "driver-missing" not in codes:
        yield from drivers.for_libraries(
            machine, package.top, [row.name for row in found.libraries], "warning"
        )
