"""What a module's name tells: whether it is compiled, and which package has it."""

import re

# The last part of a module's name, or all of it.
COMPILED = (
    r"_C(?:_\w+)?|_ext|_backend|csrc|\w+_C|\w*_(?:cuda|CUDA|cpu|cpp|kernels?|ext)(?:_\w+)?"
    r"|_?\w*pywrap\w+|_\w*(?:swig|pybind)\w+|\w+[a-z](?:Cuda|CUDA)"
    r"|MultiScaleDeformableAttention|_?gridencoder|_?raymarching\w*|_pointnet2|amp_C|pointnet2\w*|_?shencoder|_?freqencoder|chamfer\w*|_rasterizer\w*|custom_rasterizer\w*|DCN\w*|_dcn\w*|lib[a-z_]+|\w+_ops|cuda_\w+|_core_ext|swig\w+"
)
# Packages that consist of CUDA code, and that pip often cannot install without building them.
CUDA_EXTENSIONS = (
    r"diff_\w+_rasterization|simple_knn|fused_ssim|nvdiffrast|tinycudann|pytorch3d|detectron2|apex"
    r"|flash_attn\w*|sageattention|sageattn\w*|xformers|bitsandbytes|deepspeed|mamba_ssm|causal_conv1d"
    r"|torch_(?:scatter|sparse|cluster|spline_conv)|pyg_lib|spconv|MinkowskiEngine|torchsparse|kaolin"
    r"|gsplat|nerfacc|pointops|mmcv|auto_gptq|awq|flashinfer|nunchaku|transformer_engine|natten|pycuda"
    r"|cupy|tensorrt|insightface|pointnet2_ops|torchmcubes"
)
# With those that have their own file in frameworks/, the packages that are about the GPU.
WITHOUT_TORCH = "cudf|cuml|rmm|open3d|taichi|numba|catboost|openmm"
GPU_PACKAGES = (
    rf"{CUDA_EXTENSIONS}|{WITHOUT_TORCH}|exllama(?:v\d)?|sgl_kernel|torchao|gptqmodel|groundingdino"
    "|horovod|cumm|lmdeploy"
)
# Modules that packages import without requiring them, since every Python used to have them.
PROVIDERS = {"pkg_resources": "setuptools<80", "distutils": "setuptools"}


def looks_compiled(module: str) -> bool:
    return bool(re.fullmatch(COMPILED, module.rpartition(".")[2]))
