"""What pasted text says about the machine and the job that it comes from."""

from __future__ import annotations

import re

from ..knowledge import frameworks, gpus, not_ours
from . import Evidence, TextFacts, innermost_first, inventory
from .inventory import last
from .scanning import Scan, first_field, unescape

_PACKAGE_FILE = (
    r"(?:(?<![A-Za-z])[A-Za-z]:[\\/]|~[\\/]|(?<![\w.:])/)[^\n'\"<>|*?:]{0,260}?"
    r"(?:site|dist)-packages[\\/][^\s'\"<>|*?:,]{1,200}"
)
# Not the standard library's files, which are in the same place on many machines.
_TRACEBACK_FILE = r'File "((?:[A-Za-z]:[\\/]|/(?!usr/(?:local/)?lib|tmp/))[^"\n]{1,260}\.py)"'
# Paths, prompts and a system's own words.
_SYSTEMS = {
    "windows": r"(?<![A-Za-z])[A-Za-z]:[\\/]\w|WinError|DLL load|win_amd64|\\site-packages"
    r"|AppData[\\/]|(?:OS|system|latform): (?:Microsoft )?Windows|WDDM |^pywin32 ",
    "macos": r"/opt/homebrew/|/Library/Frameworks/|[Mm]ach-[Oo]|macosx_|(?<![\w:])/Users/\w"
    r"|-darwin\b|\.dylib\b",
    "linux": r"(?<![\w:])/(?:home|root|content|workspace|mnt)/|linux_x86_64|^nvidia-nccl"
    r"|(?:OS|system|latform): (?:Linux|Ubuntu|Debian)|Persistence-M|Driver Version: \d+\.\d+\.\d",
}
_LINUX_OR_MACOS = r"(?<![\w:])/(?:usr|opt|tmp)/|/(?:lib|bin)/python|\w@[\w.-]+:\S*[$#] "
# Code for one system may name another's files, so their endings count only without those.
_ENDINGS = {"windows": r"\w(?<!self)\.(?:dll|pyd|exe|bat)\b", "linux": r"\w\.so\b"}
_REFUSED_WHEEL = r"\S{1,300}\.whl(?= is not a supported)"  # its tags are those of another machine
# In text, in Markdown and in JSON. One that was itself made from a text does not count.
_OWN_REPORT = (
    r"(?m)^Problem \[([a-z-]+)\]: (?!From the text alone)(.+)"
    r"|\*\*Problem\*\* \(`([a-z-]+)`\): (?!From the text alone)(.+)"
    r'|"code": "([a-z-]+)",\s*"severity": "error",\s*"summary": "(?!From the text alone)(.+?)",\s*"'
)
_BUILDING = (
    r"(?:Building (?:wheel|editable) for|Failed building wheel for|Failed to build|Running "
    r"setup\.py install for"
    r"|Collecting|- Installing) `?([A-Za-z][\w.-]+)|pip-install-\w+[\\/]+"
    r"([A-Za-z][\w.-]+?)_[\da-f]{32}"
)
_EXCEPTION = r"(?m)^ *((?:\w+\.)*\w*(?:Error|Exception)\b(?::.*)?)$"
_WARNING = r"(?i:warn)|(?<![\w-])[WI]\b|^[WI]\d{4}|INFO"
_NOT_TO_BLAME = ("pip", "setuptools", "pkg_resources", "IPython", "ipykernel", "_distutils_hack")


def paths(scan: Scan) -> list[str]:
    """The Python files and packages that it mentions."""
    files = [unescape(match[1]) for match in scan.matches('File "', _TRACEBACK_FILE)]
    return files + [unescape(match[0]) for match in scan.matches("-packages", _PACKAGE_FILE)]


def added_to(evidence: Evidence, text: str) -> Evidence:
    """`text` is the part of it that holds the messages."""
    names = re.findall(r"(?:site|dist)-packages[\\/]+(\w+?)(?:_*init_*\.py|\b)", text)
    mentioned = frameworks.named_in(inventory.without_listings(text)[-4000:])
    described = re.sub(_REFUSED_WHEEL, "", text) if ".whl is" in text else text
    system = _system(described)
    return evidence._replace(
        system=system,
        packages=innermost_first(name for name in names if name not in _NOT_TO_BLAME),
        error=first_field(last(_EXCEPTION, text) or _not_ours(evidence, text))[:600],
        facts=TextFacts(
            machine=inventory.read(described, system),
            own_report=_own_report(text),
            building=last(_BUILDING, text),
            mentioned=mentioned,
            other_gpu=gpus.other_maker_in(text),
            warnings=_warnings(evidence, text),
            about_the_gpu=bool(mentioned or re.search(r"(?i)cuda|gpu|nvcc|\.cu\b|c10::", text)),
        ),
    )


def _not_ours(evidence: Evidence, text: str) -> str:
    """Where nothing else is found, a printed line such as "out of memory" stands for the error."""
    lines = [] if evidence.loads or evidence.clues else text.split("\n")[::-1]
    return next(filter(not_ours.explained, lines), "")


def _system(text: str) -> str:
    """The one of which the most lines have a sign."""
    lines = set(text.split("\n"))

    def weight(sign: str) -> int:
        return len(list(filter(re.compile(sign).search, lines)))

    weights = {system: weight(sign) for system, sign in _SYSTEMS.items()}
    weights["macos" if weights["macos"] > weights["linux"] else "linux"] += weight(_LINUX_OR_MACOS)
    if not any(weights.values()):
        weights = {system: weight(sign) for system, sign in _ENDINGS.items()}
    return max(weights, key=weights.__getitem__) if any(weights.values()) else ""


def _warnings(evidence: Evidence, text: str) -> dict[str, str]:
    found = {}
    loads = (load.request.error.message for load in evidence.loads)
    for message in [*loads, *(clue.line for clue in evidence.clues)][:20]:
        lines = [line for line in text.split("\n") if message[:60] in line]
        if lines and all(re.search(_WARNING, x) and not re.match(_EXCEPTION, x) for x in lines):
            found[message] = frameworks.named_in(lines[0][:400])
    return found


def _own_report(text: str) -> tuple[str, str]:
    found = re.search(_OWN_REPORT, text)
    code, summary = filter(None, found.groups()) if found else ("", "")
    return ("", "") if code == "unexplained" else (code, summary[:400])
