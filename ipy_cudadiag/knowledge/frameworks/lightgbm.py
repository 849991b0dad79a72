"""LightGBM."""

from ..framework import Framework

FRAMEWORK = Framework(
    support="cpu-build",
    gpu_advice='PyPI\'s lightgbm has device="gpu", which needs an OpenCL driver. For '
    'device="cuda", on Linux only, install '
    "conda-forge's lightgbm, or build it from source with pip's options --no-binary lightgbm "
    "--config-settings=cmake.define.USE_CUDA=ON.",
)
