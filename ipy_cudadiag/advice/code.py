"""The Python and the shell commands that fixes stand for. A path always stays data."""

from __future__ import annotations

import re
from typing import Sequence

from ..loaders.process import Process
from ..model import Step


def literal(text: str) -> str:
    """A Python string literal, raw where that is easier to read."""
    if not text.isprintable() or '"' in text or text.endswith("\\"):
        return repr(text)
    return f'r"{text}"' if "\\" in text else f'"{text}"'


def for_steps(steps: Sequence[Step]) -> str:
    """Plain Python that does what applying `steps` does."""
    lines, imports, folder = [], set(), None
    for action, value, name in steps:
        if action in ("add-folder", "prepend-path") and value != folder:
            folder = value
            lines.append(f"folder = {literal(value)}")
        imports.add({"preload": "ctypes", "share": "ctypes", "torch-root": "sys"}.get(action, "os"))
        if action == "add-folder":
            lines.append("os.add_dll_directory(folder)")
        elif action == "prepend-path":
            lines.append('os.environ["PATH"] = folder + os.pathsep + os.environ.get("PATH", "")')
        elif action == "preload":
            lines.append(f"ctypes.CDLL({literal(value)})")
        elif action == "share":
            lines.append(f"ctypes.CDLL({literal(value)}, ctypes.RTLD_GLOBAL)")
        elif action == "torch-root":
            lines.append('if "torch.utils.cpp_extension" in sys.modules:')
            lines.append(
                f'    sys.modules["torch.utils.cpp_extension"].CUDA_HOME = {literal(value)}'
            )
        elif value:
            lines.append(f"os.environ[{literal(name)}] = {literal(value)}")
        else:
            lines.append(f"os.environ.pop({literal(name)}, None)")
    return "\n".join([*(f"import {module}" for module in sorted(imports)), *lines])


def shell_word(text: str, process: Process) -> str:
    """Quoted for the user's shell; "" if no quoting suits both cmd and PowerShell."""
    if process.system != "windows":
        import shlex

        return shlex.quote(text)
    if re.search(r'[$%`!"“”]', text):
        return ""
    return text if re.fullmatch(r"[\w.:\\/-]+", text, re.ASCII) else f'"{text}"'


def requirement(text: str) -> str:
    """Double quotes protect <, > and * in every shell, and in %pip."""
    return text if re.fullmatch(r"[\w.=-]+", text) else f'"{text}"'
