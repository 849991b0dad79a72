"""Numba's CUDA target."""

from ..framework import Framework

_JOB = """
import numpy
from numba import config, cuda
if config.ENABLE_CUDASIM:
    fell_back()
@cuda.jit
def add_one(numbers):
    numbers[0] += 1
numbers = cuda.to_device(numpy.array([41]))
add_one[1, 1](numbers)
assert numbers.copy_to_host()[0] == 42
"""
FRAMEWORK = Framework(
    job=_JOB,
    support="compiles",
    distribution="numba-cuda",
    cuda_follows="cuda-bindings",
    gives_up=True,
    by_name=("nvrtc", "nvvm"),
)
