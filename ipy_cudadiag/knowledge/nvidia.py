"""NVIDIA's libraries: their file names, their packages, and what they load at run time.

To teach the package a new library, add a row to COMPONENTS.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Iterable, NamedTuple

from ..disk import numbers
from ..model import Severity

# The spans of toolkit versions that share file names. "11.2" stands for 11.2 to 11.8.
EARLY_ERAS = ("9.0", "9.1", "9.2", "10.0")  # each file carries the toolkit's version
LATE_ERAS = ("10.1", "10.2", "11.0", "11.1", "11.2", "12", "13")
ERAS = EARLY_ERAS + LATE_ERAS
NEWEST_MAJOR = int(ERAS[-1])


class Component(NamedTuple):
    title: str
    stems: str  # a pattern for the file names, without prefix and number
    pypi: str = ""
    conda: str = ""
    # The number in the file name for each of LATE_ERAS ("-": no such file). Empty if the number
    # tells nothing of the toolkit.
    windows: str = ""
    linux: str = ""  # if it differs
    product: str = "CUDA"  # a product of its own has its own version numbers
    family: bool = False  # its files must come from one install
    first_wheel: int = 11  # the first CUDA major for which PyPI has it
    uses_driver: bool = True


_MAJORS = "10 10 11 11 11 12 13"
CUDART = Component(
    "the CUDA runtime", "cudart", "nvidia-cuda-runtime", "cuda-cudart",
    "101 102 110 110 110 12 13", "10.1 10.2 11.0 11.0 11.0 12 13",
)  # fmt: skip
CUBLAS = Component("cuBLAS", "cublas(?:lt)?", "nvidia-cublas", "libcublas", _MAJORS, family=True)
NVRTC = Component(
    "NVRTC", "nvrtc", "nvidia-cuda-nvrtc", "cuda-nvrtc",
    "101_0 102_0 110_0 111_0 112_0 120_0 130_0", "10.1 10.2 11.0 11.1 11.2 12 13",
    uses_driver=False,
)  # fmt: skip
BUILTINS = Component(
    "NVRTC's builtins", "nvrtc-builtins", "nvidia-cuda-nvrtc", "cuda-nvrtc", uses_driver=False
)
NVTX = Component("NVTX", "nvtoolsext", "nvidia-nvtx", uses_driver=False)
CUDNN = Component(
    "cuDNN", "cudnn(?:_[a-z_]*[a-z])?", "nvidia-cudnn", "cudnn", product="cuDNN", family=True
)
TENSORRT = Component(
    "TensorRT", r"nvinfer(?:_[a-z_]*[a-z](?:_sm\d+)?)?|nvonnxparser|nvparsers", "tensorrt",
    product="TensorRT", family=True,
)  # fmt: skip
COMPONENTS = (
    CUDART,
    CUBLAS,
    Component("cuFFT", "cufftw?", "nvidia-cufft", "libcufft", "10 10 10 10 10 11 12"),
    Component("cuRAND", "curand", "nvidia-curand", "libcurand", "10 10 10 10 10 10 10"),
    Component(
        "cuSOLVER", "cusolver(?:mg)?", "nvidia-cusolver", "libcusolver", "10 10 10 11 11 11 12"
    ),
    Component("cuSPARSE", "cusparse", "nvidia-cusparse", "libcusparse", "10 10 11 11 11 12 12"),
    Component("NPP", "npp[a-z]+", "nvidia-npp", "libnpp", _MAJORS),
    Component("nvJPEG", "nvjpeg", "nvidia-nvjpeg", "libnvjpeg", _MAJORS),
    NVRTC,
    BUILTINS,
    Component(
        "nvJitLink", "nvjitlink", "nvidia-nvjitlink", "libnvjitlink",
        "- - - - - 120_0 130_0", "- - - - - 12 13", uses_driver=False,
    ),
    Component(
        "nvFatbin", "nvfatbin", "nvidia-nvfatbin", "libnvfatbin",
        "- - - - - 120_0 130_0", "- - - - - 12 13", uses_driver=False,
    ),
    Component(
        "cuFile", "cufile", "nvidia-cufile", "libcufile",
        "- - - - - - -", "- - - - 0 0 0", first_wheel=12,
    ),
    Component("CUPTI", "cupti", "nvidia-cuda-cupti", "cuda-cupti"),
    Component("NVVM", "nvvm", uses_driver=False),
    NVTX,
    CUDNN,
    TENSORRT,
    Component("NCCL", "nccl", "nvidia-nccl", "nccl", product="NCCL"),
    Component("NVSHMEM", "nvshmem_host", "nvidia-nvshmem", "libnvshmem3", product="NVSHMEM"),
    Component(
        "cuSPARSELt", "cusparselt", "nvidia-cusparselt", "cusparselt",
        product="cuSPARSELt", first_wheel=12,
    ),
    Component("cuTENSOR", "cutensor(?:mg)?", "cutensor", "cutensor", product="cuTENSOR"),
)  # fmt: skip

_DRIVER = re.compile(r"(nvcuda|nvml|nvcuvid)\.dll|lib(cuda|nvidia-ml|nvcuvid)\.so(\.1)?", re.I)
TORCH_FILES = r"(lib)?(c10|torch|caffe2)(_cpu|_python|_cuda(_cu|_cpp)?)?\.(dll|so)"
_TORCH = re.compile(TORCH_FILES, re.I)
_STEMS = "|".join(f"({component.stems})" for component in COMPONENTS)
_NAME = re.compile(
    rf"(?:{_STEMS})(?:64)?(?:_(?P<windows>\d[\d._]{{0,11}}))?\.dll"
    rf"|lib(?:{_STEMS})\.so(?:\.(?P<linux>\d[\d.]{{0,15}}))?"
)


class Known(NamedTuple):
    """What a file name tells."""

    component: Component
    stem: str
    number: str  # "" in an unversioned name
    windows: bool

    @property
    def release(self) -> str:
        """The exact toolkit version, for the few names that carry it."""
        if self.component is BUILTINS and self.windows and len(self.number) > 1:
            return f"{self.number[:-1]}.{self.number[-1]}"
        if self.component.stems in (BUILTINS.stems, "cupti") and not self.windows:
            return ".".join(self.number.split(".")[:2])
        return self.number if self.component.stems == "cupti" and self.number.isdigit() else ""

    @property
    def eras(self) -> tuple[str, ...]:
        """The toolkits that have a file of this name; empty if the name does not tell."""
        if self.release:
            return (era_of(self.release),)
        if not self.component.windows or not self.number:
            return ()
        eras = [era for era in ERAS if self.number == number_in(self.component, era, self.windows)]
        follows_major = self.component.windows.endswith(f" {NEWEST_MAJOR}")
        if follows_major and self.number.isdigit() and NEWEST_MAJOR < int(self.number) < 50:
            return (self.number,)
        return tuple(eras)

    @property
    def major(self) -> str:
        return re.split(r"\D", self.number)[0]

    @property
    def product_title(self) -> str:
        """Such as "cuDNN 8", for a product of its own. A number 0 names no release."""
        return f"{self.component.product} {self.major.lstrip('0')}".strip()


@lru_cache(maxsize=4096)
def identify(name: str) -> Known | None:
    match = _NAME.fullmatch(name.lower())
    if not match:
        return None
    stems = [group for group in enumerate(match.groups()) if group[1]]
    index, stem = stems[0]
    number = match["windows"] or match["linux"] or ""
    return Known(COMPONENTS[index % (len(COMPONENTS) + 1)], stem, number, index < len(COMPONENTS))


def number_in(component: Component, era: str, windows: bool) -> str:
    """The number in a component's file name for a toolkit era, or "-"."""
    table = (component.windows if windows else component.linux or component.windows).split()
    if era in LATE_ERAS and table:
        return table[LATE_ERAS.index(era)]
    if era not in EARLY_ERAS or table[:1] == ["-"]:
        return "-"
    if not windows:
        return era
    return era.replace(".", "") + ("_0" if component is NVRTC and era == "10.0" else "")


