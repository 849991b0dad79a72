"""torchaudio."""

from ..framework import Framework
from ..messages import Complaint, Message

FRAMEWORK = Framework(
    module="torchaudio",
    version_files=("version.py",),
    uses_host=True,
    messages=(Message("PyTorch and TorchAudio were compiled", means=Complaint.GPU_PART_FAILED),),
)
