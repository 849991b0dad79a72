"""Finds the failed loads that a text reports."""

from __future__ import annotations

import re
from typing import Iterator

from ..disk import basename
from ..knowledge import nvidia
from ..knowledge.load_messages import LOAD_MESSAGES, LoadMessage
from ..knowledge.loader_errors import LINUX
from ..loaders.request import LoadCall, LoadError, LoadRequest, Policy
from . import FailedLoad, loader_errors
from .loader_errors import DLERROR
from .scanning import Scan, to_line_end, unescape, whole_line

_DLERROR_FILE = re.compile(r"(?:^|: |['\"])(/[^:]*|[^\s:'\"`]+)$|([^\s:'\"`]+)$")


def find(scan: Scan) -> Iterator[FailedLoad]:
    for message in LOAD_MESSAGES:
        for match in scan.matches(message.cue, message.pattern):
            yield _described(message, match)
    for pattern in LINUX:
        yield from filter(None, map(_from_glibc, scan.matches("", f": {pattern}")))


def _described(message: LoadMessage, match: re.Match[str]) -> FailedLoad:
    found = match.groupdict("")
    tried = _alternatives(found["tried"]) if "tried" in found else ()
    call = LoadCall(
        tried[0] if tried else unescape(found.get("name", "")),
        message.flags,
        retries_with_path=message.retries_with_path and bool(found.get("code")),
    )
    error = _error(message, found, whole_line(match))
    request = LoadRequest(call, error, Policy(final=message.final))
    return FailedLoad(request, found.get("module", ""), tried if tried[1:] else ())


def _error(message: LoadMessage, found: dict[str, str], line: str) -> LoadError:
    error = LoadError(message.outcome, message=line)
    if "minimum" in found:
        return error._replace(minimum=_cudnn_version(found["minimum"]))
    if "tried" in found:
        return error
    if found.get("code"):
        error = loader_errors.of_windows(
            int(found["code"], 16 if "x" in found["code"] else 10), line
        )
    elif DLERROR.search(line):
        return loader_errors.of_linux(line)
    elif code := loader_errors.code_of_words(found.get("rest", "")) or loader_errors.windows_code(
        line
    ):
        error = loader_errors.of_windows(code, line)
    return error._replace(culprit=found.get("culprit", ""))


def _from_glibc(match: re.Match[str]) -> FailedLoad | None:
    before = match.string[max(match.start() - 600, 0) : match.start()].rpartition("\n")[2]
    file = _DLERROR_FILE.search(before)
    name = (file[1] or file[2]) if file else ""
    if not re.search(r"\.so\b", basename(name)):
        return None
    line = name + to_line_end(match)
    asker = re.search(r"\(required by (/[^\n]+\.so[\d.]*)\)", line)
    call = LoadCall(asker[1] if asker else name)
    return FailedLoad(LoadRequest(call, loader_errors.of_linux(line)))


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
