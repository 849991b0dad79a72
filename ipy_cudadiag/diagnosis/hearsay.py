"""What a message alone can tell, where this machine cannot confirm it."""

from __future__ import annotations

import re

from ..cuda import catalogue, runtimes
from ..disk import basename
from ..model import Finding, Fix, LoadRequest, Symptom
from . import observed
from .words import shortened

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
    "cpu-only": ("cpu-only-build", "the package is a CPU-only build.", "Install its CUDA build."),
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
    evidence = [
        f"The message was: {shortened(request.message)}",
        why_unconfirmed,
    ]
    known, runtime = catalogue.identify(name), runtimes.identify(name)
    cure = ""
    culprits: tuple[str, ...] = (name,)
    if request.outcome == "blocked" and (
        found := observed.blocked(name, request.code or request.message)
    ):
        code, meaning, cure = "blocked", found.summary, found.fixes[0].summary
    elif request.outcome == "too-old":
        code, culprits = "wrong-version", ()
        meaning, cure = (
            f"the cuDNN in use is older than version {request.minimum}.",
            "Remove the old cuDNN, or update it.",
        )
    elif request.outcome == "init":
        code, meaning = (
            "init-failed",
            f"the start-up code of {name}, or of a library that it needs, failed.",
        )
    elif request.outcome == "bad-file":
        code, meaning = (
            "bad-file",
            f"{name}, or a library that it needs, is damaged or for another processor.",
        )
    elif request.outcome == "symbol":
        provider = re.search(r", version (lib\S+\.so[\d.]*)", request.message)
        culprit = provider[1] if provider else name if ": version " in request.message else ""
        code, culprits = "missing-symbol", (culprit,) if culprit else ()
        meaning = f"the wrong version of {culprit or f'a library that {name} needs'} was loaded."
    elif catalogue.is_driver(name):
        code, meaning = "driver-missing", f"{name} was not found. It comes with the NVIDIA driver."
        cure = "Install the NVIDIA driver; start a container with --gpus all."
    elif not request.module and (known or runtime or request.culprit):
        code, meaning = (
            "missing",
            f"{name} could not be loaded: it is not installed, or not where the load looks.",
        )
        if known:
            product = known.component.product
            version = (
                catalogue.describe(known.eras) if product == "CUDA" else f"{product} {known.major}"
            )
            meaning = f"{name}, part of {version.strip()}," + meaning[len(name) :]
            cure = f"Install {version.strip()} on that machine, unless it has it."
        elif runtime:
            evidence.insert(0, f"It is {runtime.what}.")
            cure = runtime.cure
    else:
        code, meaning, culprits = (
            "unexplained",
            f"{name}, or a library that it needs, failed to load; the text does not say which.",
            (),
        )
    fixes = (*([Fix(cure)] if cure else []), _ELSEWHERE)
    return Finding(code, "error", _MARK + meaning, culprits, tuple(evidence), fixes)
