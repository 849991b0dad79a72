"""The machine that a question is put to: this process, or one that ran elsewhere."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import Callable, Sequence

from ..loaders.process import Process
from ..machine import Machine
from ..model import Step
from .state import STATE


def here() -> Machine:
    return Machine.here(STATE.steps_in_effect())


def for_a_prediction() -> Machine:
    """With the fixes that this Python got at its start, and that wait for a load to need them."""
    machine = here()
    if not any(name.endswith(".steps") and "ipy_cudadiag" in name for name in list(sys.modules)):
        return machine
    from ..fixes import everywhere

    waiting = everywhere.waiting()
    return Machine(_after(machine.process, waiting)) if waiting else machine


def like(process: Process) -> Callable[[], Machine]:
    """The recorded process, as it would start now, with the fixes applied since."""
    had = STATE.steps_in_effect()

    def machine() -> Machine:
        steps = STATE.steps_in_effect()
        new = [step for step in steps if step not in had]
        return Machine(replace(_after(process, new), fixed=tuple(steps)))

    return machine


def _after(process: Process, steps: Sequence[Step]) -> Process:
    for step in steps:
        if step.action == "set":
            environ = {**process.environ, step.name: step.value}
            process = replace(process, environ={k: v for k, v in environ.items() if v})
        elif step.action == "import":
            from ..machine.package_loads import PackageLoads

            process = PackageLoads(Machine(process), step.value).prepare(process, [])
        elif step.action != "set-attribute":
            process = replace(process, assumed_steps=(*process.assumed_steps, step))
    return process
