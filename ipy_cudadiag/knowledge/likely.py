"""The usual causes of failures whose text does not settle them."""

from __future__ import annotations

from typing import Literal, NamedTuple

from ..loaders.request import Outcome
from ..model import Code, Install
from .goals import ForTorch, Goal, GpuBuild

# In a cure, this becomes the variable of the system that failed, where that is known.
SEARCH_PATH = "PATH or LD_LIBRARY_PATH"

REDISTRIBUTABLE = "https://aka.ms/vs/17/release/vc_redist.x64.exe"
BUILD_AGAIN = (
    "Install a wheel that has it for your torch and CUDA. Or mend what cudadiag build reports, "
    "and install it again from source with --no-build-isolation."
)
# What a pasted text can show. rules/engine/contradictions.py looks for each.
Sign = Literal[
    "",
    "an NVIDIA GPU",
    "a driver that is new enough",
    "a CUDA build of torch",
    "NVIDIA's wheels",
    "the package in site-packages",
    "the package's plug-in",
    "a Python without conda",
]


def then_remove(rival: str) -> str:
    """Follows the advice to install a build that shares its files with `rival`."""
    return (
        f"Only if that works, uninstall {rival}, and repeat the install with --force-reinstall "
        "--no-deps."
    )


class Likely(NamedTuple):
    """One of several causes that give the same message."""

    meaning: str  # a sentence that starts in lower case
    cure: str
    command: Goal = ""
    code: Code | None = None  # of a finding that is otherwise unexplained, if this comes first
    system: str = ""  # on which it can be the cause, if not on all
    unless: Sign = ""  # it is not the cause if the text shows this


class Usual(NamedTuple):
    """Why a file usually fails to load on Windows, the likeliest cause first."""

    files: str  # a pattern for its name, without the ending
    likely: tuple[Likely, ...]
    outcomes: tuple[Outcome, ...] = ("not-found",)
    is_unique: bool = True  # no other package has a file of that name


