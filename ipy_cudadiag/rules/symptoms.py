"""Looks on this machine for the cause of a message that names no failed load."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator

from .. import binaries
from ..machine import Machine, driver
from ..model import STANDARD, Diagnosis, LoadRequest, Symptom
from ..solver.plan import Retry
from . import check, drivers, hearsay, loads
from .combine import as_cause, merge

_DRIVER = ("driver-missing", "driver-too-old", "gpu-unsupported")
# Warnings for `check`, and causes once the package has complained.
_WEAKEN_A_PACKAGE = (
    "package-mismatch",
    "cpu-only-build",
    "wrong-version",
    "missing",
    "not-searched",
)


def diagnose(machine: Machine, symptom: Symptom, pasted: bool, retry: Retry) -> Diagnosis | None:
    """None if this machine does not confirm the symptom."""
    kind, _, subject = symptom.kind.partition(":")
    codes = hearsay.confirming_codes(symptom)
    if kind == "build":
        return _build(machine, symptom, pasted)
    if kind == "cpu-only" and machine.build(subject):
        return as_cause(check.check_package(machine, subject), [*codes, "package-conflict"])
    if kind == "package":
        return _package(machine, subject, retry)
    if kind in _DRIVER or (kind == "driver-broken" and machine.driver.path):
        return as_cause(_driver(machine, symptom), codes)
    if kind == "delayed-load":
        return as_cause(loads.diagnose(machine, machine.process, list(_delayed(machine))), codes)
    return _openmp(machine, symptom) if kind == "two-openmp" else None


def _package(machine: Machine, name: str, retry: Retry) -> Diagnosis | None:
    """Without a name, the message could be from any framework."""
    names = [name] if name else [build.framework.module for build in machine.gpu_builds()]
    installed = filter(machine.packages.locate, names)
    found = merge([check.check_package(machine, n, "warning", retry) for n in installed])
    if not found.ok:
        return found
    return as_cause(found, _DRIVER) or as_cause(found, _WEAKEN_A_PACKAGE)


def _build(machine: Machine, symptom: Symptom, pasted: bool) -> Diagnosis | None:
    from . import building

    if symptom.kind in ("build:cudnn-header", "build:architecture", "build:libcuda"):
        return None  # they depend on the build's own script and flags
    if symptom.kind == "build:no-cl" and not machine.windows:
        return None
    found = building.diagnose(machine, lacked_headers=symptom.kind == "build:headers")
    # A bad variable that is only a warning is one that the build did not follow.
    errors = {finding.code for finding in found.findings if finding.severity == "error"}
    codes = [c for c in hearsay.confirming_codes(symptom) if c != "bad-variable" or c in errors]
    root = found.inventory[0].path
    if symptom.kind == "build:nvcc" and pasted and not machine.disk.same(root, symptom.details[0]):
        return None
    # A CPU-only torch reports no root, whatever the variables say.
    cpu_only = as_cause(found, ["cpu-only-build"]) if symptom.kind == "build:no-root" else None
    return cpu_only or as_cause(found, codes)


def _driver(machine: Machine, symptom: Symptom) -> Diagnosis:
    if machine.driver.status == driver.STUB_STATUS:  # a real driver may lie behind it
        found = loads.diagnose(
            machine, machine.process, [LoadRequest(driver.library_name(machine.process))]
        )
        if not found.ok:
            return found
    builds = machine.gpu_builds()
    findings = [f for b in builds for f in drivers.findings(machine, b.title, b.cuda, "error", b)]
    findings = findings or list(drivers.findings(machine, "This code", "", "error"))
    if not findings and symptom.kind == "driver-too-old":
        findings = [drivers.too_old(machine, "This code", "", "error", None)]
    return Diagnosis(tuple(findings))


def _delayed(machine: Machine) -> Iterator[LoadRequest]:
    """The error does not say whose delayed import failed: try those of the libraries in use."""
    process = machine.process
    for path in process.loaded:
        binary = None if machine.is_part_of_windows(path) else binaries.read(path, process.system)
        yield from (
            LoadRequest(name, STANDARD, later=True) for name in (binary.delayed if binary else ())
        )


def _openmp(machine: Machine, symptom: Symptom) -> Diagnosis | None:
    copies = [copy.path for copy, _ in machine.copies.all_of(symptom.details[0])]
    if len(copies) < 2:
        return None
    finding = hearsay.of_symptom(symptom, pasted=False)
    summary = (
        f"Two copies of {symptom.details[0]} were started in one process, and "
        "the second stopped it."
    )
    evidence = tuple(f"There is one at {path}." for path in copies[:4])
    return Diagnosis(
        (replace(finding, summary=summary, libraries=symptom.details, evidence=evidence),)
    )
