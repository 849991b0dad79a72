"""`env`: what is installed, and whether this machine can serve it."""

from __future__ import annotations

import os
import re
from typing import Iterator

from ..cuda import catalogue
from ..cuda.frameworks import FRAMEWORKS
from ..cuda.machine import Machine
from ..model import Diagnosis, Finding, Item
from . import packaging, targets, variables
from .words import dotted


def diagnose(machine: Machine) -> Diagnosis:
    findings: list[Finding] = []
    frameworks, any_gpu = [], False
    for framework in FRAMEWORKS:
        if build := machine.build(framework.module):
            found = targets.check_package(machine, framework.module)
            findings += [finding for finding in found.findings if finding.severity != "note"]
            built_for = [f"CUDA {build.cuda}"] * bool(build.cuda) + [f"cuDNN {build.cudnn}"] * bool(
                build.cudnn
            )
            kind = (
                f"built for {' and '.join(built_for)}"
                if built_for
                else "CPU-only" * (build.gpu is False)
            )
            errors = dict.fromkeys(f.code for f in found.findings if f.severity == "error")
            verdict = (
                f"cannot be served: {', '.join(errors)}"
                if errors
                else "can be served"
                if build.gpu
                else "loads"
            )
            frameworks.append(
                Item(
                    "framework",
                    build.name,
                    build.version,
                    build.folder,
                    "; ".join(filter(None, [kind, verdict])),
                )
            )
            any_gpu |= bool(build.gpu)
    wheels = [
        d
        for d in machine.packages.distributions
        if re.match("nvidia-|cutensor|tensorrt.*libs", d.name)
    ]
    natives = [path for wheel in wheels for path in machine.packages.record(wheel).natives]
    findings += packaging.conflicts(machine, natives, "error")
    for distribution, paths in packaging.vanished(machine, wheels).items():
        findings.append(packaging.incomplete(machine, distribution, paths, "warning"))
    findings += [*variables.findings(machine, "warning"), *variables.terminal_differences(machine)]
    inventory = [
        *_driver(machine),
        *(
            Item("toolkit", "CUDA Toolkit", t.version, t.root, f"found through {t.found_by}")
            for t in machine.installs.toolkits
        ),
        *_cudnn(machine),
        *(Item("wheel", wheel.name, wheel.version, wheel.site) for wheel in wheels),
        *frameworks,
    ]
    all_clear = (
        "This machine can serve its GPU packages."
        if any_gpu
        else "No package that needs a GPU is installed."
    )
    return Diagnosis(tuple(findings), all_clear, inventory=tuple(inventory))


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
        known = catalogue.identify(name)
        for binary, rule in machine.copies.all_of(name):
            version = machine.version_of(binary) or (known.major if known else "")
            yield Item(
                "cudnn", "cuDNN", version, os.path.dirname(binary.path), f"found through {rule}"
            )