def file_name(stem: str, number: str, windows: bool) -> str:
    return f"{stem}64_{number}.dll" if windows else f"lib{stem}.so.{number}"


def name_for(stem: str, cuda: str, windows: bool) -> str:
    """The file name of a toolkit library in a CUDA version, or "" if it is not known."""
    known = identify(f"lib{stem}.so")
    number = number_in(known.component, era_of(cuda), windows) if known else "-"
    return "" if number == "-" else file_name(stem, number, windows)


def era_of(version: str) -> str:
    major, minor, *_ = (*numbers(version), 99, 99)
    return str(major) if major > 11 else f"{major}.{min(minor, 2)}"


def built_for(names: Iterable[str]) -> tuple[str, ...]:
    """The toolkit eras that have all these files. One number alone can mean several."""
    each = [known.eras for known in map(identify, names) if known and known.eras]
    return tuple(era for era in each[0] if all(era in eras for eras in each)) if each else ()


def describe(eras: tuple[str, ...]) -> str:
    """ "CUDA 9.2", "CUDA 11" or "CUDA 10 to 13"."""
    majors = list(dict.fromkeys(era.partition(".")[0] for era in eras))
    if len(majors) > 1:
        return f"CUDA {majors[0]} to {majors[-1]}"
    exact = len(eras) == 1 and eras[0] != "11.2"
    return f"CUDA {eras[0] if exact else majors[0]}" if eras else "CUDA"


