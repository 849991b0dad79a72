"""The toolkit of a build is not the CUDA version that torch was built for."""

from __future__ import annotations

from ...disk import numbers
from ...evidence import Clue, Evidence
from ...knowledge.messages import Message
from ...machine import Machine
from ...model import Aside, Diagnosis, Finding
from .. import variables
from ..cause import Cause, Checks, Reading
from . import toolkit


class OtherCuda(Cause):
    messages = (
        Message(
            "detected CUDA version",
            r"The detected CUDA version \((?P<used>[^)\n]{1,12})\) mismatches the version that "
            r"was used to compile\s+PyTorch \((?P<wanted>[^)\n]{1,12})\)",
        ),
    )

    def read(self, clue: Clue, evidence: Evidence) -> Reading:
        used, wanted = clue.details["used"], clue.details["wanted"]
        return Reading(
            "toolkit-mismatch",
            f"the build used CUDA {used}, and torch was built for CUDA {wanted}.",
            f"Install the CUDA {wanted} Toolkit, and set CUDA_HOME to it.",
        )

    def confirm(self, clue: Clue, checks: Checks) -> Diagnosis | None:
        used = toolkit.choice(checks.machine).toolkit if checks.is_uncertain else None
        if used and used.version != clue.details["used"]:
            return None
        return checks.toolchain_fault("toolkit-mismatch")


def finding(machine: Machine, chosen: toolkit.Choice) -> Finding | None:
    torch, version = machine.host, chosen.toolkit.version if chosen.toolkit else ""
    if not torch or not torch.cuda or not version or numbers(version) == numbers(torch.cuda):
        return None
    usable = toolkit.others(machine, chosen)
    evidence = [f"{chosen.root} is chosen by {chosen.source}.", *variables.whereabouts(usable)]
    same_major = numbers(version)[0] == numbers(torch.cuda)[0]
    if same_major:
        evidence.insert(0, "Only the minor version differs, which usually works.")
        usable = [other for other in usable if other.version == torch.cuda]
    return (Aside if same_major else Finding)(
        "toolkit-mismatch",
        "warning" if same_major else "error",
        f"A build would use CUDA {version}, but {torch.title} was built for CUDA {torch.cuda}.",
        evidence=evidence,
        fixes=toolkit.switch_or_get(machine, usable, torch.cuda),
    )
