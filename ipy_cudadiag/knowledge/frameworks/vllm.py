"""vLLM."""

from ..framework import Framework

FRAMEWORK = Framework(module="vllm", version_files=("version.py",), uses_host=True)
