"""Sets everyday errors aside, before the cost of importing the rules and reading the disk."""

from __future__ import annotations

import re
from types import FrameType
from typing import Iterator

from ..knowledge import frameworks, modules

_SLIPS = (NameError, SyntaxError, TypeError, LookupError, ArithmeticError, AttributeError)
_NOT_A_PACKAGE = ("__main__", "IPython", "ipy_cudadiag", "importlib", "None")


def chain(error: BaseException) -> list[BaseException]:
    """Causes first. `raise ... from None` hides its context, but keeps it."""
    links, seen = [error], {id(error)}
    for link in links:
        group = getattr(link, "exceptions", ())
        for other in (link.__cause__, link.__context__, *(group if type(group) is tuple else ())):
            if isinstance(other, BaseException) and id(other) not in seen and len(links) < 100:
                seen.add(id(other))
                links.append(other)
    return links[::-1]


def frames(error: BaseException) -> Iterator[FrameType]:
    traceback = error.__traceback__
    while traceback:
        yield traceback.tb_frame
        traceback = traceback.tb_next


def packages(error: BaseException) -> list[str]:
    """Those in its traceback, outermost first."""
    names = (str(frame.f_globals.get("__name__")).partition(".")[0] for frame in frames(error))
    return [name for name in names if name not in _NOT_A_PACKAGE]


def text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def may_be_ours(error: BaseException) -> bool:
    return not all(map(_is_everyday, chain(error)))


def _is_everyday(error: BaseException) -> bool:
    text, in_a_package = text_of(error), bool(packages(error))
    if isinstance(error, ModuleNotFoundError) and error.name:
        top, _, rest = error.name.partition(".")
        is_native = top in frameworks.NAMES or top.startswith(("nvidia", "cuda")) or bool(rest)
        return not modules.looks_compiled(error.name) and not (in_a_package and is_native)
    if isinstance(error, AttributeError) and (module := re.search(r"module '(\w+)", text)):
        about_the_gpu = re.search("gpu|cuda", text, re.IGNORECASE)
        return not (in_a_package or about_the_gpu or frameworks.get(module[1]).flavours)
    return "out of memory" in text or (isinstance(error, _SLIPS) and not in_a_package)
