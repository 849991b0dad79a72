"""CuPy."""

from ..framework import Framework
from ..messages import Complaint, Message

FRAMEWORK = Framework(
    module="cupy",
    support="compiles",
    by_name=("nvrtc", "cublas", "cufft", "curand", "cusolver", "cusparse"),
    flavours=("cupy-cuda13x", "cupy-cuda12x", "cupy-cuda11x", "cupy"),
    toolkit=("bin", "bin/x64"),
    has_ptx=True,
    builds={"11": "cupy-cuda11x", "12": "cupy-cuda12x", "13": "cupy-cuda13x"},
    messages=(
        Message("Failed to import CuPy", means=Complaint.GPU_PART_FAILED),
        Message("CuPy is not correctly installed", means=Complaint.GPU_PART_FAILED),
    ),
)
