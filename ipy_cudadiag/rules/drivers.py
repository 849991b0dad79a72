"""Whether the driver and the GPU suit a CUDA version."""

from __future__ import annotations

from typing import Iterator, Sequence

from ..advice import advice
from ..disk import numbers
from ..knowledge import nvidia, support
from ..machine import Machine
from ..machine import driver as driver_library
from ..machine.builds import Build
from ..model import Finding, Fix, Severity
from ..solver.chain import milder
from ..words import dotted

_DRIVERS = advice.DOWNLOADS["driver"]


def absent(machine: Machine, who: str, severity: Severity, name: str = "") -> Finding:
    usual = driver_library.library_name(machine.process)
    name = name or usual
    if name.lower() != usual and machine.driver.path:
        return _absent_part(machine, who, severity, name)
    summary = f"{who} needs the NVIDIA driver, and this machine has none."
    evidence = (f"{name} comes with the graphics driver, not with the CUDA Toolkit or from pip.",)
    return Finding("driver-missing", severity, summary, (name,), evidence, _how_to_get(machine))


def _absent_part(machine: Machine, who: str, severity: Severity, name: str) -> Finding:
    summary = f"{who} needs {name}, which this machine's NVIDIA driver does not provide."
    cure = (
        "Reinstall the whole driver. In a container, start it with NVIDIA_DRIVER_CAPABILITIES=all."
    )
    if name.endswith(".so"):
        cure = (
            f"Programs should ask for {name}.1. Upgrade the package that asks for {name}, or "
            "install the driver's development package, which adds that name."
        )
    evidence = (f"The driver itself is there: {machine.driver.path}.",)
    return Finding("missing", severity, summary, (name,), evidence, (Fix(cure),))


def _how_to_get(machine: Machine) -> tuple[Fix, ...]:
    process, find = machine.process, machine.disk.find
    root = getattr(process, "root", "")
    if "COLAB_RELEASE_TAG" in process.environ:
        return (Fix("In Colab, choose Runtime > Change runtime type, and pick a GPU."),)
    fixes = []
    if root and (
        find(root, ".dockerenv")
        or find(root, "run", ".containerenv")
        or "KUBERNETES_SERVICE_HOST" in process.environ
    ):
        fixes.append(Fix("This is a container. Start it with the GPU: docker run --gpus all"))
    if "SLURM_CLUSTER_NAME" in process.environ or "SLURM_JOB_ID" in process.environ:
        fixes.append(Fix("On a cluster, run on a node with a GPU, as with --gres=gpu:1"))
    if "microsoft" in process.os_name.lower():
        fixes.append(
            Fix(f"This is WSL: install the driver in Windows ({_DRIVERS}), never inside Linux.")
        )
    else:
        fixes.append(Fix(f"If the machine has an NVIDIA GPU, install its driver: {_DRIVERS}"))
    return (*fixes, Fix("Without an NVIDIA GPU, use the package's CPU build."))


def findings(
    machine: Machine, who: str, cuda: str, severity: Severity, build: Build | None = None
) -> Iterator[Finding]:
    """`cuda` is the version that `who` was built for, or "" if that is not known."""
    driver, version = machine.driver, numbers(cuda)
    name = (driver_library.library_name(machine.process),)
    if not driver.path:
        yield absent(machine, who, severity)
    elif driver.status == driver_library.STUB_STATUS:
        summary = f"The {name[0]} in use is only a stub for linking, not the NVIDIA driver."
        cure = Fix("Take its folder out of LD_LIBRARY_PATH or PATH, then restart Jupyter.")
        evidence = (f"The file is {driver.path}.",)
        yield Finding(
            "driver-missing", severity, summary, name, evidence, (cure, *_how_to_get(machine))
        )
    elif driver.trouble:
        summary = f"The NVIDIA driver could not be asked: {driver.trouble}."
        cure = Fix(
            "Run nvidia-smi in a terminal. If that fails too, restart the computer "
            "or reinstall the driver."
        )
        yield Finding(
            "driver-missing",
            milder(severity, "warning"),
            summary,
            name,
            (f"The file is {driver.path}.",),
            (cure,),
        )
    elif version and driver.cuda and not support.driver_runs(driver.cuda, version):
        yield too_old(machine, who, cuda, severity, build)
    elif driver.status or not driver.gpus:
        yield _not_working(machine, severity)
    elif version:
        yield from _gpus(machine, who, cuda, severity, build)


