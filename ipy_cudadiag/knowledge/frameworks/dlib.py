"""dlib."""

from ..framework import Framework

FRAMEWORK = Framework(
    support="cpu-is-usual",
    gpu_advice="Install the CUDA Toolkit and cuDNN, then build dlib again from source.",
)
