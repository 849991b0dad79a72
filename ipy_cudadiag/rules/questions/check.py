"""`check`: predicts the load of a path, a library name, an import name or a distribution."""

from __future__ import annotations

import os
import re
import sys
from typing import Iterator

from ... import binaries
from ...binaries import gpu_code
from ...disk import basename, os_path
from ...knowledge import nvidia
from ...loaders.process import Process
from ...loaders.request import LoadRequest
from ...machine import Machine, kernels
from ...machine.builds import Build
from ...machine.package_loads import PackageLoads
from ...machine.packages import NATIVE, Distribution
from ...model import CODES, Code, Diagnosis, Finding, Fix, GpuUse, Severity, milder
from ...words import listed
from .. import driver, registry
from ..cause import PackageCause
from ..combine import merge
from ..driver import unsupported_gpu
from ..loads import analysis
from ..packages import overwritten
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
    if kernel := kernels.that_has(machine.process, machine.disk, target.partition(".")[0]):
        summary = (
            f"{target} is not installed in this Python, but the Python of the kernel "
            f'"{kernel.title}" has it.'
        )
        places = [f"This Python is {machine.process.python}.", f"That one is {kernel.python}."]
        cure = Fix(f'Switch to the kernel "{kernel.title}", or install {target} into this Python.')
        return Diagnosis(
            (Finding("not-recognised", "error", summary, evidence=places, fixes=[cure]),)
        )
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


def _as_its_package_loads_it(
    machine: Machine, name: str
) -> tuple[Process, list[LoadRequest], tuple[str, ...]]:
    """The process at that time, the requests, and a note if the package makes a difference."""
    requests = [LoadRequest.of(name)]
    owner = machine.packages.package_of(name) if basename(name) != name else ""
    if owner in ("", "nvidia") or not machine.packages.locate(owner):
        return machine.process, requests, ()
    loads = PackageLoads(machine, owner)
    own = [request for request in loads.requests() if request.name == name]
    requests = [r.as_grave_as("error").made_by("") for r in own] or requests
    process, before = loads.prepare(machine.process, requests), machine.process.assumed_steps
    if process.assumed_first or process.assumed_last or process.assumed_steps != before:
        return process, requests, (f"This allows for what {owner} does when it is imported.",)
    return process, requests, ()


def _library(machine: Machine, name: str) -> Diagnosis:
    process, requests, notes = _as_its_package_loads_it(machine, name)
    found = analysis.diagnose(machine, process, requests)
    files = [row.name for row in found.libraries if found.ok]
    extra = driver.for_libraries(machine, basename(name), files, "warning")
    found = merge([found._replace(all_clear=f"{basename(name)} will load.", notes=notes)], *extra)
    root = binaries.read(found.libraries[0].path, process.system) if files else None
    if not root or nvidia.identify(basename(name)) or not gpu_code.read(root):
        return found
    return merge([found], *unsupported_gpu.in_files(machine, [root], "error"))


def package(
    machine: Machine, name: str, needs_gpu: Severity = "error", retry: Retry = NO_RETRY
) -> Diagnosis:
    """`needs_gpu` is how grave it is if only the GPU, not the import, would fail."""
    loads = PackageLoads(machine, name)
    causes = [c for c in registry.causes_in("packages") if isinstance(c, PackageCause)]
    decisive = [f for cause in causes if cause.decisive for f in cause.inspect(loads, needs_gpu)]
    if decisive:
        return _answered(machine, loads.top, Diagnosis(tuple(decisive[:1])))
    found = _loads_of(loads, retry)
    shown = {finding.code for finding in found.findings if finding.severity != "note"}
    if "package-conflict" not in shown:
        more = [
            f for cause in causes if not cause.decisive for f in cause.inspect(loads, needs_gpu)
        ]
        found = _with_package_faults(found, more, shown)
    if "driver-missing" not in shown:
        found = merge([found], *_of_the_driver(machine, loads.top, found, needs_gpu))
    return _answered(machine, loads.top, _without_side_effects(found))


def _with_package_faults(found: Diagnosis, more: list[Finding], shown: set[Code]) -> Diagnosis:
    return merge([found], *(f for f in more if f.code not in shown or f.severity == "error"))


def _without_side_effects(found: Diagnosis) -> Diagnosis:
    """A build that another has overwritten looks CPU-only."""
    if any(f.code == "package-conflict" and f.severity == "error" for f in found.findings):
        kept = tuple(f for f in found.findings if f.code != "cpu-only-build")
        return found._replace(findings=kept)
    return found


def _loads_of(loads: PackageLoads, retry: Retry) -> Diagnosis:
    machine, requests = loads.machine, loads.requests()
    for folder in machine.builds.plug_ins(loads.framework, loads.location):
        theirs = PackageLoads(machine, basename(folder)).requests()
        requests += [request.made_by(loads.top) for request in theirs if not request.policy.later]
    if not requests:
        gap = f"{loads.name} has no native library, and the packages that it uses were not checked."
        return Diagnosis(unchecked=(gap,))
    found = analysis.diagnose(machine, loads.prepare(machine.process, requests), requests, retry)
    return found._replace(all_clear=f"The native libraries of {loads.name} will load.")


def _of_the_driver(
    machine: Machine, module: str, found: Diagnosis, needs_gpu: Severity
) -> Iterator[Finding]:
    build = machine.build(module)
    if build and build.gpu:
        if build.framework.often_on_cpu and machine.lacks_a_gpu:
            needs_gpu = milder(needs_gpu, "warning")
        return driver.findings(machine, build.title, build.cuda, needs_gpu, build)
    return driver.for_libraries(machine, module, [row.name for row in found.libraries], "warning")


def _answered(machine: Machine, module: str, found: Diagnosis) -> Diagnosis:
    """With whether the package can use the GPU, if it is one that could."""
    build = machine.build(module)
    if not build:
        return found
    if build.gpu:
        gaps = tuple(unsupported_gpu.gaps(machine, build))
        found = found._replace(
            unchecked=gaps, all_clear=found.all_clear or f"{build.title} is a CUDA build."
        )
    elif build.other_way and not (machine.lacks_a_gpu and build.other_way == "OpenCL"):
        gap = (
            f"{build.title} has no CUDA. Whether it reaches a GPU through {build.other_way} was "
            "not checked."
        )
        found = found._replace(unchecked=(gap,))
    use = _gpu_use(build, found)
    if use.answer == "can use the GPU":
        names = listed(gpu.name for gpu in machine.driver.gpus)
        all_clear = (
            f"{build.title} can use the GPU, {names}: its libraries will load, and it suits the "
            "driver and that GPU."
        )
        found = found._replace(all_clear=all_clear)
    return found._replace(packages=(use,))


def _gpu_use(build: Build, found: Diagnosis) -> GpuUse:
    if build.gpu is False and not build.other_way:
        return GpuUse(build.title, "cannot use the GPU", "It is a CPU-only build.")
    faults = [f for f in found.findings if f.severity == "error" or f.code == "driver-missing"]
    if faults:
        gravest = min(faults, key=lambda fault: CODES.index(fault.code))
        return GpuUse(build.title, "cannot use the GPU", gravest.summary)
    if build.gpu and found.verdict == "ok":
        return GpuUse(build.title, "can use the GPU")
    reasons = [*(doubt.summary for doubt in found.doubts), *found.unchecked]
    return GpuUse(build.title, "not checked", next(iter(reasons), "It has no GPU code of its own."))
