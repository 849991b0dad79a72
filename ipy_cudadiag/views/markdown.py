"""A short report for a bug tracker, without the user's name, home folder or host."""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress
from typing import Callable

from ..model import Diagnosis
from . import common, text

_MOST_LINES = 40
# An underscore inside a word is no markup, and cublas64_11.dll should stay searchable.
_MARKUP = re.compile(r"[\\`*\[\]<>&$|~#@!]|(?<![^\W_])_|_(?![^\W_])")


def _redactor() -> Callable[[str], str]:
    import getpass
    import socket

    homes = {os.path.expanduser("~"), os.environ.get("USERPROFILE", ""), os.environ.get("HOME", "")}
    homes |= {os.path.realpath(home) for home in homes if home}
    names = {os.environ.get(name, ""): "<user>" for name in ("USER", "USERNAME", "LOGNAME")}
    with suppress(Exception):  # an account may have no name
        names[getpass.getuser()] = "<user>"
    for host in (socket.gethostname(), os.environ.get("COMPUTERNAME", "")):
        names.update({host: "<host>", host.partition(".")[0]: "<host>"})
    case = re.IGNORECASE if sys.platform == "win32" else 0
    rules = [
        (
            re.compile(
                r"[\\/]+".join(map(re.escape, re.split(r"[\\/]+", home.rstrip("\\/"))))
                + r"(?![\w-])",
                case,
            ),
            "~",
        )
        for home in sorted(homes, key=len, reverse=True)
        if len(home) > 3
    ]
    rules.append(
        (re.compile(r"((?:[\\/]Users|/home)[\\/]+)[^\\/\n'\"]+?(?=[\\/'\"]|$)"), r"\1<user>")
    )
    for name in sorted(filter(None, names), key=len, reverse=True):
        # Only as part of a path or address: people are called "root", "nvidia" and "test".
        word = re.escape(name)
        pattern = rf"(?<=[\\/@=_.-]){word}(?![^\W_])|(?<![^\W_]){word}(?=[\\/@])"
        rules.append((re.compile(pattern, re.IGNORECASE), names[name]))

    def redact(line: str) -> str:
        for rule, replacement in rules:
            line = rule.sub(replacement, line)
        return line

    return redact


def render(diagnosis: Diagnosis) -> str:
    redact = _redactor()

    def prose(line: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", redact(common.plain(line)))

    def block(lines: list[str]) -> str:
        shown = [redact(line) for line in lines[:_MOST_LINES]]
        shown += [f"({len(lines) - len(shown)} more lines)"] if lines[_MOST_LINES:] else []
        fence = "`" * max([3, *(len(run) + 1 for line in shown for run in re.findall("`+", line))])
        return "\n".join([f"{fence}text", *shown, fence])

    parts = ["### ipy_cudadiag report"]
    if diagnosis.ok:
        parts.append(f"**OK:** {prose(diagnosis.all_clear)}")
    for finding, fixes in common.unrepeated(diagnosis):
        parts.append(
            f"**{common.LABELS[finding.severity]}** (`{finding.code}`): {prose(finding.summary)}"
        )
        if finding.severity != "note":
            points = [*finding.evidence, *(f"Suggested: {common.title(fix)}" for fix in fixes[:1])]
            parts.append("\n".join(f"- {prose(point)}" for point in points))
            parts += [block(common.code_lines(fix)) for fix in fixes[:1] if fix.code]
    parts += map(prose, diagnosis.notes)
    if tables := text.tables(diagnosis):
        parts.append(block(tables.split("\n")))
    parts.append(block([common.plain(f"{name}: {value}") for name, value in diagnosis.context]))
    return "\n\n".join(filter(None, parts)) + "\n"