def for_libraries(
    machine: Machine, who: str, names: Sequence[str], severity: Severity
) -> Iterator[Finding]:
    """The same, if any of these libraries is one of NVIDIA's that use the driver."""
    known = filter(None, map(nvidia.identify, names))
    if any(k.component.uses_driver for k in known) or any(map(nvidia.is_driver, names)):
        eras = nvidia.built_for(names)
        yield from findings(
            machine, who, eras[0] if len({era[:2] for era in eras}) == 1 else "", severity
        )


def too_old(
    machine: Machine, who: str, cuda: str, severity: Severity, build: Build | None
) -> Finding:
    driver = machine.driver
    floor = support.oldest_driver(numbers(cuda), machine.windows) if cuda else ""
    needs = f"CUDA {cuda}" if cuda else "a newer CUDA"
    runs = f"runs only CUDA {dotted(driver.cuda)} and older" if driver.cuda else "is too old"
    where = " in Windows" if "microsoft" in machine.process.os_name.lower() else ""
    newer = (
        f" to version {floor} or newer" if floor and numbers(cuda)[:1] != driver.cuda[:1] else ""
    )
    fixes = [Fix(f"Update the NVIDIA driver{where}{newer}: {_DRIVERS}")]
    fixes += advice.other_build(machine, build, [dotted(driver.cuda)] if driver.cuda else [])
    evidence = (f"The driver is version {driver.version}.",) if driver.version else ()
    summary = f"{who} was built for {needs}, but the NVIDIA driver {runs}."
    name = (driver_library.library_name(machine.process),)
    return Finding("driver-too-old", severity, summary, name, evidence, tuple(fixes))


def _not_working(machine: Machine, severity: Severity) -> Finding:
    status = machine.driver.status or 100
    reason = support.CUDA_ERRORS.get(status, "it does not start")
    evidence, fixes = [f"It answered with CUDA error {status}."], _how_to_get(machine)
    hidden = machine.process.environ.get("CUDA_VISIBLE_DEVICES")
    if status == 100 and hidden is not None:
        evidence.append(f"CUDA_VISIBLE_DEVICES is set to {hidden!r}, which can hide every GPU.")
        fixes = (
            Fix(
                "Unset CUDA_VISIBLE_DEVICES, or give it the number of a GPU, "
                "then restart the kernel."
            ),
            *fixes,
        )
    elif status != 100:
        fixes = (Fix("Restart the computer. If that does not help, reinstall the driver."),)
    summary = f"The NVIDIA driver is installed, but {reason}."
    found = "driver-too-old" if status == 35 else "driver-missing"
    return Finding(found, severity, summary, (), tuple(evidence), fixes)


def _gpus(
    machine: Machine, who: str, cuda: str, severity: Severity, build: Build | None
) -> Iterator[Finding]:
    span = support.gpu_range(numbers(cuda))
    gpus = [gpu for gpu in machine.driver.gpus if gpu.capability[0]]
    if not span:
        return
    oldest, newest = span
    new_cudnn = bool(build and numbers(build.cudnn) >= (9, 11))
    oldest = max(oldest, (7, 5)) if new_cudnn else oldest
    unsupported = [gpu for gpu in gpus if gpu.capability < oldest or gpu.capability[0] > newest]
    if len(unsupported) < len(gpus):  # another GPU will do
        severity = milder(severity, "warning")
    for name, capability in dict.fromkeys(unsupported):
        if capability < oldest:
            last = support.last_major_for(capability)
            verdict, grave = "too old", severity
            cure = (
                f"Use a build for CUDA {last} or older."
                if last
                else "No current CUDA supports this GPU."
            )
            cure = "Use a cuDNN older than 9.11." if new_cudnn and capability >= span[0] else cure
        else:
            first = support.first_cuda_for(capability)
            # With PTX in the build, the driver may compile it for the new GPU, slowly.
            sure = build is not None and not build.framework.has_ptx
            verdict, grave = "too new", severity if sure else milder(severity, "warning")
            cure = (
                f"Use a build for CUDA {dotted(first)} or newer."
                if first
                else "Use the newest build."
            )
        summary = f"The GPU, {name}, is {verdict} for the CUDA {cuda} that {who} was built for."
        evidence = (
            f"Its compute capability is {dotted(capability)}; this build serves "
            f"{dotted(oldest)} to {newest}.x.",
        )
        yield Finding("gpu-unsupported", grave, summary, (), evidence, (Fix(cure),))
