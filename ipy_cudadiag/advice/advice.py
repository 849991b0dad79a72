"""What to install, as the exact command for this environment."""

from __future__ import annotations

import os
import re
from typing import Iterable, Sequence

from ..disk import numbers, read_text
from ..knowledge import nvidia, runtimes
from ..knowledge.nvidia import CUDNN, TENSORRT, Known
from ..machine import Machine
from ..machine.builds import Build
from ..machine.packages import Distribution
from ..model import Fix
from ..words import listed
from . import code

DOWNLOADS = {
    "driver": "https://www.nvidia.com/drivers",
    "CUDA": "https://developer.nvidia.com/cuda-toolkit-archive",
    "cuDNN": "https://developer.nvidia.com/cudnn-archive",
    "TensorRT": "https://developer.nvidia.com/tensorrt/download",
}
_THEN = ", then run the code again"


def pip_command(machine: Machine, arguments: Sequence[str], verb: str = "install") -> str:
    process = machine.process
    words = " ".join(map(code.requirement, arguments))
    python = code.shell_word(process.python, process) or "python"
    made_by_uv = "\nuv = " in "\n" + read_text(os.path.join(process.prefix, "pyvenv.cfg"))
    if made_by_uv and not machine.packages.get("pip"):
        command = f"uv pip {verb} --python {python} {words}"
        # IPython fills in $name and {name} in a shell line.
        escaped = command.replace("$", "$$").replace("{", "{{").replace("}", "}}")
        return f"!{escaped}" if process.in_ipython else command
    verb += " -y" if verb == "uninstall" else ""
    return f"%pip {verb} {words}" if process.in_ipython else f"{python} -m pip {verb} {words}"


def install(
    machine: Machine, what: str, pip: Sequence[str], conda: Sequence[str] = (), asker: str = ""
) -> list[Fix]:
    """The pip and conda commands, led by the tool that installed the file `asker`."""
    process = machine.process
    fixes = [Fix(f"{what}{_THEN}", pip_command(machine, pip))] if pip else []
    if conda and machine.disk.find(process.prefix, "conda-meta"):
        words = " ".join(map(code.requirement, conda))
        prefix = code.shell_word(process.prefix, process)
        command = f"conda install -p {prefix}" if prefix else "conda install"
        command = "%conda install -y" if process.in_ipython else command
        fix = Fix(f"{what} with conda{_THEN}", f"{command} -c conda-forge {words}")
        installers = (
            {owner.installer for owner in machine.packages.owners(asker)} if asker else set()
        )
        in_prefix = bool(asker) and machine.disk.inside(asker, process.prefix)
        fixes.insert(0 if in_prefix and installers <= {"conda"} else len(fixes), fix)
        fixes[1:] = [Fix(f"Or {f.summary[0].lower()}{f.summary[1:]}", f.code) for f in fixes[1:]]
    return fixes


def with_restart(fix: Fix) -> Fix:
    """For an install that replaces a library that is loaded."""
    return Fix(fix.summary.replace(_THEN, ", then restart the kernel"), fix.code)


def _wheel(known: Known, major: int, windows: bool) -> str:
    """The requirement that provides a file, or "" if no wheel does."""
    component, number = known.component, known.major
    if not component.pypi or not component.first_wheel <= major <= nvidia.NEWEST_MAJOR:
        return ""
    if component is CUDNN:
        exists = number == "9" or (number == "8" and major < 13)
        return f"nvidia-cudnn-cu{major}=={number}.*" if exists else ""
    if component is TENSORRT:
        return f"tensorrt-cu{major}-libs=={number}.*" if number in ("10", "11") else ""
    if component.product != "CUDA":
        return "" if windows and component.product == "NCCL" else f"{component.pypi}-cu{major}"
    if component is nvidia.NVTX:  # the other wheels of it hold only headers
        return (
            "" if windows else {11: "nvidia-nvtx-cu11", 12: "nvidia-nvtx-cu12<12.9"}.get(major, "")
        )
    name = component.pypi + (f"-cu{major}" if major < 13 else "")
    if "." in known.release:  # the file name holds the exact version
        too_early = numbers(known.release) < ((11, 7) if windows else (11, 3))
        return "" if too_early else f"{name}=={known.release}.*"
    if not known.eras or (major == 11 and "11.2" not in known.eras):
        return ""  # the wheels have only the names of late CUDA 11
    if major < 13 or number == "0":
        return name
    # A wheel's version starts with its files' number, except where that is spelled 130_0.
    return f"{name}=={number if len(number) == 2 else major}.*"


def _as_pinned(machine: Machine, wheel: str, owners: Sequence[Distribution]) -> str:
    """The very release that the asking package wants, so that its libraries fit together."""
    name = re.split("[=<]", wheel)[0]
    for owner in owners:
        # Conditions on NVIDIA's wheels nearly always say "on Linux".
        pin = name + (owner.requirement(name, conditional=not machine.windows) or "")
        narrows = "==" in pin and pin.startswith(wheel.partition("<")[0].rstrip("*"))
        if narrows and not ((installed := machine.packages.get(name)) and installed.pin == pin):
            return pin
    return wheel


