"""Faiss."""

from .. import likely
from ..framework import Framework, PublishedBuild
from ..likely import Usual

FRAMEWORK = Framework(
    support="cpu-build",
    distribution="faiss-cpu",
    flavours=("faiss-gpu-cu12", "faiss-gpu-cu11", "faiss-gpu", "faiss-cpu"),
    builds=(
        PublishedBuild((12,), "faiss-gpu-cu12"),
        PublishedBuild((11,), "faiss-gpu-cu11"),
    ),
    conda="faiss-gpu",
    gpu_advice="With conda, install faiss-gpu. PyPI has no GPU build for Windows; on Linux, "
    f"install faiss-gpu-cu12 with pip. {likely.then_remove('faiss-cpu')}",
    usual=(Usual(r"_swigfaiss\w*", (likely.NOT_ACTIVATED, likely.NO_RUNTIME, likely.OTHER_CUDA)),),
)
