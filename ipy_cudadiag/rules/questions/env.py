"""`env`: what is installed, and whether this machine can serve it."""

from __future__ import annotations

import os
import re
from typing import Iterator

from ...knowledge import frameworks, nvidia
from ...machine import Machine
from ...machine.builds import Build
from ...machine.installs import Toolkit
from ...machine.packages import Distribution
from ...model import Diagnosis, Item
from ...words import dotted
from .. import terminal, variables
from ..packages import overwritten
from . import check


def diagnose(machine: Machine) -> Diagnosis:
    builds = [build for build in map(machine.build, frameworks.NAMES) if build]
    checks = [check.package(machine, build.framework.module) for build in builds]
    findings = [f for found in checks for f in found.findings if f.severity != "note"]
    wheels = _nvidia_wheels(machine)
    natives = [path for wheel in wheels for path in machine.packages.record(wheel).natives]
    findings += overwritten.conflicts(machine, natives, "error")
    findings += overwritten.incomplete(machine, wheels, "warning")
    findings += [*variables.findings(machine), *terminal.findings(machine)]
    inventory = [
        *_driver(machine),
        *map(_toolkit, machine.installs.toolkits),
        *_cudnn(machine),
        *(Item("wheel", wheel.name, wheel.version, wheel.site) for wheel in wheels),
        *map(_framework, builds, checks),
    ]
    all_clear = (
        "This machine can serve its GPU packages."
        if any(build.gpu for build in builds)
        else "No package that needs a GPU is installed."
    )
    return Diagnosis(tuple(findings), all_clear, inventory=tuple(inventory))


def _nvidia_wheels(machine: Machine) -> list[Distribution]:
    names = re.compile("nvidia-|cutensor|tensorrt.*libs")
    return [found for found in machine.packages.distributions if names.match(found.name)]


def _toolkit(toolkit: Toolkit) -> Item:
    if not toolkit.version:  # a link, a wrapper script, or conda's compiler alone
        return Item("nvcc", "nvcc", "", toolkit.nvcc, "not inside a toolkit's folder")
    detail = f"found through {toolkit.found_by}"
    return Item("toolkit", "CUDA Toolkit", toolkit.version, toolkit.root, detail)


def _framework(build: Build, found: Diagnosis) -> Item:
    versions = {"CUDA": build.cuda, "cuDNN": build.cudnn}
    details = []
    if parts := [f"{product} {version}" for product, version in versions.items() if version]:
        details.append(f"built for {' and '.join(parts)}")
    elif build.gpu is False:
        details.append("CPU-only")
    if errors := dict.fromkeys(f.code for f in found.findings if f.severity == "error"):
        details.append(f"cannot be served: {', '.join(errors)}")
    else:
        details.append("can be served" if build.gpu else "loads")
    return Item("framework", build.name, build.version, build.folder, "; ".join(details))


def _driver(machine: Machine) -> Iterator[Item]:
    driver = machine.driver
    detail = (
        f"runs CUDA {dotted(driver.cuda)} and older"
        if driver.cuda
        else driver.trouble or "not working"
    )
    yield Item(
        "driver",
        "NVIDIA driver",
        driver.version,
        driver.path,
        detail if driver.path else "not installed",
    )
    for gpu in driver.gpus:
        yield Item("gpu", gpu.name, detail=f"compute capability {dotted(gpu.capability)}")


def _cudnn(machine: Machine) -> Iterator[Item]:
    for name in machine.copies.named_like(r"cudnn64_\d+\.dll$|libcudnn\.so\.\d+$"):
        known = nvidia.identify(name)
        for binary, place in machine.copies.all_of(name):
            version = machine.version_of(binary) or (known.major if known else "")
            yield Item(
                "cudnn",
                "cuDNN",
                version,
                os.path.dirname(binary.path),
                f"found through {place.rule}",
            )
