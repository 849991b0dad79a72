"""NVIDIA's libraries: their file names and their packages. A new library is a new row."""

from __future__ import annotations

import re
from typing import Literal, Mapping, NamedTuple


class Component(NamedTuple):
    title: str
    stems: str  # a pattern for the file names, without prefix and number
    pypi: str = ""
    conda: str = ""
    # The number that ends its file names on Linux, by the first CUDA version that has that number.
    # Empty if the number tells nothing of the toolkit.
    files: Mapping[str, str] = {}
    on_windows: Literal["112", "112_0", ""] = "112"  # how it spells 11.2 there; "" if it is absent
    product: str = "CUDA"  # a product of its own has its own version numbers
    family: bool = False  # its files must come from one install
    first_wheel: int = 11  # the first CUDA major for which PyPI has it
    uses_driver: bool = True

    @property
    def stem(self) -> str:
        """Of its main file."""
        return re.split(r"[^a-z_-]", self.stems)[0]

    @property
    def extra(self) -> str:
        """Its name among the extras of the cuda-toolkit package."""
        return self.stem if self.product == "CUDA" else ""


def _of_the_toolkit(title: str, stems: str, files: Mapping[str, str]) -> Component:
    """A library of the CUDA Toolkit whose packages on PyPI and conda-forge follow its title."""
    return Component(title, stems, f"nvidia-{title.lower()}", f"lib{title.lower()}", files)


def _product(title: str, stems: str, pypi: str, conda: str = "") -> Component:
    """A library that NVIDIA releases apart from the CUDA Toolkit."""
    return Component(title, stems, pypi, conda, product=title)


_FROM_12 = {"12": "12", "13": "13"}
_BY_MAJOR = {"10.1": "10", "11.0": "11", **_FROM_12}

CUDART = Component(
    title="the CUDA runtime",
    stems="cudart",
    pypi="nvidia-cuda-runtime",
    conda="cuda-cudart",
    files={era: era for era in ("10.1", "10.2", "11.0", "12", "13")},
)
NVRTC = Component(
    title="NVRTC",
    stems="nvrtc",
    pypi="nvidia-cuda-nvrtc",
    conda="cuda-nvrtc",
    files={era: era for era in ("10.1", "10.2", "11.0", "11.1", "11.2", "12", "13")},
    on_windows="112_0",
    uses_driver=False,
)
BUILTINS = Component(
    "NVRTC's builtins", "nvrtc-builtins", NVRTC.pypi, NVRTC.conda, uses_driver=False
)
CUPTI = Component("CUPTI", "cupti", pypi="nvidia-cuda-cupti", conda="cuda-cupti")
NVTX = Component("NVTX", "nvtoolsext", pypi="nvidia-nvtx", uses_driver=False)
CUDNN = _product("cuDNN", "cudnn(?:_[a-z_]*[a-z])?", "nvidia-cudnn", "cudnn")._replace(family=True)
TENSORRT = _product(
    "TensorRT", r"nvinfer(?:_[a-z_]*[a-z](?:_sm\d+)?)?|nvonnxparser|nvparsers", "tensorrt"
)._replace(family=True)
NCCL = _product("NCCL", "nccl", "nvidia-nccl", "nccl")
COMPONENTS = (
    CUDART,
    _of_the_toolkit("cuBLAS", "cublas(?:lt)?", _BY_MAJOR)._replace(family=True),
    _of_the_toolkit("cuFFT", "cufft(?:w)?", {"10.1": "10", "12": "11", "13": "12"}),
    _of_the_toolkit("cuRAND", "curand", {"10.1": "10"}),
    _of_the_toolkit("cuSOLVER", "cusolver(?:mg)?", {"10.1": "10", "11.1": "11", "13": "12"}),
    _of_the_toolkit("cuSPARSE", "cusparse", {"10.1": "10", "11.0": "11", "12": "12"}),
    _of_the_toolkit("NPP", "nppc|npp[a-z]+", _BY_MAJOR),
    _of_the_toolkit("nvJPEG", "nvjpeg", _BY_MAJOR),
    NVRTC,
    BUILTINS,
    *(
        _of_the_toolkit(name, name.lower(), _FROM_12)._replace(
            on_windows="112_0", uses_driver=False
        )
        for name in ("nvJitLink", "nvFatbin")
    ),
    _of_the_toolkit("cuFile", "cufile", {"11.2": "0"})._replace(on_windows="", first_wheel=12),
    CUPTI,
    Component("NVVM", "nvvm", uses_driver=False),
    NVTX,
    CUDNN,
    TENSORRT,
    NCCL,
    _product("NVSHMEM", "nvshmem_host", "nvidia-nvshmem", "libnvshmem3"),
    _product("cuSPARSELt", "cusparselt", "nvidia-cusparselt", "cusparselt")._replace(
        first_wheel=12
    ),
    _product("cuTENSOR", "cutensor(?:mg)?", "cutensor", "cutensor"),
)
