"""llama-cpp-python."""

from ...loaders.request import STANDARD
from ..framework import Entry, Framework
from ..messages import QUOTED_FILE, Complaint, LoadMessage, Message

FRAMEWORK = Framework(
    module="llama_cpp",
    distribution="llama-cpp-python",
    gpu_advice="Build llama-cpp-python again, with the variable CMAKE_ARGS set to -DGGML_CUDA=on "
    "and "
    "pip's options --force-reinstall --no-cache-dir. That needs the CUDA Toolkit.",
    support="cpu-build",
    entries=(Entry("lib/llama.dll llama.dll lib/libllama.so libllama.so", STANDARD),),
    bundled=("lib", ""),
    has_ptx=True,
    messages=(Message("Shared library with base name", means=Complaint.NEVER_BUILT),),
    load_messages=(
        LoadMessage(
            "Failed to load shared library",
            rf"Failed to load shared library {QUOTED_FILE}",
            flags=None,
            outcome="unknown",
        ),
    ),
)
