"""What has to hold in a copy for an install to count as a cure."""

from __future__ import annotations

from typing import Callable, Iterator, Sequence

from ...knowledge import frameworks
from ...machine import Machine
from ...machine.builds import Build
from ...model import Change
from ...rules.causes import driver
from ..trial import Trial


class Goal:
    """The statement works, no package loses the GPU, and the package's own job runs on it."""

    def __init__(self, real: Machine, statement: str, modules: Sequence[str]) -> None:
        self._real, self._statement, self.modules = real, statement, modules

    @property
    def has_a_job(self) -> bool:
        jobs = (frameworks.get(name.partition(".")[0]).job for name in self.modules)
        return any(jobs) and bool(self._real.driver.gpus)

    def attempt(
        self, machine: Machine, run: Callable[[str], Trial], changes: Sequence[Change] = ()
    ) -> Trial:
        """The output of one that works is a remark for the user, or empty."""
        result, first = run(self._statement), ""
        known = result.diagnosis(machine) if changes and not result.works else None
        if known and (fix := known.recommended):  # the new files may lie where no load looks
            first = f"{fix.code}\n"
            result = run(first + self._statement)
        if not result.works:
            return result
        if lost := next(self._losses(machine, {change.name for change in changes}), ""):
            return Trial("fell back to the CPU", lost)
        remark = "It also needs its folder on the search path, which cudadiag fixes." * bool(first)
        for build in self._with_a_job(machine):
            job = run(first + build.framework.job)
            if job.outcome == "fell back to the CPU" or (not job.works and job.diagnosis(machine)):
                return job
            ended = "works too." if job.works else f"{job.outcome}, for no reason that is known."
            remark += f" The test job of {build.name} on the GPU {ended}"
        return Trial("works", remark.strip())

    def _with_a_job(self, machine: Machine) -> list[Build]:
        builds = filter(None, (machine.build(name.partition(".")[0]) for name in self.modules))
        return [b for b in builds if b.framework.job and b.gpu and self._real.driver.gpus]

    def _losses(self, copy: Machine, changed: set[str]) -> Iterator[str]:
        for old in self._real.builds.installed() if changed else ():
            new = copy.build(old.module)
            if old.gpu and old.name in changed and not (new and new.gpu):
                yield f"{old.module} would no longer be a build for the GPU."
            elif new and new.gpu and new.name in changed and self._real.driver.gpus:
                faults = driver.findings(copy, new.title, new.cuda, "error", new)
                yield from (fault.summary for fault in faults if fault.severity == "error")
