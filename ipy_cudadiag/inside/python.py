"""The state of this Python."""

from __future__ import annotations

import os
import site
import sys
from importlib.machinery import EXTENSION_SUFFIXES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def python_state() -> dict[str, Any]:
    """The fields of a `Process` that every system has."""
    try:
        cwd = os.getcwd()
    except OSError:
        cwd = ""
    entries = [entry for entry in sys.path if isinstance(entry, str)]
    entries = [e for e in entries if not (e.endswith(os.sep) and e[:-1] in entries)]
    modules = sys.modules.copy()
    for name in modules:  # `pip install -e` may map packages to folders that are not on sys.path
        if name.startswith("__editable__"):
            entries += map(os.path.dirname, getattr(modules[name], "MAPPING", {}).values())
    paths = [os.path.normpath(os.path.join(cwd, entry)) for entry in entries]
    get_ipython = getattr(modules.get("IPython"), "get_ipython", lambda: None)
    return {
        "cwd": cwd,
        "environ": dict(os.environ),
        "python": sys.executable,
        "version": tuple(sys.version_info[:3]),
        "prefix": sys.prefix,
        "base_prefix": sys.base_prefix,
        "user_base": site.USER_BASE or "",
        "sys_path": tuple(dict.fromkeys(filter(os.path.isabs, paths))),
        "modules": frozenset(name for name, m in modules.items() if "." not in name and m),
        "extension_suffixes": tuple(EXTENSION_SUFFIXES),
        "in_ipython": get_ipython() is not None,
    }
