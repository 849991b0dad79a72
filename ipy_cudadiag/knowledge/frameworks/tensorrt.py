"""TensorRT's Python bindings."""

from .. import likely
from ..framework import Framework
from ..likely import Likely, Usual
from ..messages import FILE, LoadMessage

FRAMEWORK = Framework(
    module="tensorrt",
    plug_ins="tensorrt_*bindings",
    wheels=("windows", "linux"),
    load_messages=(
        LoadMessage("Unable to load library", rf"Unable to load library: {FILE}"),
        LoadMessage("Is it on your PATH", rf"Could not find: {FILE}\. Is it on your PATH"),
    ),
    usual=(
        Usual(
            ".*",
            ("not-found",),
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
