"""What a message alone can tell, where this machine cannot confirm it."""

from __future__ import annotations

import re

from ..disk import basename
from ..knowledge import nvidia, runtimes
from ..model import Finding, Fix, LoadRequest, Symptom
from ..words import shortened
from .loads import observed

_ELSEWHERE = Fix("For a sure answer, run %cudadiag in the kernel where it failed.")
_MARK = "From the text alone: "

# symptom -> the finding codes that would confirm it (the first is its own), its meaning, its cure
MEANINGS = {
    "old-python": (
        "unexplained",
        "a DLL failed to load in Python 3.7 or older, whose message does not name it.",
        "Those Pythons search PATH: check that CUDA's bin folder is on it, and that the Visual "
        "C++ Redistributable is installed.",
    ),
    "other-torch": (
        "package-mismatch cpu-only-build",
        "the package was built for torch {0}, and torch {1} is installed.",
        "Install torch {0}, or a build of the package for the torch that you have.",
    ),
    "no-part-for-torch": (
        "package-mismatch",
        "this release of dgl has no library for torch {0}.",
        "Install a release of dgl that was made for torch {0}, or an older torch.",
    ),
    "cpu-only": ("cpu-only-build", "the package is a CPU-only build.", "Install its CUDA build."),
    "package:": (
        "unexplained",
        "a CUDA library failed to load, and the text does not say which.",
        "Run %cudadiag env there.",
    ),
    "package": (
        "unexplained",
        "{0} could not load its GPU support.",
        "Run %cudadiag check {0} there.",
    ),
    "driver-missing": (
        "driver-missing driver-too-old bad-file shadowed already-loaded",
        "CUDA could not reach a GPU through the NVIDIA driver.",
        "Check that nvidia-smi works, and that CUDA_VISIBLE_DEVICES hides no GPU.",
    ),
    "driver-broken": (
        "driver-missing",
        "the parts of the NVIDIA driver have different versions, as they do after an update.",
        "Restart the computer. If that does not help, reinstall the driver.",
    ),
    "driver-too-old": (
        "driver-too-old driver-missing",
        "the NVIDIA driver is older than the package's CUDA version.",
        "Update the driver, or use a build for an older CUDA.",
    ),
    "newer-ptx": (
        "driver-too-old",
        "the code has to be compiled by the driver, which is older than the toolkit that made it.",
        "Update the driver, or build with a toolkit no newer than the driver.",
    ),
    "gpu-unsupported": (
        "gpu-unsupported",
        "the package was not compiled for this GPU.",
        "Use a build that lists this GPU's compute capability.",
    ),
    "two-openmp": (
        "package-conflict",
        "two copies of {0} were started in one process, and the second stopped it.",
        "Install the packages that bring it from one source, all with conda or all with pip, in "
        "a new environment.",
    ),
    "delayed-load": (
        "missing not-searched wrong-version driver-missing",
        "a library that is loaded only on first use was not found.",
        "Run %cudadiag check on the library that you called.",
    ),
    "build:nvcc": (
        "bad-variable compiler-missing",
        "the build looked for nvcc in {0}, and it is not there.",
        "Set CUDA_HOME or CUDA_PATH to a toolkit that is installed.",
    ),
    "build:no-root": (
        "bad-variable compiler-missing cpu-only-build",
        "the build found no CUDA Toolkit, or torch is a CPU-only build.",
        "Set CUDA_HOME to the toolkit's folder, and check that torch is a CUDA build.",
    ),
    "build:headers": (
        "bad-variable compiler-missing",
        "the build did not find {0}, which is part of the CUDA Toolkit.",
        "Set CUDA_HOME to the folder of a whole toolkit: the one that holds include and bin.",
    ),
    "build:architecture": (
        "toolkit-mismatch",
        "the build asked for the kind of GPU called {0}, and this CUDA Toolkit is too old or too "
        "new for it.",
        "Use a toolkit that supports that GPU. If you have no such GPU, list only yours in "
        "TORCH_CUDA_ARCH_LIST or in the build's own setting.",
    ),
    "build:libcuda": (
        "missing",
        "the build did not find libcuda.so to link with; many drivers install only libcuda.so.1.",
        "Add the toolkit's lib64/stubs folder to LIBRARY_PATH, and not to LD_LIBRARY_PATH.",
    ),
    "build:mismatch": (
        "toolkit-mismatch",
        "the build used CUDA {0}, and torch was built for CUDA {1}.",
        "Install the CUDA {1} Toolkit, and set CUDA_HOME to it.",
    ),
    "build:no-cl": (
        "compiler-missing compiler-unsupported",
        "the build did not find Visual C++ (cl.exe).",
        "Install the Visual Studio Build Tools, and put the folder of cl.exe on PATH.",
    ),
    "build:compiler": (
        "compiler-unsupported",
        "the C++ compiler is not one that this CUDA Toolkit supports.",
        "Use an older compiler or a newer toolkit.",
    ),
    "build:cudnn-header": (
        "cudnn-mismatch",
        "this build script reads cuDNN's version from cudnn.h, and cuDNN 8 moved it to "
        "cudnn_version.h.",
        "Use a newer release of the package, or set CUDNN_INCLUDE_DIR and "
        "CUDNN_LIB_DIR to cuDNN 7.",
    ),
    "build:cudnn-paths": (
        "cudnn-mismatch",
        "CUDNN_LIBRARY is not in the folder that CUDNN_LIB_DIR names.",
        "Point both at the same cuDNN, or unset one.",
    ),
}


