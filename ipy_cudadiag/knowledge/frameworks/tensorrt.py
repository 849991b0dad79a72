"""TensorRT's Python bindings."""

from .. import likely
from ..framework import Framework
from ..likely import Likely, Usual

FRAMEWORK = Framework(
    plug_ins="tensorrt_*bindings",
    wheels=("windows", "linux"),
    usual=(
        Usual(
            ".*",
            (
                Likely(
                    "the libraries of TensorRT, or of its CUDA version, are not on PATH.",
                    "Put the lib folder of TensorRT and the bin folder of CUDA on PATH.",
                ),
                likely.OTHER_CUDA,
            ),
            is_unique=False,
        ),
    ),
)
