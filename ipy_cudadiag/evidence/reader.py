"""Recognises load and build failures in text: exception messages, native output, pasted logs.

Only the words of Python, glibc and the frameworks are matched. Windows translates its own.
To teach the package a new message, add a row to LOADS or SYMPTOMS.
"""

from __future__ import annotations

import re
from typing import Iterable, Iterator, NamedTuple

from .. import limits
from ..disk import basename
from ..knowledge import nvidia
from ..model import ALTERED, STANDARD, Failure, LoadRequest, Outcome, Symptom
from . import decoding, loader_errors

_FILE = r"(?P<name>[^\s'\"{},;:()<>]{1,200}(?:\.dll|\.so(?:\.\d+)*))"
_QUOTED = r"\\?['\"](?P<name>[^\n]{1,600}?(?:\.dll|\.pyd|\.so(?:\.\d+)*|\.DLL))\\?['\"]"
_CODE = r"(?P<code>-?\d{1,10})"
_HEADER = r"(cuda(?:_runtime(?:_api)?)?\.h)"


class Load(NamedTuple):
    """A message that names a failed load."""

    cue: str  # literal text in it, which is quick to look for
    pattern: str  # may capture name, code (a Windows error), rest (a system message), minimum
    flags: int | None = STANDARD
    outcome: Outcome = "not-found"  # unless the message tells better
    final: bool = False  # the framework remembers the failure


LOADS = (
    # Python, cffi, torch
    Load(
        "Could not find module",
        r"Could not find module \\?['\"](?P<name>[^\n]{1,600}?)\\?['\"] \(or",
        None,
    ),
    Load(
        "DLL load failed",
        r"DLL load failed while importing (?P<module>[\w.]+): (?P<rest>[^\n]*)",
        None,
        "unknown",
    ),
    Load(
        "Error loading",
        rf"(?:WinError {_CODE}\][^\n]{{0,300}}?)?Error loading {_QUOTED} or one of",
        None,
        "unknown",
    ),
    Load(  # Windows names no file, and nor does ctypes, except for error 126 from Python 3.8 on
        "_dlopen(self._name",
        rf"_dlopen\(self\._name(?s:.){{0,500}}?OSError: \[WinError {_CODE}\]"
        r"(?![^\n]*Error loading)",
        None,
    ),
    Load(
        "annot load library",
        r"annot load library '(?P<name>[^\n]{1,600}?)': (?:error (?P<code>0x[\da-f]{1,8}))?",
    ),
    Load(
        "not found in the system path",
        r"(?P<name>lib[\w-]+\.so)\S{0,20} not found in the system path",
    ),
    # llama-cpp-python
    Load(
        "Failed to load shared library",
        rf"Failed to load shared library {_QUOTED}",
        None,
        "unknown",
    ),
    # onnxruntime
    Load(
        "LoadLibrary failed",
        rf"LoadLibrary failed with error {_CODE}[^\n]{{0,400}}? when trying to load {_QUOTED}",
        ALTERED,
    ),
    Load(
        "which depends on",
        rf"Error loading {_QUOTED} which depends on \\?\"(?P<culprit>[\w.-]{{1,99}})",
        ALTERED,
    ),
    Load(
        "Failed to load library",
        r"Failed to load library (?P<name>[^\n]{1,600}?\.so(?:\.\d+)*) with error",
    ),
    # TensorFlow
    Load(
        "Could not load dynamic library",
        rf"Could not load dynamic library {_QUOTED}",
        ALTERED,
        final=True,
    ),
    Load("TensorFlow requires that this DLL", rf"Could not find {_QUOTED}\. TensorFlow requires"),
    Load("ould not find the DLL", r"ould not find the DLL\(s\) '(?P<name>[\w.]+\.dll)"),
    # cuDNN, and what TensorFlow, torch and JAX say of an old one
    *(
        Load(cue, pattern + r"(?P<minimum>\d+(?:(?:\.|, )\d+)*)", outcome="too-old")
        for cue, pattern in (
            (
                "Loaded runtime CuDNN",
                r"Loaded runtime CuDNN library: [^\n]{1,90}? compiled with:? ",
            ),
            ("cuDNN version incompat", r"cuDNN version incompat[^\n]{1,60}? against \("),
            ("Found cuDNN version", r"Found cuDNN version \d+, but JAX was built against version "),
        )
    ),
    Load("Could not load symbol", rf"Could not load symbol \w+ from {_FILE}\. Error code {_CODE}"),
    Load("Could not locate", rf"Could not locate {_FILE}\."),
    Load("Could not load library", rf"Could not load library {_FILE}\. Error(?: code {_CODE})?"),
    Load(
        "Unable to load any of",
        r"Unable to load any of \{[^}\n]{0,300}?(?P<name>lib\w+\.so\.\d+)[,}]",
    ),
    # NVRTC, CTranslate2, TensorRT, Paddle, CuPy
    Load("failed to open", rf"(?:nvrtc: error: failed to open ){_FILE}"),
    Load("is not found or cannot be loaded", rf"Library {_FILE} is not found or cannot be loaded"),
    Load("Unable to load library", rf"Unable to load library: {_FILE}"),
    Load("Is it on your PATH", rf"Could not find: {_FILE}\. Is it on your PATH"),
    Load(
        "third-party dynamic library",
        rf"third-party dynamic library \((?:[^)\n]{{1,200}};)?{_FILE}\)",
    ),
    # cuda-python, which tries a name for each CUDA version; and Windows's dialog, as people type it
    Load(
        "Failure finding",
        r'Failure finding \\?"(?P<tried>[\w .*-]{1,200}(?:\.dll|\.so[\d.]*| DLL))',
        None,
    ),
    Load("Failed to dlopen", rf"Failed to dlopen {_FILE}"),
    Load("Failed to LoadLibrary", rf"Failed to LoadLibrary(?:Ex)? {_FILE}", None),
    Load("cannot proceed because", rf"cannot proceed because {_FILE} was not found"),
)