def _conda(known: Known, era: str) -> list[str]:
    component, major = known.component, era.partition(".")[0]
    if component is CUDNN:
        return [f"cudnn={known.major}"]
    if not component.conda or int(major) > nvidia.NEWEST_MAJOR:
        return []
    if component.product != "CUDA":
        return [] if known.windows and component.product == "NCCL" else [component.conda]
    version = known.release or (major if era == "11.2" else era)
    if int(major) < 12:
        return [f"cudatoolkit={version}"]
    return [component.conda, f"cuda-version={version}"]


def likely_era(machine: Machine, eras: tuple[str, ...]) -> str:
    """Where the names allow several CUDA versions, the one that the machine has."""
    installed = [build.cuda for build in machine.gpu_builds()]
    if bindings := machine.packages.get("cuda-bindings"):  # numbered as the CUDA that it is for
        installed.append(bindings.version)
    runtimes_here = machine.copies.other_versions("cudart64_0.dll")
    installed += [machine.cuda_of(copy.path) for copy in runtimes_here]
    installed += [toolkit.version for toolkit in machine.installs.toolkits]
    choices = eras or nvidia.ERAS
    preferred = [*(nvidia.era_of(version) for version in installed if version), "12"]
    return next((era for era in preferred if era in choices), choices[-1])


def for_nvidia(
    machine: Machine, names: Iterable[str], eras: tuple[str, ...], asker: str
) -> list[Fix]:
    files = [known for known in map(nvidia.identify, names) if known]
    if not eras and any(known.component is CUDNN and known.major == "8" for known in files):
        eras = ("11.2", "12")
    era = likely_era(machine, eras)
    wheels = [_wheel(known, numbers(era)[0], machine.windows) for known in files]
    if asker and all(wheels):
        owners = machine.packages.owners(asker)
        wheels = [_as_pinned(machine, wheel, owners) for wheel in wheels]
    conda = [_conda(known, era) for known in files]
    what = f"Install {listed(known.component.title for known in files)}"
    if len(eras) != 1 and all(wheels):
        what += f" (for {nvidia.describe((era,))})"
    fixes = install(
        machine,
        what,
        list(dict.fromkeys(wheels)) if all(wheels) else [],
        list(dict.fromkeys(word for words in conda for word in words)) if all(conda) else [],
        asker,
    )
    return fixes + _installers(files, eras, "Or install" if fixes else "Install")


def _installers(files: Sequence[Known], eras: tuple[str, ...], verb: str) -> list[Fix]:
    """One piece of advice for them all: each is needed."""
    titles = {k.component.product: k.product_title for k in files}
    if "CUDA" in titles:
        certain = eras and all(known.eras for known in files if known.component.windows)
        toolkit = (
            f"{nvidia.describe(eras)} Toolkit" if certain else "CUDA Toolkit that has this file"
        )
        titles["CUDA"] = f"the {toolkit}"
    products = sorted(titles, key=lambda product: product != "CUDA")
    pages = " and ".join(DOWNLOADS[product] for product in products if product in DOWNLOADS)
    what = listed(titles[product] for product in products)
    return [Fix(f"{verb} {what} from NVIDIA{': ' if pages else '.'}{pages}")]


def for_runtime(machine: Machine, runtime: runtimes.Runtime, asker: str) -> list[Fix]:
    what = runtime.cure if runtime.pip and runtime.cure else f"Install {runtime.title}"
    fixes = install(machine, what, runtime.pip.split(), runtime.conda.split(), asker)
    if runtime.needed_by:  # the old files are loaded
        return [with_restart(fixes[0])]
    return fixes + ([Fix(runtime.cure)] if runtime.cure else [])


def other_build(
    machine: Machine, build: Build | None, cuda: Iterable[str], cudnn: str = ""
) -> list[Fix]:
    """The other way out: the build of a package that suits what is installed."""
    if not build:
        return []
    builds = dict(build.framework.builds)
    keys = [f"cudnn{cudnn}"] if cudnn else [k for v in cuda for k in (v, v.partition(".")[0])]
    for key in keys:
        if key in builds:
            target = f"cuDNN {cudnn}" if cudnn else f"CUDA {key}"
            command = pip_command(machine, [builds[key]])
            if not builds[key].startswith(build.name):
                command = f"{pip_command(machine, [build.name], 'uninstall')}\n{command}"
            return [Fix(f"Or switch to the build for {target}, then restart the kernel", command)]
    target = f"cuDNN {cudnn}" if cudnn else listed(f"CUDA {version}" for version in cuda)
    return (
        [Fix(f"Or use a build of {build.framework.module} for {target}, if there is one.")]
        if target
        else []
    )


def reinstall(machine: Machine, path: str) -> list[Fix]:
    for owner in machine.packages.owners(path):
        if owner.installer == "conda":
            return [Fix(f"Reinstall {owner.name} with conda, then restart the kernel.")]
        if "+" not in owner.version:  # such builds are not on PyPI
            command = pip_command(machine, ["--force-reinstall", "--no-deps", owner.pin])
            return [Fix(f"Reinstall {owner.name}, then restart the kernel", command)]
        return [Fix(f"Reinstall {owner.name} {owner.version} from where you first got it.")]
    return [Fix("Reinstall the package or program that this file came with.")]
