"""vLLM."""

from .. import likely
from ..framework import Framework

FRAMEWORK = Framework(
    version_files=("version.py",),
    uses_torch=True,
    only_on_linux=True,
    likely=(likely.NO_DRIVER, likely.HIDDEN_GPU, likely.CPU_TORCH),
)