# cue, kind, pattern; the pattern's groups become the details.
SYMPTOMS = (
    ("DLL load failed", "old-python", r"DLL load failed: "),
    ("Cannot dlopen some GPU", "package:tensorflow", ""),
    ("Failed to load the native TensorFlow", "package:tensorflow", ""),
    ("Failed to create CUDAExecutionProvider", "package:onnxruntime", ""),
    ("CUDA_PATH is set but CUDA was", "package:onnxruntime", ""),
    (" is unavailable", "package:onnxruntime", r"cu(?:DNN|FFT) is unavailable"),
    ("Failed to import CuPy", "package:cupy", ""),
    ("CuPy is not correctly installed", "package:cupy", ""),
    ("bitsandbytes library load error", "package:bitsandbytes", ""),
    ("CUDA Setup failed despite", "package:bitsandbytes", ""),
    ("Jax plugin configuration error", "package:jax", ""),
    ("CUDA-enabled jaxlib is not installed", "package:jax", ""),
    (". Is it installed?", "package:jax", r"Unable to load (?:cu\w+|CUDA)\. Is it installed"),
    ("CUDA backend failed to initialize", "package:jax", ""),
    ("Cannot load cudnn shared library", "package:paddle", ""),
    ("Could not find cuda drivers on your machine", "package:", ""),
    ("Invalid handle. Cannot load symbol cu", "package:", ""),
    (
        "Cannot find DGL C++",
        "no-part-for-torch",
        r"Cannot find DGL C\+\+ \w+ library at [^\n]{1,400}?_pytorch_(\d[\d.]*\d)",
    ),
    ("xFormers can't load C++/CUDA", "package:xformers", ""),
    ("operator torchvision::", "package:torchvision", r"operator torchvision::\w+ does not exist"),
    ("Couldn't load custom C++ ops", "package:torchvision", ""),
    ("PyTorch and torchvision were compiled", "package:torchvision", ""),
    ("PyTorch and TorchAudio were compiled", "package:torchaudio", ""),
    (
        "(you have ",
        "other-torch",
        r"PyTorch (\d[\w.+]*) with CUDA \w+ \(you have (\d[\w.+]*)\)|PyTorch "
        r"(\d[\w.+]*) \(you have (\d[\w.+]*)\)",
    ),
    ("Torch not compiled with CUDA", "cpu-only:torch", ""),
    ("'CUDAExecutionProvider' is not in available", "cpu-only:onnxruntime", ""),
    ("driver version is insufficient", "driver-too-old", ""),
    ("NVIDIA driver on your system is too old", "driver-too-old", ""),
    ("cudaErrorInsufficientDriver", "driver-too-old", ""),
    ("PTX was compiled with an unsupported toolchain", "newer-ptx", ""),
    ("Found no NVIDIA driver", "driver-missing", ""),
    ("no CUDA-capable device is detected", "driver-missing", ""),
    ("No CUDA GPUs are available", "driver-missing", ""),
    ("CUDA driver is a stub library", "driver-missing", ""),
    ("is an NVIDIA driver library and can only be found", "driver-missing", ""),
    ("CUDA driver library cannot be found", "driver-missing", ""),
    ("unsupported display driver / cuda driver combination", "driver-broken", ""),
    ("forward compatibility was attempted on non supported HW", "driver-broken", ""),
    ("Driver/library version mismatch", "driver-broken", ""),
    ("cuInit", "driver-missing", r"[Cc]all to cuInit(?: results in|:) \w+"),
    ("no kernel image is available", "gpu-unsupported", ""),
    ("is not compatible with the current PyTorch", "gpu-unsupported", ""),
    ("OMP: Error #15", "two-openmp", r"OMP: Error #15: Initializing (\S+), but found"),
    (
        "CreateProcess failed",
        "build:nvcc",
        r"([A-Za-z]:[^\n\"]{1,260}?)[\\/]+bin[\\/]+nvcc\b(?s:.){0,8000}?CreateProcess failed",
    ),
    (
        "nvcc",
        "build:nvcc",
        r"(?:No such file or directory: |nvcc not found at |sh: (?:\d+: |line \d+: "
        r")?)['\"]?([^\n\"]{1,260}?)[\\/]+bin[\\/]+nvcc\b",
    ),
    ("CUDA_HOME environment variable is not set", "build:no-root", ""),
    ("fatal error: cuda", "build:headers", rf"fatal error: {_HEADER}: "),
    ("C1083", "build:headers", rf"C1083[^\n]{{1,80}}?\W{_HEADER}\b"),
    ("Unsupported gpu arch", "build:architecture", r"Unsupported gpu architecture \W{1,2}(\w+)"),
    ("cannot find -lcuda", "build:libcuda", r"cannot find -lcuda\b"),
    (
        "detected CUDA version",
        "build:mismatch",
        r"The detected CUDA version \(([^)\n]{1,12})\) mismatches the version that was used "
        r"to compile\s+PyTorch \(([^)\n]{1,12})\)",
    ),
    ("Error checking compiler version for cl", "build:no-cl", ""),
    ("Cannot find compiler 'cl.exe'", "build:no-cl", ""),
    ("Command '['where', 'cl']'", "build:no-cl", ""),
    (
        "or greater is required",
        "build:no-cl",
        r"Microsoft Visual C\+\+ [\d.]+ or greater is required",
    ),
    ("unsupported Microsoft Visual Studio version", "build:compiler", ""),
    ("unsupported GNU version", "build:compiler", ""),
    ("is greater than the maximum required version", "build:compiler", ""),
    ("Could not find #define CUDNN_MAJOR", "build:cudnn-header", ""),
    ("cudnn library and lib_dir must agree", "build:cudnn-paths", ""),
)

