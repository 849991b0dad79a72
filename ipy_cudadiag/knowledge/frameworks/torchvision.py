"""torchvision."""

from ..framework import Framework
from ..messages import Complaint, Message

FRAMEWORK = Framework(
    module="torchvision",
    support="cpu-build",
    version_files=("version.py",),
    uses_host=True,
    messages=(
        Message(
            "operator torchvision::",
            r"operator torchvision::\w+ does not exist",
            means=Complaint.GPU_PART_FAILED,
        ),
        Message("Couldn't load custom C++ ops", means=Complaint.GPU_PART_FAILED),
        Message("PyTorch and torchvision were compiled", means=Complaint.GPU_PART_FAILED),
    ),
)
