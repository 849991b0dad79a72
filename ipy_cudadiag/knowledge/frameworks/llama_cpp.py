"""llama-cpp-python."""

from ...loaders.request import STANDARD
from ..framework import Entry, Framework
from ..messages import QUOTED_FILE, LoadMessage

FRAMEWORK = Framework(
    module="llama_cpp",
    entries=(Entry("lib/llama.dll llama.dll lib/libllama.so libllama.so", STANDARD),),
    bundled=("lib", ""),
    has_ptx=True,
    load_messages=(
        LoadMessage(
            "Failed to load shared library",
            rf"Failed to load shared library {QUOTED_FILE}",
            flags=None,
            outcome="unknown",
        ),
    ),
)