_DLERROR = re.compile(rf": (?:{loader_errors.ANY_LINUX})")
_DLERROR_FILE = re.compile(r"(?:^|: |['\"])(/[^:]*|[^\s:'\"`]+)$|([^\s:'\"`]+)$")
_PACKAGE_FILE = re.compile(
    r"(?:(?<![A-Za-z])[A-Za-z]:[\\/]|~[\\/]|(?<![\w.:])/)[^\n'\"<>|*?:]{0,260}?"
    r"(?:site|dist)-packages[\\/][^\s'\"<>|*?:,]{1,200}"
)
_NEAR = 9000  # how far a message may reach on each side of its cue


def read(message: str, pasted: bool = False) -> Failure:
    return read_pieces(decoding.pieces(message), pasted)


def read_pieces(pieces: Iterable[str], pasted: bool = False) -> Failure:
    loads: dict[str, LoadRequest] = {}
    symptoms: dict[tuple[str, tuple[str, ...]], Symptom] = {}
    paths: list[str] = []
    for piece in map(decoding.clean, pieces):
        if len(loads) + len(symptoms) < limits.CLUES:
            for request in _loads(piece):
                loads.setdefault(request.name, request)
            for symptom in _symptoms(piece):
                symptoms.setdefault((symptom.kind, symptom.details), symptom)
        if pasted:
            found = _matches(piece, "-packages", _PACKAGE_FILE.pattern, 300)
            paths = [*paths, *(_unescape(match[0]) for match in found)][-limits.CLUES :]
    # A framework that names the file that it asked for also repeats what the loader said.
    blamed = {r.culprit for r in loads.values() if r.culprit != basename(r.name)} - {""}
    kept = [request for request in loads.values() if request.name not in blamed]
    kept = [request for request in kept if request.name] or kept
    return Failure(tuple(kept[: limits.CLUES]), tuple(symptoms.values()), (), tuple(paths), pasted)


