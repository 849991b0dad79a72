"""The model against the real loader. IPY_CUDADIAG_GRAPHS sets how many graphs to try."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from ..support import graphs

COUNT = int(os.environ.get("IPY_CUDADIAG_GRAPHS", "60"))
# A folder both added and set; a name that two loaded libraries answer to; an error that comes
# from below a copy that the fix replaces.
HARD = (30, 583, 1819)


@pytest.mark.parametrize(
    "seeds",
    [[*range(20), *HARD], pytest.param(range(20, COUNT), marks=pytest.mark.big)],
    ids=["first", "rest"],
)
@pytest.mark.slow
def test_the_model_agrees_with_the_real_loader(world, seeds):
    env = world.environment(PYTHONPATH=graphs.bundle(world.root / "modules.zip"))

    def check(seed):
        outcome, problems = graphs.check(seed, world.root / str(seed), env)
        if not problems:
            shutil.rmtree(world.root / str(seed))
        return outcome, problems

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(check, seeds))
    loaded = sum(outcome["loaded"] for outcome, _ in results)
    fixed = [outcome["fixes"] for outcome, _ in results if outcome["fixes"]]
    print(
        f"{len(results)} graphs: {loaded} load, {len(fixed)} have a live fix ({sum(fixed)} fixes)"
    )
    assert [problem for _, problems in results for problem in problems] == []
    assert loaded and fixed and loaded + len(fixed) < len(results)
