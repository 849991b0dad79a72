"""The machine that a text describes: in its paths, and in the listings that come with an error."""

from __future__ import annotations

import ntpath
import re
from collections import Counter

from ..disk import numbers
from ..knowledge import frameworks, gpus, support
from . import DescribedMachine

_VERSION = r"\d+\.\d+(?:\.\w+)*(?:\+[\w.]*\w)?"
# Of pip list, pip freeze, conda list and torch's collect_env. conda adds the build and the channel.
_ROW = re.compile(
    rf"(?m)^ *(?:\[(?:pip3?|conda)\] |- )?([A-Za-z][\w.-]*)(?: +|==?)({_VERSION})"
    r"(?:[ =]+(\w[\w.]*)(?: +[\w/:.-]+)?)? *$"
)
_NAMES = "|".join(["pytorch", "numpy", *frameworks.NAMES])
_STATED = re.compile(
    rf"(?i)(?<![\w-])(?<!for )(?<!build )((?:{_NAMES})(?:-gpu)?)(?:\.__version__\)?| version)? *"
    rf"(?:[:=]=?|-) *'?v?({_VERSION})"
)
_ONLY_WANTED = re.compile(r"(?i)requir|depends on|install |Collecting|Downloading|\.whl|https?:")
_TORCH_IN_USE = (
    rf"you(?:'ll)? have torch ({_VERSION})|PyTorch \S+ (?:with CUDA \w+ )?\(you have ({_VERSION})\)"
)
_TORCHS_CUDA = (
    r"(?:CUDA used to build PyTorch|torch\.version\.cuda\)?|PyTorch has CUDA [Vv]ersion)[ :=]+'?"
    r"(\d+\.\d|None)"
)
_TOOLKIT = r"compilation tools, release (\d+\.\d)|CUDA runtime version: (\d+\.\d)"
_DRIVERS_CUDA = r"NVIDIA-SMI .*CUDA (?:UMD )?Version: (\d+\.\d)"
_AS_ONE_NUMBER = r"(?i)(?:found version|driver version)[ :=]+(\d\d?)0(\d)0\b(?!\.)"  # 11020 is 11.2
_DRIVER = r"(?i)driver(?: version)?[ :=]+(\d{3}\.\d+)"
_CAPABILITY = (
    r"with CUDA capability sm_(\d{2,3})|is of (?:cuda|compute) capability (?:\(CC\) )?(\d+\.\d)"
)
_GPU_NAME = (
    r"\b(?:(?:GeForce |Quadro |Tesla )?(?:[GR]TX|GT|MX) ?(?:PRO |A)?\d{3,4}(?: Ti)?|Tesla \w+"
    r"|G?[ABHVPL]\d{1,3}[GS]?|Quadro \w+|TITAN \w+)\b"
)
# Greedy, since an environment may lie inside another. A space needs a drive or a quote before it.
_SITE = (
    r"((?<![A-Za-z])[A-Za-z]:[\\/][^\n'\"<>|*?:]{1,250}|(?<=['\"])/[^\n'\"<>|*?:]{1,250}"
    r"|(?<![\w.:~/])/[^\s'\"<>|*?:]{1,250})(?<![\\/])"
    r"[\\/]+(?i:lib(?:64)?)[\\/]+(?:(python3[.\d]*)/)?(?:site|dist)-packages"
)
# A Python that a line starts with, after the prompt or a launcher's word. Group 1 is cmd's folder.
_LAUNCHED = (
    r"(?m)^(?:\(\S+\) )?(?:(?:PS )?([A-Za-z]:\\[^>\n]*)> ?(?:& )?|\S*[$#] |venv |.*executable: )?"
    r"\"?([^\s\"'>]*[\\/](?i:python[\d.]*\.exe)|[^\s\"'>]*/bin/python[\d.]*)\"?(?: |$)"
)
_PYTHON = (
    r"(?:[\\/][Pp]ython3\.?|cpython-3|\bcp3)(\d\d?)(?=[\\/-])|\(you have 3\.(\d\d?)\."
    r"|(?i:\bpython(?: version)?[ :=-]+3\.(\d\d?)\.\d)|\b(?:python|py -)3\.(\d\d?) "
)
_PORTABLE = r"([A-Za-z]:[\\/][^\n'\"<>|*?:]{0,200}?_windows_portable[^\\/\n]*)[\\/]"
_CONDA = r"(?i)conda|mamba(?![\w-]*[\\/]+(?!envs))|miniforge|installer_files|[\\/]envs[\\/]"
_NOTEBOOK = r"Cell In ?\[|Input In \[|<ipython-input|ipykernel_\d+|(?m:^-+> \d+ )"
_TERMINAL = (
    r'File "[^"\n]+", line \d|Process finished with'
    r"|(?m:^(?:\(\S+\) )?(?:PS |[A-Z]:\\[^>\n]*>|\S*\$ |\S+@\S+# |>>> |docker[: ]))"
)


def without_listings(text: str) -> str:
    """A package that is only a row of a list is not what the text is about."""
    return _ROW.sub("", text) if len(_ROW.findall(text)) > 2 else text


