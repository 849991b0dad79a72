"""The best repairs of a set of loads, each with the steps that bring it about."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from ..loaders.process import Process
from ..loaders.request import LoadRequest
from ..machine import Machine
from ..model import Step
from . import plan
from .repair import Repair, repairs

_ALTERNATIVES = 3


class Solution(NamedTuple):
    repair: Repair
    steps: list[Step]  # empty if no copy was chosen, or no steps are safe and enough

    @property
    def is_enough(self) -> bool:
        """Whether a load succeeds after the steps, apart from a missing driver and later loads."""
        direct = {node.load for node in self.repair.replaced if not node.policy.later}
        curable = not direct or any(not plan.blockers(self.repair, load) for load in direct)
        return bool(self.steps) and curable


def solve(machine: Machine, process: Process, requests: Sequence[LoadRequest]) -> list[Solution]:
    """The best solution, then those that are as good and use other installs."""
    tried = list(repairs(machine, process, requests))
    least = min(map(_badness, tried))
    solutions = [
        Solution(repair, plan.steps_for(repair) if repair.replaced else [])
        for repair in tried
        if _badness(repair) == least
    ]
    best, *others = sorted(solutions, key=lambda solution: not solution.steps)
    return [best, *(s for s in others[:_ALTERNATIVES] if s.steps and s.steps != best.steps)]


def _badness(repair: Repair) -> tuple[int, ...]:
    """Best is a repair with which the load succeeds; else one that gets furthest."""
    uncured = repair.uncured
    if any(not node.policy.later for node in uncured):
        return 1, sum(not node.parent or not node.parent.parent for node in uncured)
    return 0, len(uncured)
