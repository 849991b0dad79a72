"""A build has no code for this GPU."""

from __future__ import annotations

from typing import Iterator

from ...disk import numbers
from ...evidence import Clue
from ...knowledge import support
from ...knowledge.messages import Message
from ...machine import Machine
from ...machine.builds import Build
from ...model import Aside, Diagnosis, Finding, Fix, Severity, milder
from ...words import dotted
from ..cause import Cause, Checks, Reading
from ..combine import as_cause


class UnsupportedGpu(Cause):
    messages = (
        Message("no kernel image is available"),
        Message("is not compatible with the current PyTorch installation"),
    )

    def read(self, clue: Clue) -> Reading:
        return Reading(
            "gpu-unsupported",
            "the package was not compiled for this GPU.",
            "Use a build that lists this GPU's compute capability.",
        )

    def confirm(self, clue: Clue, checks: Checks) -> Diagnosis | None:
        return as_cause(checks.driver(), ["gpu-unsupported"])


def findings(
    machine: Machine, who: str, cuda: str, severity: Severity, build: Build | None
) -> Iterator[Finding]:
    span = support.gpu_range(numbers(cuda))
    gpus = machine.driver.gpus
    if not span:
        return
    oldest, newest = span
    if build and numbers(build.cudnn) >= (9, 11):
        oldest = max(oldest, (7, 5))
    unsupported = [gpu for gpu in gpus if gpu.capability < oldest or gpu.capability[0] > newest]
    another_will_do = len(unsupported) < len(gpus)
    if another_will_do:
        severity = milder(severity, "warning")
    # With PTX in the build, the driver may compile it for a new GPU, slowly.
    if_too_new = severity if build and not build.framework.has_ptx else milder(severity, "warning")
    kind = Aside if another_will_do else Finding
    for name, capability in dict.fromkeys(unsupported):
        is_old = capability < oldest
        yield kind(
            "gpu-unsupported",
            severity if is_old else if_too_new,
            f"The GPU, {name}, is too {'old' if is_old else 'new'} for the CUDA {cuda} that {who} "
            "was built for.",
            evidence=[
                f"Its compute capability is {dotted(capability)}; this build serves "
                f"{dotted(oldest)} to {newest}.x."
            ],
            fixes=[Fix(_cure(capability, is_old, span[0]))],
        )


def _cure(capability: tuple[int, ...], is_old: bool, oldest_for_cuda: tuple[int, ...]) -> str:
    if not is_old:
        first = support.first_cuda_for(capability)
        return (
            f"Use a build for CUDA {dotted(first)} or newer." if first else "Use the newest build."
        )
    if capability >= oldest_for_cuda:
        return "Use a cuDNN older than 9.11."
    last = support.last_major_for(capability)
    return (
        f"Use a build for CUDA {last} or older." if last else "No current CUDA supports this GPU."
    )
