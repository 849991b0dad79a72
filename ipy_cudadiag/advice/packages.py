"""Installs of anything but NVIDIA's libraries: runtimes, other builds, and reinstalls."""

from __future__ import annotations

from typing import Sequence

from ..knowledge.runtimes import Runtime
from ..machine import Machine
from ..machine.builds import Build
from ..machine.packages import Distribution
from ..model import Fix
from ..words import listed
from . import offers
from .install import Install, Then


def for_runtime(
    machine: Machine, runtime: Runtime, asker: str, then: Then = "run-again"
) -> list[Fix]:
    what = runtime.cure if runtime.pip and runtime.cure else f"Install {runtime.title}"
    install = Install(tuple(runtime.pip.split()), tuple(runtime.conda.split()), then=then)
    if runtime.needed_by:  # the cure replaces that package, whose files are loaded
        return offers.fixes(machine, what, install._replace(then="restart"), asker)
    fixes = offers.fixes(machine, what, install, asker)
    return [*fixes, Fix(runtime.cure)] if runtime.cure else fixes


def other_build(
    machine: Machine, build: Build | None, cuda: Sequence[str], cudnn: str = ""
) -> list[Fix]:
    """The build of a package that suits the CUDA or cuDNN that is installed."""
    if not build or not (cuda or cudnn):
        return []
    product, builds, versions = "CUDA", build.framework.builds, cuda
    if cudnn:
        product, builds, versions = "cuDNN", build.framework.cudnn_builds, [cudnn]
    for key in (key for version in versions for key in (version, version.partition(".")[0])):
        if key in builds:
            remove = () if builds[key].startswith(build.name) else (build.name,)
            install = Install((builds[key],), remove=remove, then="restart")
            return offers.fixes(machine, f"Or switch to the build for {product} {key}", install)
    target = listed(f"{product} {version}" for version in versions)
    return [Fix(f"Or use a build of {build.framework.module} for {target}, if there is one.")]


def reinstall(machine: Machine, path: str) -> list[Fix]:
    owner = next(iter(machine.packages.owners(path)), None)
    if not owner:
        return [Fix("Reinstall the package or program that this file came with.")]
    return reinstall_distribution(machine, owner)


def reinstall_distribution(machine: Machine, owner: Distribution) -> list[Fix]:
    if owner.installer == "conda":
        return [Fix(f"Reinstall {owner.name} with conda, then restart the kernel.")]
    if "+" in owner.version:  # such builds are not on PyPI
        return [Fix(f"Reinstall {owner.name} {owner.version} from where you first got it.")]
    install = Install((owner.pin,), verb="reinstall", then="restart")
    return offers.fixes(machine, f"Reinstall {owner.name}", install)
