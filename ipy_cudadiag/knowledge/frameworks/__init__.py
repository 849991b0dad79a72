"""One file for each GPU package, named as the package is imported. A file is read when needed."""

from __future__ import annotations

import pkgutil
import re
from functools import lru_cache
from importlib import import_module

from .. import modules
from ..framework import Framework
from ..messages import LoadMessage, Message
from .torch import AS_HOST
from .torch import FRAMEWORK as HOST

__all__ = ["AS_HOST", "HOST", "NAMES", "get", "load_messages", "messages", "named_in"]

_FILES = [module.name for module in pkgutil.iter_modules(__path__)]
NAMES = tuple(dict.fromkeys([HOST.module, *_FILES]))


def get(module: str) -> Framework:
    """What is known about a package. For most packages that is only the name."""
    if module not in NAMES:
        return Framework(module, often_on_cpu=True)
    framework: Framework = import_module(f"{__name__}.{module}").FRAMEWORK
    return framework


@lru_cache(maxsize=1)
def messages() -> list[Message]:
    return [m._replace(package=m.package or name) for name in NAMES for m in get(name).messages]


def load_messages() -> list[LoadMessage]:
    return [message for name in NAMES for message in get(name).load_messages]


def named_in(text: str) -> str:
    """The GPU package that a text is about. Many also name the host, so that comes last."""
    for name in NAMES[1:]:
        if _mention(text, name.replace("_", "[-_. ]?"), get(name).other_names):
            return name
    other = _mention(text, modules.GPU_PACKAGES.replace("_", "[-_]")).lower().replace("-", "_")
    return other or (HOST.module if _mention(text, HOST.module, HOST.other_names) else "")


def _mention(text: str, *spellings: str) -> str:
    pattern = rf"(?<![a-z])(?:{'|'.join(filter(None, spellings))})(?![a-z]|\d[a-z]|_[a-z])"
    found = re.search(pattern, text, re.IGNORECASE)
    return found[0] if found else ""


def is_host_file(name: str) -> bool:
    return bool(re.fullmatch(AS_HOST.files, name, re.IGNORECASE))


def is_host_symbol(symbol: str) -> bool:
    return bool(re.match(AS_HOST.symbols, symbol))
