"""PyCUDA."""

from ..framework import Framework

FRAMEWORK = Framework(module="pycuda", support="compiles", toolkit=("bin",))
