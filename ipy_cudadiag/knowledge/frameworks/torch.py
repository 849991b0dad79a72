"""PyTorch."""

from ..framework import Entry, Framework, Host
from ..messages import CUDNN_MINIMUM, ERROR_NUMBER, QUOTED_FILE, Complaint, LoadMessage, Message

AS_HOST = Host(
    files=r"(lib)?(c10|torch|caffe2)(_cpu|_python|_cuda(_cu|_cpp)?)?\.(dll|so)",
    symbols=r"_Z[A-Z]{1,4}(3c10|2at|5torch|6caffe2)|(aoti_)?torch_|THP",
    cached_toolkit="torch.utils.cpp_extension.CUDA_HOME",
)
FRAMEWORK = Framework(
    module="torch",
    entries=(
        Entry("lib/*.dll", retries_with_path=True, if_source_has='"*.dll"'),
        Entry("lib/libtorch_global_deps.so", shares_symbols=True),
        Entry("_C.*.pyd _C.*.so", retries_with_path=True),
    ),
    bundled=("lib",),
    wheels=("linux",),
    in_prefix=True,
    version_files=("version.py",),
    gpu_advice="Uninstall torch, then install a CUDA build with the command from "
    "https://pytorch.org/get-started/locally/",
    load_messages=(
        LoadMessage(
            "Error loading",
            rf"(?:WinError {ERROR_NUMBER}\][^\n]{{0,300}}?)?Error loading {QUOTED_FILE} or one of",
            flags=None,
            outcome="unknown",
            retries_with_path=True,
        ),
        LoadMessage(
            "not found in the system path",
            r"(?P<name>lib[\w-]+\.so)\S{0,20} not found in the system path",
        ),
        LoadMessage(
            "cuDNN version incompat",
            r"cuDNN version incompat[^\n]{1,60}? against \(" + CUDNN_MINIMUM,
            outcome="too-old",
        ),
    ),
    messages=(Message("Torch not compiled with CUDA", means=Complaint.CPU_ONLY),),
)
