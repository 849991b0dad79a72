"""PaddlePaddle."""

from .. import likely
from ..framework import Entry, Framework
from ..likely import Usual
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
    gpu_advice="Uninstall paddlepaddle, then install paddlepaddle-gpu with the command from "
    "https://www.paddlepaddle.org.cn/en/install/quick (PyPI's stops at version 2.6).",
    load_messages=(
        LoadMessage(
            "third-party dynamic library",
            rf"third-party dynamic library \((?:[^)\n]{{1,200}};)?{FILE}\)",
        ),
    ),
    messages=(
        Message("installed CPU version PaddlePaddle", means=Complaint.CPU_ONLY),
        Message("Can not import paddle core", means=Complaint.GPU_PART_FAILED),
        Message("Cannot load cudnn shared library", means=Complaint.GPU_PART_FAILED),
    ),
    other_names="paddlepaddle",
    likely=(likely.NO_CUDA_LIBRARIES,),
    usual=(
        Usual(
            "libpaddle|core_(no)?avx",
            ("not-found",),
            (likely.NO_RUNTIME, likely.NO_CUDA_LIBRARIES, likely.OLD_PROCESSOR),
        ),
    ),
)
