"""A program that ended well may still have run on the CPU."""

import subprocess
import sys

import pytest

from ipy_cudadiag.api import imported
from ipy_cudadiag.watch.command import WatchedCommand

from ..support.world import codes


def _after(world, code):
    world.setenv(PYTHONPATH=world.site)
    with WatchedCommand() as following:
        subprocess.run([sys.executable, "-c", code], check=True, env=following.environ())
    return imported.diagnose(following.processes[0].process())


@pytest.mark.slow
def test_a_cpu_only_build_beside_a_gpu_is_a_problem_once_it_is_imported(world):
    world.torch(cuda=None)
    world.with_driver()
    assert codes(_after(world, "import torch")) == ["cpu-only-build"]
    assert _after(world, "import json") is None