def _matches(piece: str, cue: str, pattern: str, reach: int = 700) -> Iterator[re.Match[str]]:
    """Matches near each cue. Patterns never run over the whole text, which may be huge."""
    position = 0
    seen: set[str] = set()
    while len(seen) < 25 * limits.CLUES and (at := piece.find(cue, position)) >= 0:
        position = at + len(cue)
        line = (
            piece[max(at - reach, 0) : at].rpartition("\n")[2]
            + piece[at : at + reach].partition("\n")[0]
        )
        if line not in seen:
            seen.add(line)
            window = re.compile(pattern or re.escape(cue)).finditer(
                piece, max(at - reach, 0), at + reach
            )
            yield from (match for match in window if match.start() <= at < match.end() + len(cue))


def _line(match: re.Match[str]) -> str:
    """From the start of the match to the end of its line."""
    return (match[0] + match.string[match.end() : match.end() + 600].partition("\n")[0]).strip()


def _unescape(name: str) -> str:
    """Undo the doubling of backslashes in a repr or in JSON."""
    network = "\\" if re.match(r"\\\\", name) else ""
    return network + re.sub(r"\\+", r"\\", name.replace("\\'", "'"))


def _loads(piece: str) -> Iterator[LoadRequest]:
    for cue, pattern, flags, outcome, final in LOADS:
        for match in _matches(piece, cue, pattern):
            found, line = match.groupdict(), _line(match)
            name = _unescape(found.get("name") or found.get("module") or "")
            request = LoadRequest(
                name, flags, outcome=outcome, message=line, module="module" in found, final=final
            )
            request = request._replace(culprit=found.get("culprit", ""))
            if "tried" in found:
                names = _alternatives(found["tried"])
                yield request._replace(name=names[0], alternatives=names if names[1:] else ())
            elif "minimum" in found:
                minimum = _cudnn_version(found["minimum"])
                yield request._replace(name=f"cudnn:{minimum.partition('.')[0]}", minimum=minimum)
            elif found.get("code"):
                code = int(found["code"], 16 if "x" in found["code"] else 10)
                request = request._replace(retries_with_path=cue == "Error loading")
                yield loader_errors.with_windows_code(request, code)
            elif _DLERROR.search(line):
                yield loader_errors.with_dlerror(request, line)
            elif code := loader_errors.windows_code(found.get("rest") or line):
                yield loader_errors.with_windows_code(request, code)
            elif cue != "Could not locate" or nvidia.identify(name) or "library path" in line:
                yield request
    for cue in (
        ": cannot ",
        ": undefined symbol",
        ": version ",
        ": symbol ",
        ": wrong ELF",
        ": invalid ELF",
        ": file too short",
        ": failed to map",
    ):
        for match in _matches(piece, cue, _DLERROR.pattern):
            before = piece[max(match.start() - 600, 0) : match.start()].rpartition("\n")[2]
            file = _DLERROR_FILE.search(before)
            name = (file[1] or file[2]) if file else ""
            if re.search(r"\.so\b", basename(name)):
                line = name + _line(match)
                asker = re.search(r"\(required by (/[^\n]+\.so[\d.]*)\)", line)
                yield loader_errors.with_dlerror(
                    LoadRequest(asker[1] if asker else name, message=line), line
                )


def _alternatives(tried: str) -> tuple[str, ...]:
    """For "a.so.13 or a.so.12"; "liba.so", "a*.dll" and "known a DLL" stand for any version."""
    tried = re.sub(r"^known (\w+) DLL$", r"\1.dll", tried).replace("*", "")
    known = nvidia.identify(tried)
    if known and not known.number:
        names = (nvidia.name_for(known.stem, cuda, known.windows) for cuda in ("12", "13"))
        tried = " or ".join(filter(None, names)) or tried
    return tuple(dict.fromkeys(tried.split(" or ")))


def _cudnn_version(written: str) -> str:
    """From "8.1.0", "8, 1, 0", or a number: 5105 is 5.1.5, and 90102 is 9.1.2."""
    if written.isdigit() and len(written) in (4, 5):
        return f"{written[0]}.{int(written[1:-2])}.{int(written[-2:])}"
    return written.replace(", ", ".")


def _symptoms(piece: str) -> Iterator[Symptom]:
    for cue, kind, pattern in SYMPTOMS:
        for match in _matches(piece, cue, pattern, _NEAR if "(?s:" in pattern else 700):
            details = tuple(_unescape(group) for group in match.groups() if group)
            yield Symptom(kind, _line(match)[-400:], details)