NO_RUNTIME = Likely(
    "the Microsoft Visual C++ Redistributable is missing or old.",
    f"Install the latest one from Microsoft: {REDISTRIBUTABLE}",
    code="missing",
)
OLD_RUNTIME = Likely(
    "an old Visual C++ runtime (msvcp140.dll) was loaded, which crashes newer code.",
    f"Install the latest Visual C++ Redistributable ({REDISTRIBUTABLE}), and rename any older "
    "msvcp140.dll that lies beside python.exe.",
)
LOADED_FIRST = Likely(
    "a package that was imported earlier, such as PyQt or pandas, brought an older copy of a "
    "library.",
    "Restart Python, and import this package before any other.",
)
OLD_PROCESSOR = Likely(
    "the processor lacks the AVX instructions that it uses.",
    "Use an older release, or a build without AVX.",
)
OTHER_CUDA = Likely(
    "it was built for a CUDA version that is not installed.",
    "Install the CUDA version that it was built for, or its build for the CUDA that you have.",
    code="missing",
)
CUDA_NOT_SEARCHED = Likely(
    "CUDA is installed, but Python 3.8 and newer do not look for it along PATH.",
    "Before the import, call os.add_dll_directory with the CUDA Toolkit's bin folder.",
    code="not-searched",
)
OTHER_TORCH = Likely(
    "it was built for another torch, or another CUDA, than the installed torch.",
    "Install its build for exactly your torch and CUDA, or build it again from source with "
    "--no-build-isolation --no-cache-dir.",
    ForTorch(),
    "package-mismatch",
)
NEVER_BUILT = Likely(
    "it was never built, because no CUDA Toolkit was found or the build was skipped.",
    BUILD_AGAIN,
    ForTorch(),
    "missing",
)
CHECKOUT = Likely(
    "Python imported the package's source folder, in which nothing was built.",
    "Run from another folder, or build it in place, as an editable install.",
    code="shadowed",
    unless="the package in site-packages",
)
OTHER_PYTHON = Likely(
    "it was built for another version of Python.", "Install it again with this Python."
)
CPU_TORCH = Likely(
    "torch is a CPU-only build, as pip's default for Windows is.",
    "Install a CUDA build of torch: https://pytorch.org/get-started/locally/",
    GpuBuild("torch"),
    "cpu-only-build",
    unless="a CUDA build of torch",
)
MIXED_INSTALL = Likely(
    "files of two installs are mixed, as after an upgrade or after using both pip and conda.",
    "Fetch the version that you want with pip download. Only then uninstall it with both pip and "
    "conda, delete what is left of its folder, and install the file that you fetched.",
    code="package-conflict",
)
OTHER_COPY = Likely(
    "another version of a library that it needs was found first, on PATH or in another package.",
    "Restart Python and import it first. Take other CUDA, cuDNN and conda folders off PATH.",
)
NOT_ACTIVATED = Likely(
    "the conda environment was not activated, so its libraries are not on PATH.",
    "Start Python or Jupyter from an Anaconda Prompt, after conda activate.",
    unless="a Python without conda",
)
DAMAGED = Likely(
    "the file was damaged in the download, or by a full disk.",
    "Install the package again with --force-reinstall --no-deps --no-cache-dir.",
)
OTHER_PROCESSOR = Likely(
    "it, or a library found on PATH, is for another processor, such as a 32-bit one.",
    "Use a 64-bit Python, and packages that were installed with that very Python.",
)
NO_CUDA_LIBRARIES = Likely(
    "the CUDA or cuDNN version that it was built for is not installed, or not where it looks.",
    f"Install those very versions, and put their libraries on {SEARCH_PATH}.",
    code="missing",
)
NO_DRIVER = Likely(
    "the NVIDIA driver is missing, or too old for the package's CUDA.",
    "Run nvidia-smi. If it fails, or shows an older CUDA than the package's, install the newest "
    "driver: https://www.nvidia.com/drivers",
    code="driver-missing",
    unless="a driver that is new enough",
)
NO_NVIDIA_GPU = Likely(
    "the machine has no NVIDIA GPU.",
    "Without an NVIDIA GPU, run it on the CPU, or use a build for ROCm, DirectML or Vulkan.",
    unless="an NVIDIA GPU",
)
HIDDEN_GPU = Likely(
    "the GPU is hidden from this program.",
    "Unset CUDA_VISIBLE_DEVICES, unless a cluster set it: there, ask for a job with a GPU. A "
    "container needs --gpus all, and Colab a GPU runtime.",
)

NO_ZLIB = Likely(
    "it is there, and lacks zlibwapi.dll, which cuDNN 8.3 to 8.9 need and do not include.",
    "Install a cuDNN 8 that does not need it. Or, with conda, install libzlib-wapi",
    Install(("nvidia-cudnn-cu11==8.9.4.25",), then="fix"),
    "missing",
    "windows",
)

# For a file of which nothing else is known.
BY_OUTCOME: dict[Outcome, tuple[Likely, ...]] = {
    "not-found": (NO_RUNTIME, OTHER_CUDA, CUDA_NOT_SEARCHED),
    "symbol": (OTHER_COPY, MIXED_INSTALL),
    "init": (OLD_RUNTIME, LOADED_FIRST, OLD_PROCESSOR),
    "bad-file": (DAMAGED, OTHER_PROCESSOR),
}
BY_NAME = (
    Usual(
        r"_C(_\w+)?|\w+_(C|ext|cuda|CUDA|kernels?)(_\w+)?|_(qattn|fused)\w*|_ext|csrc|_version_cpu",
        (OTHER_TORCH, CPU_TORCH._replace(meaning="torch is a CPU-only build."), CUDA_NOT_SEARCHED),
        ("not-found", "symbol"),
    ),
    Usual(
        r"(?i:.*(cuda|gpu|cublas|cudnn|nvinfer|nvrtc|cufft|cusparse|cusolver).*)",
        (OTHER_CUDA, CUDA_NOT_SEARCHED, NO_RUNTIME),
    ),
    Usual(
        r"_multiarray_umath|_ssl|_sqlite3|_ctypes|_imaging|_mklinit", (NOT_ACTIVATED, MIXED_INSTALL)
    ),
)
