"""Numba's CUDA target."""

from ..framework import Framework

FRAMEWORK = Framework(
    module="numba_cuda",
    support="compiles",
    distribution="numba-cuda",
    cuda_follows="cuda-bindings",
    gives_up=True,
    by_name=("nvrtc", "nvvm"),
)
