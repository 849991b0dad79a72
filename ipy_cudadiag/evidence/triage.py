"""Sets everyday errors aside, before the cost of importing the rules and reading the disk."""

from __future__ import annotations

import re

from ..inside.errors import chain, packages, text_of
from ..knowledge import frameworks, modules

_SLIPS = (NameError, SyntaxError, TypeError, LookupError, ArithmeticError, AttributeError)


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
