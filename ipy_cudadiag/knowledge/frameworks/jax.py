"""JAX."""

from ..framework import Framework
from ..messages import CUDNN_MINIMUM, Complaint, LoadMessage, Message

FRAMEWORK = Framework(
    module="jax",
    has_ptx=True,
    plug_ins="jax_cuda*_plugin jaxlib/cuda",
    support="cpu-build",
    by_name=("cudart", "cublas", "cufft", "cusolver", "cusparse", "cudnn", "cupti"),
    wheels=("linux",),
    gpu_advice='On Linux or WSL, install "jax[cuda12]". JAX has no GPU build for Windows.',
    load_messages=(
        LoadMessage(
            "Found cuDNN version",
            r"Found cuDNN version \d+, but JAX was built against version " + CUDNN_MINIMUM,
            outcome="too-old",
        ),
    ),
    messages=(
        Message("Jax plugin configuration error", means=Complaint.GPU_PART_FAILED),
        Message("CUDA-enabled jaxlib is not installed", means=Complaint.GPU_PART_FAILED),
        Message(
            ". Is it installed?",
            r"Unable to load (?:cu\w+|CUDA)\. Is it installed",
            means=Complaint.GPU_PART_FAILED,
        ),
        Message("CUDA backend failed to initialize", means=Complaint.GPU_PART_FAILED),
    ),
)
