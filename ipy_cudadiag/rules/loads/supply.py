"""The install that brings the NVIDIA libraries that a load lacks."""

from __future__ import annotations

from typing import Sequence

from ...advice import nvidia as nvidia_advice
from ...advice import packages as package_advice
from ...disk import numbers
from ...knowledge import nvidia
from ...loaders.walk import Node
from ...machine.package_loads import PackageLoads
from ...model import Fix
from ...solver.repair import Repair
from ...words import dotted
from .subject import asker_path, asking_package, eras_for, names


def fixes(repair: Repair, nodes: Sequence[Node]) -> list[Fix]:
    machine, package, eras = repair.machine, asking_package(repair, nodes), eras_for(repair, nodes)
    build = machine.build(package)
    if eras and not any(machine.driver_runs(numbers(era)) for era in eras):
        ceiling = dotted(machine.driver.cuda)
        update = Fix(
            f"The libraries alone would not help: the driver runs only CUDA {ceiling} and older. "
            "Update it, or use a build for an older CUDA."
        )
        return [*(package_advice.gpu_build(machine, build) if build else ()), update]
    wanted = [*names(nodes), *_lacking_later(repair, package)]
    return nvidia_advice.for_libraries(
        machine, dict.fromkeys(wanted), eras, asker_path(nodes), package=package
    )


def _lacking_later(repair: Repair, package: str) -> list[str]:
    """What the same package will ask for next, and is nowhere on the machine."""
    machine = repair.machine
    grave = [
        n for n in repair.chain.nodes if n.match.binary is None and n.policy.severity != "note"
    ]
    later = [node.name for node in grave if not node.by_path]
    if package and machine.packages.locate(package):
        later += [request.name for request in PackageLoads(machine, package).by_name()]
    known = [(name, nvidia.identify(name)) for name in later]
    return [
        name
        for name, k in known
        if k and k.component.pypi and k.number and not machine.copies.all_of(name)
    ]
