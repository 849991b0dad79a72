"""NVIDIA's libraries: their file names and their packages. A new library is a new row."""

from __future__ import annotations

import re
from typing import Mapping, NamedTuple


class Component(NamedTuple):
    title: str
    stems: str  # a pattern for the file names, without prefix and number
    pypi: str = ""
    conda: str = ""
    # One of its files on Windows and on Linux, by the first CUDA version that has those names.
    # Empty if the number in the name tells nothing of the toolkit.
    files: Mapping[str, tuple[str, str]] = {}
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


CUDART = Component(
    title="the CUDA runtime",
    stems="cudart",
    pypi="nvidia-cuda-runtime",
    conda="cuda-cudart",
    files={
        "10.1": ("cudart64_101.dll", "libcudart.so.10.1"),
        "10.2": ("cudart64_102.dll", "libcudart.so.10.2"),
        "11.0": ("cudart64_110.dll", "libcudart.so.11.0"),
        "12": ("cudart64_12.dll", "libcudart.so.12"),
        "13": ("cudart64_13.dll", "libcudart.so.13"),
    },
)
NVRTC = Component(
    title="NVRTC",
    stems="nvrtc",
    pypi="nvidia-cuda-nvrtc",
    conda="cuda-nvrtc",
    files={
        "10.1": ("nvrtc64_101_0.dll", "libnvrtc.so.10.1"),
        "10.2": ("nvrtc64_102_0.dll", "libnvrtc.so.10.2"),
        "11.0": ("nvrtc64_110_0.dll", "libnvrtc.so.11.0"),
        "11.1": ("nvrtc64_111_0.dll", "libnvrtc.so.11.1"),
        "11.2": ("nvrtc64_112_0.dll", "libnvrtc.so.11.2"),
        "12": ("nvrtc64_120_0.dll", "libnvrtc.so.12"),
        "13": ("nvrtc64_130_0.dll", "libnvrtc.so.13"),
    },
    uses_driver=False,
)
BUILTINS = Component(
    title="NVRTC's builtins",
    stems="nvrtc-builtins",
    pypi="nvidia-cuda-nvrtc",
    conda="cuda-nvrtc",
    uses_driver=False,
)
CUPTI = Component(
    title="CUPTI",
    stems="cupti",
    pypi="nvidia-cuda-cupti",
    conda="cuda-cupti",
)
NVTX = Component(
    title="NVTX",
    stems="nvtoolsext",
    pypi="nvidia-nvtx",
    uses_driver=False,
)
CUDNN = Component(
    title="cuDNN",
    stems="cudnn(?:_[a-z_]*[a-z])?",
    pypi="nvidia-cudnn",
    conda="cudnn",
    product="cuDNN",
    family=True,
)
TENSORRT = Component(
    title="TensorRT",
    stems=r"nvinfer(?:_[a-z_]*[a-z](?:_sm\d+)?)?|nvonnxparser|nvparsers",
    pypi="tensorrt",
    product="TensorRT",
    family=True,
)
NCCL = Component(
    title="NCCL",
    stems="nccl",
    pypi="nvidia-nccl",
    conda="nccl",
    product="NCCL",
)
COMPONENTS = (
    CUDART,
    Component(
        title="cuBLAS",
        stems="cublas(?:lt)?",
        pypi="nvidia-cublas",
        conda="libcublas",
        files={
            "10.1": ("cublas64_10.dll", "libcublas.so.10"),
            "11.0": ("cublas64_11.dll", "libcublas.so.11"),
            "12": ("cublas64_12.dll", "libcublas.so.12"),
            "13": ("cublas64_13.dll", "libcublas.so.13"),
        },
        family=True,
    ),
    Component(
        title="cuFFT",
        stems="cufft(?:w)?",
        pypi="nvidia-cufft",
        conda="libcufft",
        files={
            "10.1": ("cufft64_10.dll", "libcufft.so.10"),
            "12": ("cufft64_11.dll", "libcufft.so.11"),
            "13": ("cufft64_12.dll", "libcufft.so.12"),
        },
    ),
    Component(
        title="cuRAND",
        stems="curand",
        pypi="nvidia-curand",
        conda="libcurand",
        files={
            "10.1": ("curand64_10.dll", "libcurand.so.10"),
        },
    ),
    Component(
        title="cuSOLVER",
        stems="cusolver(?:mg)?",
        pypi="nvidia-cusolver",
        conda="libcusolver",
        files={
            "10.1": ("cusolver64_10.dll", "libcusolver.so.10"),
            "11.1": ("cusolver64_11.dll", "libcusolver.so.11"),
            "13": ("cusolver64_12.dll", "libcusolver.so.12"),
        },
    ),
    Component(
        title="cuSPARSE",
        stems="cusparse",
        pypi="nvidia-cusparse",
        conda="libcusparse",
        files={
            "10.1": ("cusparse64_10.dll", "libcusparse.so.10"),
            "11.0": ("cusparse64_11.dll", "libcusparse.so.11"),
            "12": ("cusparse64_12.dll", "libcusparse.so.12"),
        },
    ),
    Component(
        title="NPP",
        stems="nppc|npp[a-z]+",
        pypi="nvidia-npp",
        conda="libnpp",
        files={
            "10.1": ("nppc64_10.dll", "libnppc.so.10"),
            "11.0": ("nppc64_11.dll", "libnppc.so.11"),
            "12": ("nppc64_12.dll", "libnppc.so.12"),
            "13": ("nppc64_13.dll", "libnppc.so.13"),
        },
    ),
    Component(
        title="nvJPEG",
        stems="nvjpeg",
        pypi="nvidia-nvjpeg",
        conda="libnvjpeg",
        files={
            "10.1": ("nvjpeg64_10.dll", "libnvjpeg.so.10"),
            "11.0": ("nvjpeg64_11.dll", "libnvjpeg.so.11"),
            "12": ("nvjpeg64_12.dll", "libnvjpeg.so.12"),
            "13": ("nvjpeg64_13.dll", "libnvjpeg.so.13"),
        },
    ),
    NVRTC,
    BUILTINS,
    Component(
        title="nvJitLink",
        stems="nvjitlink",
        pypi="nvidia-nvjitlink",
        conda="libnvjitlink",
        files={
            "12": ("nvJitLink_120_0.dll", "libnvJitLink.so.12"),
            "13": ("nvJitLink_130_0.dll", "libnvJitLink.so.13"),
        },
        uses_driver=False,
    ),
    Component(
        title="nvFatbin",
        stems="nvfatbin",
        pypi="nvidia-nvfatbin",
        conda="libnvfatbin",
        files={
            "12": ("nvfatbin_120_0.dll", "libnvfatbin.so.12"),
            "13": ("nvfatbin_130_0.dll", "libnvfatbin.so.13"),
        },
        uses_driver=False,
    ),
    Component(
        title="cuFile",
        stems="cufile",
        pypi="nvidia-cufile",
        conda="libcufile",
        files={
            "11.2": ("", "libcufile.so.0"),
        },
        first_wheel=12,
    ),
    CUPTI,
    Component(
        title="NVVM",
        stems="nvvm",
        uses_driver=False,
    ),
    NVTX,
    CUDNN,
    TENSORRT,
    NCCL,
    Component(
        title="NVSHMEM",
        stems="nvshmem_host",
        pypi="nvidia-nvshmem",
        conda="libnvshmem3",
        product="NVSHMEM",
    ),
    Component(
        title="cuSPARSELt",
        stems="cusparselt",
        pypi="nvidia-cusparselt",
        conda="cusparselt",
        product="cuSPARSELt",
        first_wheel=12,
    ),
    Component(
        title="cuTENSOR",
        stems="cutensor(?:mg)?",
        pypi="cutensor",
        conda="cutensor",
        product="cuTENSOR",
    ),
)
