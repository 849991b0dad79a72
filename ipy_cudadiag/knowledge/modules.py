"""How the names of compiled modules usually look."""

import re

# The last part of a module's name, or all of it.
COMPILED = (
    r"_C(?:_\w+)?|_ext|_backend|csrc|\w+_C|\w*_(?:cuda|CUDA|cpp|kernels?|ext)(?:_\w+)?"
    r"|_?\w*pywrap\w+|_\w*(?:swig|pybind)\w+|\w+[a-z](?:Cuda|CUDA)"
    r"|MultiScaleDeformableAttention|_?gridencoder|_?raymarching\w*|_pointnet2"
)


def looks_compiled(module: str) -> bool:
    return bool(re.fullmatch(COMPILED, module.rpartition(".")[2]))
