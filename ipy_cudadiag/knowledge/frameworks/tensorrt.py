"""TensorRT's Python bindings."""

from ..framework import Framework
from ..messages import FILE, LoadMessage

FRAMEWORK = Framework(
    module="tensorrt",
    plug_ins="tensorrt_*bindings",
    wheels=("windows", "linux"),
    load_messages=(
        LoadMessage("Unable to load library", rf"Unable to load library: {FILE}"),
        LoadMessage("Is it on your PATH", rf"Could not find: {FILE}\. Is it on your PATH"),
    ),
)
