"""PyCUDA."""

from ..framework import Framework

FRAMEWORK = Framework(module="pycuda", toolkit=("bin",))