def is_driver(name: str) -> bool:
    return bool(_DRIVER.fullmatch(name))


def is_torch(name: str) -> bool:
    return bool(_TORCH.fullmatch(name))


def is_torch_symbol(symbol: str) -> bool:
    return bool(re.match(r"_Z[A-Z]{1,4}(3c10|2at|5torch|6caffe2)|(aoti_)?torch_|THP", symbol))


def provider_of(symbol: str) -> Known | None:
    """NVIDIA's functions start with their library's name: ncclCommInit, cublasLtCreate."""
    prefix = re.match(r"_*([a-z]+(?:Lt|Mg|JitLink)?)[A-Z]", symbol)
    return identify(f"lib{prefix[1]}.so") if prefix else None


def family_of(name: str) -> tuple[str, str] | None:
    known = identify(name)
    return (known.component.title, known.major) if known and known.component.family else None


class RunTimeLoad(NamedTuple):
    """Libraries that a library loads by name while it runs, so that no import table shows them."""

    owner: str  # a pattern for its file name
    names: str  # a pattern for the names, which are looked for among the strings in its file
    severity: Severity = "error"
    usual: tuple[str, ...] = ()  # the stems to expect if it has no such string


_ENDING = r"(?:64_\d+\.dll|\.so\.\d+)"
RUN_TIME_LOADS = (
    RunTimeLoad(
        r"cudnn64_8\.dll|libcudnn\.so\.8[\d.]*",
        rf"cudnn_(?:ops|cnn|adv)_(?:infer|train){_ENDING}",
        usual=("cudnn_ops_infer", "cudnn_cnn_infer"),
    ),
    RunTimeLoad(
        r"cudnn64_(9|\d\d)\.dll|libcudnn\.so\.(9|\d\d)[\d.]*",
        r"cudnn_(?:graph|ops|cnn|adv)(?:64_\d+\.dll|\.so(?:\.\d+)?)",
        usual=("cudnn_graph", "cudnn_ops", "cudnn_cnn"),
    ),
    RunTimeLoad(
        rf"(lib)?cudnn_graph{_ENDING}",
        r"cudnn_(?:engines_[a-z_]+|heuristic)(?:64_\d+\.dll|\.so(?:\.\d+)?)",
        "warning",
    ),
    RunTimeLoad(rf"(lib)?cudnn_(ops_infer|adv){_ENDING}", rf"cublas(?:Lt)?{_ENDING}", "warning"),
    RunTimeLoad(
        r"nvrtc64_[\d_]+\.dll|libnvrtc\.so[\d.]*", r"nvrtc-builtins(?:64_\d+\.dll|\.so\.\d+\.\d+)"
    ),
    RunTimeLoad(
        r"nvinfer(_\d+)?\.dll|libnvinfer\.so[\d.]*",
        r"nvinfer_builder_resource(?:(?:_\d+)?\.dll|\.so\.[\d.]+)",
        "warning",
    ),
    RunTimeLoad(
        r"(lib)?onnxruntime_providers_cuda\.(dll|so)", rf"(?:cudnn|cufft){_ENDING}", "warning"
    ),
    RunTimeLoad(r"(lib)?ctranslate2[\w-]*\.(dll|so[\d.]*)", rf"cublas{_ENDING}"),
)


def unmangled(name: str) -> str:
    """auditwheel and delvewheel bundle libcudnn.so.9 as libcudnn-74a4c495.so.9.1.0."""
    return re.sub(r"(?:-[\da-f]{8}){1,2}(?=\.so)|-[\da-f]{32}(?=\.dll$)", "", name)


def run_time_loads(name: str) -> list[RunTimeLoad]:
    name = unmangled(name)
    return [row for row in RUN_TIME_LOADS if re.fullmatch(row.owner, name, re.IGNORECASE)]
