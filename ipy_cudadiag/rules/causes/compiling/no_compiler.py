"""Code found no compiler, in an environment that can have its own."""

from __future__ import annotations

import os

from ....advice import offers
from ....evidence import Clue
from ....model import Diagnosis, Finding, Fix, Install, Step
from ... import variables
from ...engine.checks import Checks


def confirm(clue: Clue, checks: Checks) -> Diagnosis | None:
    machine, evidence, program = checks.machine, checks.evidence, checks.machine.installs.program
    went_on = clue.printed and not evidence.error and not evidence.death
    if checks.is_uncertain or went_on or machine.windows or program("g++"):
        return None
    who = clue.blamed or "The build"
    folder = os.path.join(machine.process.prefix, "bin")
    fixes: list[Fix]
    if own := program("g++", folder):
        summary = f"{who} has to compile code, and this environment's compiler is not on PATH."
        fixes = [
            variables.setting(machine, "Put it on PATH", [Step("prepend-path", folder)], [own])
        ]
    elif fixes := offers.fixes(machine, "Install gcc and g++", Install(conda=("gcc", "gxx"))):
        summary = f"{who} has to compile code, and found no C or C++ compiler."
        fixes.append(Fix("Or install gcc and g++ with the system's package manager."))
    else:
        return None
    return Diagnosis((Finding("compiler-missing", "error", summary, fixes=fixes),))
