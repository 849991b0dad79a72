"""`--try`: a small real job on the GPU for each package. A test outranks a prediction."""

from __future__ import annotations

from dataclasses import replace

from ..knowledge import frameworks
from ..machine import Machine
from ..model import Diagnosis, Finding, Fix, GpuUse, passed, unchecked
from ..rules.engine.combine import merge, with_evidence
from ..rules.questions import whole_package
from ..words import listed
from . import driver, trial
from .trial import Outcome, OwnModule, Say, Start, Trial


def tested(machine: Machine, predicted: Diagnosis, say: Say) -> Diagnosis:
    """`predicted` is the answer of `env` or `check`."""
    say("testing the driver")
    of_the_driver = driver.faults(machine)
    findings: list[Finding] = []
    uses = {"driver": _use("The driver alone", "failed" if of_the_driver else "works")}
    modules = {build.title: build.module for build in machine.builds.installed()}
    for use in predicted.packages:
        uses[use.package], module = use, modules.get(use.package, "")
        if job := frameworks.get(module).job:
            say(f"testing {use.package}")
            try:
                result = trial.run(Start.guarded(machine), job)
            except OwnModule as file:
                why = f"Its job was not run, since that would run your own file {file}."
                uses[use.package] = GpuUse(use.package, "not checked", why)
                continue
            uses[use.package] = _use(use.package, result.outcome)
            findings += [] if result.works else _why(machine, module, use.package, result)
    if of_the_driver:  # no other cure helps before that one, and none at all without a GPU
        later = [] if machine.lacks_a_gpu else [f for f in findings if f.code != "unexplained"]
        findings = [*of_the_driver, *(replace(found, severity="warning") for found in later)]
    jobs = Diagnosis(tuple(findings)) if findings else _without_a_failure(machine, [*uses.values()])
    return _with_the_untested(jobs, predicted, uses, bool(of_the_driver))


def _use(who: str, outcome: Outcome) -> GpuUse:
    return GpuUse(
        who, "can use the GPU" if outcome == "works" else "cannot use the GPU", outcome, True
    )


def _why(machine: Machine, module: str, title: str, result: Trial) -> list[Finding]:
    """The files tell more than the text, if they show a fault."""
    seen = f"Tested: the job of {title} {result.outcome}."
    found = whole_package.diagnose(machine, module)
    found = found if not found.ok else result.diagnosis(machine) or Diagnosis()
    if causes := [f for f in with_evidence(found, seen).findings if f.severity == "error"]:
        return causes
    evidence = [f"It last printed: {result.last_words}"] if result.last_words else []
    cure = Fix(
        "To see whether its import depends on the surroundings, run",
        f"%cudadiag try import {module}",
    )
    return [Finding("unexplained", "error", seen, evidence=evidence, fixes=[cure])]


def _without_a_failure(machine: Machine, uses: list[GpuUse]) -> Diagnosis:
    """Success must mean that a package's job ran."""
    if ran := listed(use.package for use in uses[1:] if use.tested):
        gpu = next((gpu.name for gpu in machine.driver.gpus), "")
        said = f"Tested: {ran} ran a job on the GPU, {gpu}, and got the right result."
        return Diagnosis(checks=(passed(said),))
    able = listed((name for name in frameworks.NAMES if frameworks.get(name).job), 12)
    summary = "Tested: the driver runs code on the GPU. No package could be tested."
    evidence = [f"There are jobs for {able}."]
    return Diagnosis((Finding("not-recognised", "error", summary, evidence=evidence),))


def _with_the_untested(
    jobs: Diagnosis, predicted: Diagnosis, uses: dict[str, GpuUse], driver_failed: bool
) -> Diagnosis:
    """A job replaces only the prediction for its own package. Each other target keeps its own."""
    kept = [
        part
        for part in predicted.parts or (predicted,)
        if not part.packages
        or not (driver_failed or all(uses[use.package].tested for use in part.packages))
    ]
    answers = {name: use.answer for name, use in uses.items()}
    open_ones = (u.package for part in kept for u in part.packages if u.answer != "can use the GPU")
    gaps = (unchecked(f"There is no job to test {name} with.") for name in open_ones)
    return merge([jobs.with_checks(*gaps), *kept])._replace(
        inventory=tuple(
            item._replace(answer=answers.get(f"{item.name} {item.version}".strip(), item.answer))
            for item in predicted.inventory
        ),
        notes=(),
        packages=tuple(uses.values()),
        stack=predicted.stack,
    )
