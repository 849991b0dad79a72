"""The questions that are answered by running the user's packages, in other processes."""

from __future__ import annotations

import ast
import os
import re
import sys
from typing import Iterable

from ..evidence import Evidence
from ..experiments import gpu, search, trial
from ..experiments.trial import Say
from ..machine import Machine
from ..model import Diagnosis, FixError, passed
from . import answers, changes
from .state import Answer

_PUBLIC = re.compile(r"(?!ipy_cudadiag)[A-Za-z]\w*(\.[A-Za-z]\w*)*")
_SUBMODULES = 400  # the latest; Windows limits the length of a command


def gpu_jobs(predicted: Answer, say: Say = lambda _: None) -> Answer:
    """Asked again, as after a fix, it predicts: an experiment starts only when it is asked for."""
    tested = answers.ask(lambda machine: gpu.tested(machine, predicted.diagnosis, say))
    return Answer(tested.diagnosis, predicted.again)


def statement(code: str, imported: list[str], say: Say) -> Answer:
    try:
        is_empty = not ast.parse(code).body
    except (SyntaxError, ValueError) as error:
        raise FixError(f"That is not a statement of Python: {error}") from None
    if is_empty:
        raise FixError("There is no statement to try.")
    found = answers.ask(lambda machine: search.diagnose(machine, code, imported, say)).diagnosis
    cured = Diagnosis(checks=(passed("The fix that worked in a fresh process is applied."),))
    tried: Answer = Answer(
        found, lambda: Answer(cured) if any(map(changes.is_applied, found.live_fixes)) else tried
    )
    return tried


def what_failed(evidence: Evidence) -> str:
    """The import of an installed package or the load alone, as a statement; else ""."""
    files = [load.request.name for load in evidence.loads if load.request.name and not load.module]
    files += [evidence.death.loading] if evidence.death and evidence.death.loading else []
    package = Machine.here().packages.package_of(files[0]) if files and evidence.death else ""
    module = next(iter(_installed([*evidence.importing, package])), "")
    if module and all(map(str.isidentifier, module.split("."))) and not evidence.pasted:
        return f"import {module}"
    return f"import ctypes; ctypes.CDLL({files[0]!a})" if files and not evidence.pasted else ""


def imported_before(evidence: Evidence, code: str) -> list[str]:
    """The installed packages and their public submodules, but for those that `code` names.

    The notes of another process keep neither their order nor the submodules.
    """
    names = sorted(evidence.process.modules) if evidence.process else list(sys.modules)
    # A module is listed once its import ends, so those that its package imports come before that.
    place = {name: index for index, name in enumerate(names)}
    later = [n for n in names if place.get(n.rpartition(".")[0], len(names)) < place[n]]
    kept = set(later[-_SUBMODULES:]).union(n for n in names if "." not in n)
    named = {*re.findall(r"\w+", code), *re.findall(r"[\w.]+", code)}
    return _installed(n for n in names if n in kept and n not in named and _PUBLIC.fullmatch(n))


def _installed(modules: Iterable[str]) -> list[str]:
    """Those that are neither the user's own nor part of the standard library."""
    machine = Machine.here()
    places = trial.installed_places(machine, standard=())
    found = ((module, machine.packages.locate(module)) for module in modules if module)
    real = {module: os.path.normcase(os.path.realpath(p) + os.sep) for module, p in found if p}
    return [module for module, path in real.items() if any(place in path for place in places)]
