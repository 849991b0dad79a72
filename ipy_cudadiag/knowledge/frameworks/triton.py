"""Triton, the compiler behind torch.compile."""

from ..framework import Framework

FRAMEWORK = Framework(
    module="triton",
    support="compiles",
    on_windows="triton-windows",
    flavours=("triton-windows", "pytorch-triton", "triton"),
)
