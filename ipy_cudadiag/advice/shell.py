"""Commands that work as printed: in a notebook, bash, cmd and PowerShell."""

from __future__ import annotations

import ntpath
import re
import shlex
from typing import Sequence

from ..loaders.process import Process


def word(text: str, process: Process) -> str:
    """An argument; empty if no quoting suits both cmd and PowerShell."""
    if re.fullmatch(r"[\w.:=/+-]+", text, re.ASCII):
        return text
    if re.fullmatch(r"[\w.,=<>~*+\[\]-]+", text, re.ASCII):  # a requirement
        return f'"{text}"'
    if process.system != "windows":
        return shlex.quote(text)
    if re.search(r'[$%`!"“”]', text):
        return ""
    return text if re.fullmatch(r"[\w.:\\/-]+", text, re.ASCII) else f'"{text}"'


def line(command: Sequence[str], process: Process) -> str:
    """A path that cannot be quoted gives way to the program's name, or to a blank to fill in."""
    folder, name = ntpath.split(command[0])
    program = word(command[0], process) or name
    arguments = " ".join(word(part, process) or "PATH" for part in command[1:])
    if process.in_ipython:  # which fills in $name and {name} in a shell line
        return "!" + f"{program} {arguments}".replace("$", "$$").replace("{", "{{").replace(
            "}", "}}"
        )
    if process.system == "windows" and program.startswith('"'):
        # PowerShell wants & before a path in quotes, and cmd refuses that.
        return f'pushd "{folder}"\n.\\{name} {arguments}\npopd'
    return f"{program} {arguments}"
