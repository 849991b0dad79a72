"""Apache MXNet."""

from .. import likely
from ..framework import Entry, Framework
from ..likely import Usual
from ..messages import Complaint, Message

FRAMEWORK = Framework(
    module="mxnet",
    gpu_advice="Uninstall mxnet, then install the one for your CUDA, such as mxnet-cu117.",
    support="cpu-build",
    entries=(Entry("libmxnet.dll libmxnet.so"),),
    usual=(Usual("libmxnet", ("not-found",), (likely.OTHER_CUDA, likely.CUDA_NOT_SEARCHED)),),
    messages=(
        Message("Compile with USE_CUDA=1", means=Complaint.CPU_ONLY),
        Message(
            "GPU is not enabled",
            r"\.(?:cc|h):\d+: (?:Check failed: [^\n]{0,40})?GPU is not enabled",
            means=Complaint.CPU_ONLY,
        ),
    ),
)
