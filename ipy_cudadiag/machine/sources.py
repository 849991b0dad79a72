"""Reads a Python file, without running it, for its imports and its signs of loading libraries."""

from __future__ import annotations

import re
from typing import Iterator

from ..disk import per_file_state, read_text

# Deeper imports are usually inside functions, or optional.
_IMPORT = re.compile(
    r"^ {0,4}(?:from +(\.*)([\w.]*) +import +(\([^)]*|[^\n#]*)|import +([^\n#]*))", re.MULTILINE
)
LOADS = re.compile(r"CDLL|WinDLL|LoadLibrary|dlopen|load_library|load_nvidia_dynamic_lib")
_CUES = (
    *LOADS.pattern.split("|"),
    "add_dll_directory",
    "PATH",
    ".dll",
    ".so'",
    '.so"',
    ".so.",
    " torch",
)
_DOCSTRING = re.compile(r'"""[^"]*(?:"(?!"")[^"]*)*"""')
# A block that the import may never run, or whose failure it survives.
_GUARDED = re.compile(
    r"(?m)^(?:try:|except|def |async |class |if .*(?i:checking|version|__name__|platform)).*\n"
    r"(?:(?:[ \t)].*|el(?:se|if).*)?\n)*"
)


@per_file_state
def needs(path: str, windows: bool) -> tuple[list[str], list[str]]:
    """The libraries that a file may load by name, and the submodules that it must import."""
    text = re.sub("#.*", "", _DOCSTRING.sub("", f"{read_text(path)}\n"))
    name = r"[\w.+-]+\.dll" if windows else r"lib[\w.+-]+\.so[.\d]*"
    libraries = re.findall(rf"""['"]({name})['"]""", text) if LOADS.search(text) else []
    return libraries, re.findall(r"(?m)^ {0,4}(?:from|import) (\w+\.\w+)", _GUARDED.sub("", text))


@per_file_state
def scan(path: str, package: tuple[str, ...]) -> tuple[str, list[list[str]], set[tuple[str, ...]]]:
    """A file's text, if it may have to do with loading libraries; its imports; and those of them
    that stand outside any `try` or `if`."""
    text = read_text(path)
    outermost = "\n".join(
        re.findall(r"(?m)^(?:from|import) [^(\n]*(?:\([^)]*)?", _DOCSTRING.sub("", text))
    )
    certain = set(map(tuple, _imports(outermost, list(package))))
    may_load = any(cue in text for cue in _CUES)
    return text if may_load else "", list(_imports(text, list(package))), certain


def _imports(source: str, package: list[str]) -> Iterator[list[str]]:
    for dots, base, members, plain in _IMPORT.findall(source):
        start = package[: len(package) - len(dots) + 1] if dots else []
        start = start + [part for part in base.split(".") if part]
        for member in re.findall(r"(?:^|[,(])\s*([\w.]+|\*)", re.sub("#.*", "", members or plain)):
            module = start + member.split(".")
            yield from (module[: index + 1] for index in range(len(module)))
