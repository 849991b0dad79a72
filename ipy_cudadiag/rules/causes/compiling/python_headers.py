"""Code that is compiled on the spot does not find Python's own development files."""

from __future__ import annotations

from ....evidence import Clue, Evidence
from ....knowledge.cause import Reading
from ....model import Diagnosis
from ....words import dotted
from ...engine.checks import Checks


def read(clue: Clue, evidence: Evidence) -> Reading:
    return reading(evidence.system, evidence.facts.machine.python, clue.blamed)


def confirm(clue: Clue, checks: Checks) -> Diagnosis | None:
    machine, process = checks.machine, checks.machine.process
    version = dotted(process.version[:2])
    patterns = f"include/Python.h include/python{version}*/Python.h"
    if checks.is_uncertain or machine.disk.glob_each(process.base_prefix, patterns):
        return None
    told = reading(process.system, version, clue.blamed)
    evidence = [f"There is no Python.h under {process.base_prefix}."]
    return Diagnosis((told.as_finding("error", evidence),))


def reading(system: str, python: str, package: str) -> Reading:
    meaning = (
        f"{package or 'the code'} has to compile an extension, and Python's header files are not "
        "installed."
    )
    if system == "windows":
        cure = (
            "An embedded or portable Python lacks them. Copy the folders include and libs from a "
            "full install of the same Python version to the folder of python.exe."
        )
        return Reading("compiler-missing", meaning, cure)
    cure = "Install them for your Python version. On Ubuntu or Debian"
    return Reading(
        "compiler-missing", meaning, cure, command=f"sudo apt install python{python or 3}-dev"
    )