def _meaning(symptom: Symptom) -> tuple[str, str, str]:
    return MEANINGS.get(symptom.kind) or MEANINGS[symptom.kind.partition(":")[0]]


def confirming_codes(symptom: Symptom) -> list[str]:
    return _meaning(symptom)[0].split()


def of_symptom(symptom: Symptom, pasted: bool) -> Finding:
    codes, meaning, cure = _meaning(symptom)
    details = symptom.details or (symptom.kind.partition(":")[2],)
    evidence = (f"The message was: {shortened(symptom.message)}",)
    fixes = (Fix(cure.format(*details)), *([_ELSEWHERE] if pasted else []))
    return Finding(codes.split()[0], "error", _MARK + meaning.format(*details), (), evidence, fixes)


def of_load(request: LoadRequest, why_unconfirmed: str) -> Finding:
    name = request.culprit or basename(request.name)
    code, meaning, cure = _reading(request, name or "a DLL")
    culprit = "" if code == "unexplained" or request.outcome == "too-old" else name
    if request.outcome == "symbol":
        culprit = _provider(request, name)
    evidence = [f"The message was: {shortened(request.message)}", why_unconfirmed]
    if code == "missing" and (runtime := runtimes.identify(name)):
        evidence.insert(0, f"It is {runtime.what}.")
    fixes = (Fix(cure), _ELSEWHERE) if cure else (_ELSEWHERE,)
    culprits = (culprit,) if culprit else ()
    return Finding(code, "error", _MARK + meaning, culprits, tuple(evidence), fixes)


def _provider(request: LoadRequest, name: str) -> str:
    """The library that lacks a symbol, if the message names it."""
    if versioned := re.search(r", version (lib\S+\.so[\d.]*)", request.message):
        return versioned[1]
    return name if re.search(": version |^Could not load symbol", request.message) else ""


def _reading(request: LoadRequest, name: str) -> tuple[str, str, str]:
    """The finding code, the meaning and the cure."""
    outcome, or_below = request.outcome, f"{name}, or a library that it needs,"
    if outcome == "blocked" and (found := observed.blocked(name, request.code or request.message)):
        meaning = re.sub(r"^(?:No|The|A|An)\b", lambda word: word[0].lower(), found.summary)
        return "blocked", meaning, found.fixes[0].summary
    if outcome == "too-old":
        meaning = f"the cuDNN in use is older than version {request.minimum}."
        return "wrong-version", meaning, "Remove the old cuDNN, or update it."
    if outcome == "init":
        return "init-failed", f"the start-up code of {or_below} failed.", ""
    if outcome == "bad-file":
        return "bad-file", f"{or_below} is damaged or for another processor.", ""
    if outcome == "symbol":
        symbol = request.message.partition("undefined symbol: ")[2]
        if nvidia.is_torch_symbol(symbol) and "libtorch" not in name:
            meaning = f"{name} was built for another torch than the one installed."
            return "package-mismatch", meaning, "Install a build of it for that torch."
        if runtime := runtimes.of_symbol(symbol):
            return "missing-symbol", f"{name} needs {runtime.what}.", runtime.cure
        known = nvidia.provider_of(symbol)
        culprit = _provider(request, name) or (
            known.component.title if known else f"a library that {name} needs"
        )
        if runtime := runtimes.identify(culprit):
            return "missing-symbol", f"{culprit} is too old for this package.", runtime.cure
        return "missing-symbol", f"the wrong version of {culprit} was loaded.", ""
    if nvidia.is_driver(name):
        meaning = f"{name} was not found. It comes with the NVIDIA driver."
        cure = "Install the NVIDIA driver; start a container with --gpus all."
        return "driver-missing", meaning, cure
    absent = "could not be loaded: it is not installed, or not where the load looks."
    if known := nvidia.identify(name):
        product = known.product_title
        if known.component.product == "CUDA":  # with several names, any version would have done
            product = nvidia.describe(() if request.alternatives else known.eras)
        subject = known.component.title if request.alternatives else name
        meaning = f"{subject}, part of {product}, {absent}"
        return "missing", meaning, f"Install {product} on that machine, unless it has it."
    runtime = runtimes.identify(name)
    if runtime or request.culprit:
        return "missing", f"{name} {absent}", runtime.cure if runtime else ""
    return "unexplained", f"{or_below} failed to load; the text does not say which.", ""
