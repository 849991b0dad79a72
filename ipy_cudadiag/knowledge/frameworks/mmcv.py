"""OpenMMLab's MMCV."""

from ..framework import Framework

FRAMEWORK = Framework(module="mmcv", version_files=("version.py",), uses_host=True)
