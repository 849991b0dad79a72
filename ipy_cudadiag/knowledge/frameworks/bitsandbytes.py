"""bitsandbytes."""

from ..framework import Entry, Framework
from ..messages import Complaint, Message

FRAMEWORK = Framework(
    module="bitsandbytes",
    entries=(Entry("libbitsandbytes_cuda{cuda}.* libbitsandbytes_cuda{major}*"),),
    uses_host=True,
    messages=(
        Message("bitsandbytes library load error", means=Complaint.GPU_PART_FAILED),
        Message("CUDA Setup failed despite", means=Complaint.GPU_PART_FAILED),
    ),
)
