"""What follows `cudadiag run`: our options, and then the command."""

from __future__ import annotations

import os
import re
import shutil
import sys
from contextlib import suppress
from itertools import takewhile
from typing import Collection, NamedTuple, Sequence

OPTIONS = {
    "--fix": "apply the recommended fix, and run the command again if it failed",
    "--remember": "as --fix, and keep the fix for this environment if it works",
    "--everywhere": "as --remember, and for every Python that starts in this environment",
}
USAGE = f"cudadiag run [{'] ['.join(OPTIONS)}] (SCRIPT | -m MODULE | -c CODE | COMMAND) [ARGS]"
_PROGRAM = re.compile(rb"\x7fELF|MZ|#!(?!.*python)")


class Job(NamedTuple):
    command: list[str]
    options: frozenset[str]


def parse(words: Sequence[str], formats: Collection[str]) -> Job:
    """Raises ValueError for wrong usage."""
    ours = list(takewhile(lambda word: word in OPTIONS or word in formats, words))
    rest = list(words[len(ours) :])
    if rest[:1] == ["--"]:
        return Job(_command(rest[1:]), frozenset(ours))
    # A format may stand anywhere before a "--", whose only job is to pass one on to the program.
    end = rest.index("--") if "--" in rest else len(rest)
    before, after = rest[:end], rest[end:]
    ours += [word for word in before if word in formats]
    before = [word for word in before if word not in formats]
    after = after[1:] if any(word in formats for word in after) else after
    return Job(_command(before + after), frozenset(ours))


def _command(words: list[str]) -> list[str]:
    if not words or words in (["-c"], ["-m"]):
        raise ValueError("run needs a script, a command, -m and a module, or -c and code")
    first = words[0]
    if first.startswith(("-c", "-m")) or first == "-":
        return [sys.executable, *words]
    if first.lower().endswith(".ipynb"):
        raise ValueError(
            f"{first!r} is a notebook. Open it and run %load_ext ipy_cudadiag; or to run all of "
            "it from here: cudadiag run jupyter execute NOTEBOOK"
        )
    if os.path.exists(first) and _is_python(first):
        return [sys.executable, *words]
    if program := shutil.which(first) or shutil.which(os.path.abspath(first)):
        return [program, *words[1:]]
    if os.path.isfile(first):
        raise ValueError(f"{first!r} is not Python, and not a program that may be run")
    raise ValueError(f"there is no script or command {first!r}")


def _is_python(path: str) -> bool:
    if os.path.isdir(path):
        return os.path.exists(os.path.join(path, "__main__.py"))
    if path.lower().endswith((".py", ".pyw")) or not os.path.isfile(path):  # a pipe is read once
        return True
    with suppress(OSError), open(path, "rb") as file:
        return not _PROGRAM.match(file.readline(200)) and not path.lower().endswith(
            (".bat", ".cmd")
        )
    return True
