"""PyCUDA."""

from .. import likely
from ..framework import Framework
from ..likely import Usual

FRAMEWORK = Framework(
    support="compiles",
    toolkit=("bin",),
    usual=(Usual("_driver", (likely.CUDA_NOT_SEARCHED, likely.OTHER_CUDA)),),
)
