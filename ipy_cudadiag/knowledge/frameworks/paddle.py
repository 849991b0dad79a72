"""PaddlePaddle."""

from ..framework import Entry, Framework
from ..messages import FILE, Complaint, LoadMessage, Message

FRAMEWORK = Framework(
    module="paddle",
    distribution="paddlepaddle-gpu",
    flavours=("paddlepaddle-gpu", "paddlepaddle"),
    entries=(Entry("base/libpaddle.* fluid/libpaddle.* fluid/core_avx.*"),),
    bundled=("libs",),
    wheels=("windows", "linux"),
    version_files=("version/__init__.py", "version.py"),
    by_name=("cublas", "cudnn"),
    gpu_advice="Uninstall paddlepaddle, then install paddlepaddle-gpu.",
    load_messages=(
        LoadMessage(
            "third-party dynamic library",
            rf"third-party dynamic library \((?:[^)\n]{{1,200}};)?{FILE}\)",
        ),
    ),
    messages=(Message("Cannot load cudnn shared library", means=Complaint.GPU_PART_FAILED),),
)