def read(text: str, system: str) -> DescribedMachine:
    rows = {
        name.lower().replace("_", "-"): (version, build)
        for name, version, build in _ROW.findall(text)
    }
    versions = {**_stated(text), **{name: version for name, (version, _) in rows.items()}}
    torch = last(_TORCH_IN_USE, text) or versions.get("torch") or versions.get("pytorch", "")
    conda_build = rows.get("pytorch", ("", ""))[1]
    python, site = _interpreter(text, system)
    python = _launched(text, site) or python
    capability = gpus.capability_of(last(_CAPABILITY, text)) or gpus.capability_in(text)
    named = (name for name in re.findall(_GPU_NAME, text) if gpus.capability_in(name) == capability)
    return DescribedMachine(
        python=_python(site) or _python(text),
        interpreter=python,
        site=site,
        is_conda=bool(conda_build or re.search(_CONDA, site)),
        conda_prefix=re.sub(r"(?i)(.*)[\\/]lib[\\/].*", r"\1", site)
        if re.search(_CONDA, site)
        else "",
        in_a_notebook=_in_a_notebook(text),
        is_arm=bool(re.search(r"[-_/ ]aarch64", text)),
        versions=versions,
        torch=_with_its_tag(torch, last(_TORCHS_CUDA, text), conda_build),
        torch_is_condas=bool(conda_build) and not conda_build.startswith("pypi"),
        toolkit=numbers(last(_TOOLKIT, text)),
        driver_cuda=_driver_cuda(text, system),
        gpu=next(named, "") if capability else "",
        capability=capability,
    )


def last(pattern: str, text: str) -> str:
    found = [match[match.lastindex or 0] for match in re.finditer(pattern, text)]
    return found[-1] if found else ""


def _stated(text: str) -> dict[str, str]:
    found = {}
    for match in _STATED.finditer(text):
        line = text[text.rfind("\n", 0, match.start()) + 1 : match.end() + 60].partition("\n")[0]
        if not _ONLY_WANTED.search(line):
            found[match[1].lower().replace("pytorch", "torch")] = match[2]
    return found


def _with_its_tag(torch: str, cuda: str, conda_build: str) -> str:
    if not torch or "+" in torch:
        return torch
    cuda = cuda or last(r"cuda(\d+\.?\d)|(cpu)", conda_build)
    return torch + ("+cpu" if cuda in ("None", "cpu") else cuda and f"+cu{cuda.replace('.', '')}")


def _driver_cuda(text: str, system: str) -> tuple[int, ...]:
    if stated := last(_DRIVERS_CUDA, text):
        return numbers(stated)
    if packed := re.search(_AS_ONE_NUMBER, text):
        return int(packed[1]), int(packed[2])
    return support.cuda_of_driver(numbers(last(_DRIVER, text)), system == "windows")


def _python(text: str) -> str:
    """The version of which the text has the most signs; of equals, the last."""
    minors = Counter("".join(groups) for groups in re.findall(_PYTHON, text)[::-1])
    return f"3.{minors.most_common(1)[0][0]}" if minors else ""


def _in_a_notebook(text: str) -> bool | None:
    if re.search(_NOTEBOOK, text):
        return True
    return False if re.search(_TERMINAL, text) else None


def _interpreter(text: str, system: str) -> tuple[str, str]:
    """The Python that failed, and its folder of packages; each empty if the text does not tell."""
    sites = [found for found in re.finditer(_SITE, text) if "pip-build-env" not in found[0]]
    if system == "windows":
        if sites:
            site, prefix = (re.sub(r"[\\/]+", r"\\", part) for part in sites[-1].group(0, 1))
            return _on_windows(prefix), site
        portable = re.sub(r"[\\/]+", r"\\", last(_PORTABLE, text))
        return portable and rf"{portable}\python_embeded\python.exe", ""
    if not sites:
        return "", ""
    site, prefix, python = sites[-1].group(0, 1, 2)
    is_shared = prefix in ("/usr", "/usr/local") or prefix.endswith("/.local")
    return python or "" if is_shared else f"{prefix}/bin/python", site


def _launched(text: str, site: str) -> str:
    """The Python that a line of the text starts, unless the packages that failed are another's."""
    for folder, python in re.findall(_LAUNCHED, text)[::-1]:
        python = ntpath.normpath(ntpath.join(folder, python)) if folder else python
        prefix = re.sub(r"(?i)([\\/](bin|scripts))?[\\/][^\\/]+$", "", python)
        if not site or re.match(rf"(?i){re.escape(prefix)}[\\/]lib", site):
            return str(python)
    return ""


def _on_windows(prefix: str) -> str:
    """A virtual environment keeps its Python in Scripts, and only its name tells that it is one."""
    name = prefix.rpartition("\\")[2]
    if re.search(r"(?i)venv|virtualenvs\\[^\\]+$", name if "virtualenvs" not in prefix else prefix):
        return rf"{prefix}\Scripts\python.exe"
    is_whole = re.fullmatch(r"(?i)python(3\d+|_embedd?ed)?", name) or re.search(_CONDA, prefix)
    return rf"{prefix}\python.exe" if is_whole else ""
