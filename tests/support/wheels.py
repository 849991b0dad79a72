"""The real wheels that the tests use, each set unpacked into its own folder in the cache."""

import os
import sys
from pathlib import Path

CACHE = Path(os.environ.get("IPY_CUDADIAG_CACHE") or Path.home() / ".cache" / "ipy_cudadiag")
CUDART = ["nvidia-cuda-runtime-cu12==12.9.79"]
CU11 = [
    "nvidia-cublas-cu11==11.11.3.6",
    "nvidia-cusparse-cu11==11.7.5.86",
    "nvidia-curand-cu11==10.3.0.86",
    "nvidia-cufft-cu11==10.9.0.58",
    "nvidia-cuda-runtime-cu11==11.8.89",
    "nvidia-cudnn-cu11==8.9.4.25",
]
HOST = "{}.{}".format(*sys.version_info)
SCIENCE = ["numpy", "scipy", "pandas", "pillow"]

FOR_NUMPY_1 = [
    "opencv-python-headless==4.8.1.78",
    "h5py==3.10.0",
    "pyarrow==14.0.1",
    "onnxruntime==1.17.1",
]
ONLY_FOR = ["--no-deps", "--only-binary=:all:"]
DGL_NEEDS = ["requests", "urllib3", "idna", "certifi", "charset-normalizer", "tqdm", "colorama"]

# From CUDA 13, cuobjdump refuses files with code for old GPUs; only conda-forge has an older one.
OLD_CUOBJDUMP = CACHE / "cuobjdump-12" / "bin" / "cuobjdump"

# name: (Python version that the wheels are for, pip arguments). None suits any Python.
SMALL = {
    "windows": {"cudart": (None, CUDART)},
    "linux": {"cudart": (None, CUDART)},
}
BIG = {
    "windows": {
        "cu11": (None, ["--no-deps", *CU11]),
        "dgl": ("3.8", ["dgl-cu111==0.6.1", "torch==1.8.1"]),
        "mxnet": (None, ["--no-deps", "mxnet-cu92==1.5.0"]),
        "nvrtc": (None, ["nvidia-cuda-nvrtc-cu12==12.9.86"]),
        "onnxruntime": ("3.12", ["onnxruntime-gpu==1.18.1", "numpy<2"]),
        "torch240": ("3.12", ["torch==2.4.0", "numpy<2"]),
        "science": ("3.12", [*SCIENCE, "torch==2.4.1"]),
        "sageattention": (None, ["--no-deps", "sageattention==1.0.6"]),
        "mpi4py": ("3.8", ["mpi4py==4.0.3"]),
        "dgl221": ("3.12", ["--no-deps", "dgl==2.2.1", "torchdata==0.7.1", *DGL_NEEDS]),
    },
    "linux": {
        "cu11": (None, ["--no-deps", *CU11]),
        "cusparse": (None, ["nvidia-cusparse-cu12==12.5.10.65", "nvidia-nvjitlink-cu12==12.9.86"]),
        "old-nvjitlink": (None, ["nvidia-nvjitlink-cu12==12.1.105"]),
        "onnxruntime": (HOST, ["onnxruntime-gpu==1.18.1", "numpy<2"]),
        "science": (HOST, [*SCIENCE, "torch==2.13.0"]),
        "nvcc": (None, ["cuda-toolkit[nvcc,cudart,crt,nvvm,cccl]==13.0.*"]),
        "kernel": (HOST, ["ipykernel", "ipywidgets", "tomli", "pefile", "charset-normalizer"]),
        "cuobjdump": (None, ["nvidia-cuda-cuobjdump"]),
        "numpy1": (HOST, ["--no-deps", *FOR_NUMPY_1]),
        "other-python": (None, [*ONLY_FOR, "--python-version=3.13", "pillow==11.0.0"]),
        "other-system": (HOST, [*ONLY_FOR, "--platform=win_amd64", "pillow==11.0.0"]),
        "mmcv-lite": (HOST, ["mmcv-lite==2.2.0", "mmengine==0.10.7"]),
        "mujoco": (HOST, ["mujoco==3.2.3", "pyopengl==4.0.0"]),
        "pyopengl3": (None, ["pyopengl==3.1.10"]),
        "kaolin": (None, ["--no-deps", "kaolin==0.1"]),
        "cpu-builds": (
            HOST,
            ["--no-deps", "faiss-cpu==1.9.0.post1", "lightgbm==4.5.0", "packaging"],
        ),
        "opencv": (None, ["--no-deps", "opencv-python-headless==4.11.0.86"]),
        "opencv-contrib": (None, ["--no-deps", "opencv-contrib-python-headless==4.11.0.86"]),
        "faiss-gpu": (HOST, ["--no-deps", "faiss-gpu-cu12==1.14.1.post1", "packaging"]),
        "torchcodec": (HOST, ["--no-deps", "torchcodec==0.7.0"]),
        "openslide": (HOST, ["--no-deps", "openslide-python==1.4.7"]),
        "bitsandbytes": (HOST, ["--no-deps", "bitsandbytes==0.45.0"]),
        "triton": (HOST, ["--no-deps", "triton==3.2.0"]),  # that of torch 2.6
        "gpu-builds": (HOST, ["--no-deps", "xgboost==3.2.0", "ctranslate2==4.9.4"]),
    },
}
SYSTEM = "windows" if sys.platform == "win32" else "linux"


def folder(name, system=SYSTEM):
    version = {**SMALL[system], **BIG[system]}[name][0]
    return CACHE / "wheels" / system / "-".join(filter(None, [name, version]))
