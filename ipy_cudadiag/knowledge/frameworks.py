"""The GPU packages: what each loads, where it looks by itself, and what it was built for.

To teach the package a new framework, add a row to FRAMEWORKS.
"""

from __future__ import annotations

from typing import NamedTuple

from ..model import ALTERED, STANDARD, Severity


class Entry(NamedTuple):
    """Files that the package loads by full path. `{torch}` and `{cuda}` are torch's versions."""

    files: str  # patterns with *, under the package's folder; the first that matches is used
    flags: int | None = None
    severity: Severity = "error"
    later: bool = False  # not at import, but when the GPU is first used
    shares_symbols: bool = False


class Framework(NamedTuple):
    module: str
    entries: tuple[Entry, ...] = ()  # none: read them from its source, as for any package
    # Where it looks without being asked:
    bundled: tuple[str, ...] = ()  # its own folders, from which it loads everything first
    wheels: str = ""  # on these systems it falls back on NVIDIA's wheels
    toolkit: tuple[str, ...] = ()  # these folders under CUDA_PATH
    uses_torch: bool = False  # it imports torch first
    # What it was built for:
    version_files: tuple[str, ...] = ()
    gpu_file: str = ""  # a pattern that only a GPU build matches
    by_name: tuple[str, ...] = ()  # toolkit libraries and "cudnn" that it loads when first used
    caller: str = ""  # Linux: the file whose RPATH serves those loads
    has_ptx: bool = False  # the driver can compile it for a newer GPU
    plug_ins: str = ""  # a pattern for other packages that hold its GPU support
    # Its builds: a requirement for each CUDA version. "11" covers 11.x; "cudnn8" is for cuDNN 8.
    builds: tuple[tuple[str, str], ...] = ()
    gpu_advice: str = ""


_TORCH_PAGE = "https://pytorch.org/get-started/locally/"
TORCH = Framework(
    "torch",
    (
        Entry("lib/*.dll"),
        Entry("lib/libtorch_global_deps.so", shares_symbols=True),
        Entry("_C.*.pyd _C.*.so"),
    ),
    bundled=("lib",),
    wheels="linux",
    version_files=("version.py",),
    gpu_advice=f"Uninstall torch, then install a CUDA build with the command from {_TORCH_PAGE}",
)
FRAMEWORKS = (
    TORCH,
    Framework(
        "onnxruntime",
        (
            Entry("capi/onnxruntime_pybind11_state*.pyd capi/onnxruntime_pybind11_state*.so"),
            Entry("capi/*onnxruntime_providers_shared.*", ALTERED, later=True, shares_symbols=True),
            Entry("capi/*onnxruntime_providers_cuda.*", ALTERED, later=True),
            Entry("capi/*onnxruntime_providers_tensorrt.*", ALTERED, "note", later=True),
        ),
        version_files=("capi/build_and_package_info.py", "capi/version_info.py"),
        gpu_file="capi/*onnxruntime_providers_cuda.*",
        has_ptx=True,
        builds=(
            ("10.1", "onnxruntime-gpu==1.4.0"),
            ("10.2", "onnxruntime-gpu==1.6.0"),
            ("11", "onnxruntime-gpu==1.18.1"),
            ("12", "onnxruntime-gpu>=1.19,<1.27"),
            ("13", "onnxruntime-gpu>=1.27"),
        ),
        gpu_advice="Uninstall onnxruntime, then install onnxruntime-gpu.",
    ),
    Framework(
        "tensorflow",
        (Entry("python/_pywrap_tensorflow_internal.pyd python/_pywrap_tensorflow_internal.so"),),
        version_files=("python/platform/build_info.py",),
        by_name=("cudart", "cublas", "cublasLt", "cufft", "cusolver", "cusparse", "cudnn"),
        caller="libtensorflow_framework.so*",
        has_ptx=True,
        builds=(("10.1", "tensorflow==2.3.*"), ("11", "tensorflow==2.10.*")),
        gpu_advice="On Linux or WSL, install tensorflow[and-cuda]. On Windows itself, the last "
        "release that uses the GPU is 2.10.",
    ),
    Framework(
        "cupy",
        toolkit=("bin", "bin/x64"),
        has_ptx=True,
        builds=tuple((major, f"cupy-cuda{major}x") for major in ("11", "12", "13")),
    ),
    Framework("mxnet", (Entry("libmxnet.dll libmxnet.so"),)),
    Framework(
        "dgl",
        (
            Entry("dgl.dll libdgl.so"),
            Entry("tensoradapter/pytorch/*_{torch}.*", severity="note"),
        ),
        uses_torch=True,
    ),
    Framework(
        "ctranslate2",
        (Entry("_ext.*.pyd _ext.*.so"), Entry("cudnn64_*.dll")),
        bundled=("",),
        toolkit=("bin",),
        has_ptx=True,
        builds=(("11", "ctranslate2==3.24.0"), ("cudnn8", "ctranslate2==4.4.0")),
    ),
    Framework(
        "llama_cpp",
        (Entry("lib/llama.dll llama.dll lib/libllama.so libllama.so", STANDARD),),
        bundled=("lib", ""),
        has_ptx=True,
    ),
    Framework(
        "bitsandbytes",
        (Entry("libbitsandbytes_cuda{cuda}.* libbitsandbytes_cuda{major}*"),),
        uses_torch=True,
    ),
    Framework(
        "paddle",
        (Entry("base/libpaddle.* fluid/libpaddle.* fluid/core_avx.*"),),
        bundled=("libs",),
        wheels="windows linux",
        version_files=("version/__init__.py", "version.py"),
        by_name=("cublas", "cudnn"),
        gpu_advice="Uninstall paddlepaddle, then install paddlepaddle-gpu.",
    ),
    Framework(
        "jax",
        has_ptx=True,
        plug_ins="jax_cuda*_plugin",
        by_name=("cudart", "cublas", "cufft", "cusolver", "cusparse"),
        wheels="linux",
        gpu_advice='On Linux or WSL, install "jax[cuda12]". JAX has no GPU build for Windows.',
    ),
    Framework("tensorrt", plug_ins="tensorrt_*bindings", wheels="windows linux"),
    Framework("pycuda", toolkit=("bin",)),
    *(
        Framework(module, version_files=("version.py",), uses_torch=True)
        for module in ("torchvision", "torchaudio", "xformers", "flash_attn", "mmcv", "vllm")
    ),
)
BY_MODULE = {framework.module: framework for framework in FRAMEWORKS}
