"""xFormers."""

from ..framework import Framework

FRAMEWORK = Framework(
    version_files=("version.py",),
    uses_torch=True,
    other_names="memory_efficient_attention_forward|flshattF|cutlassF",
)
