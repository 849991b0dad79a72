"""Evidence from an exception."""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import Iterable

from ..disk import basename
from ..loaders.request import OWN_FOLDER, RESTRICTED, STANDARD, LoadCall, LoadError, LoadRequest
from . import Clue, Evidence, FailedLoad, failed_loads, innermost_first, loader_errors
from .scanning import Scan, first_field
from .text import Reader
from .triage import chain, frames, packages, text_of


def read(error: BaseException, reader: Reader) -> Evidence:
    loads: list[FailedLoad] = []
    clues: list[Clue] = []
    importing: list[str] = []
    for link in chain(error):
        importing[:0] = filter(None, map(module_being_imported, frames(link)))
        if request := direct(link):
            loads.append(FailedLoad(request))
        else:
            told = reader.read(f"{type(link).__name__}: {_text(link)}" + _launched_program(link))
            # A wrapper repeats its cause's message, and knows less than the cause.
            loads += [load for load in told.loads if not _repeats(load, loads)]
            clues += told.clues
    importing = [name for name in dict.fromkeys(importing) if name not in sys.modules]
    return Evidence(
        tuple(dict.fromkeys(loads)),
        tuple(clues),
        tuple(importing),
        half_loaded=any(map(is_extension, leftovers(importing))),
        system="windows" if sys.platform == "win32" else "linux",
        error=_headline(error),
        packages=innermost_first(p for link in chain(error)[::-1] for p in packages(link)),
    )


def _headline(error: BaseException) -> str:
    return f"{type(error).__name__}: {first_field(_text(error).strip()[:600])}".rstrip(": ")


def module_being_imported(frame: FrameType) -> str:
    name = frame.f_globals.get("__name__")
    at_top_level = frame.f_code.co_name == "<module>" and frame.f_globals.get("__spec__")
    return name if at_top_level and isinstance(name, str) and name != "__main__" else ""


def leftovers(packages: Iterable[str]) -> list[str]:
    """The submodules that stay behind when the import of their package fails."""
    prefixes = tuple(f"{name}." for name in packages if name not in sys.modules)
    return [name for name in list(sys.modules) if name.startswith(prefixes)]


def is_extension(module: str) -> bool:
    file = getattr(sys.modules[module], "__dict__", {}).get("__file__")
    return isinstance(file, str) and file.endswith((".pyd", ".so"))


def _text(error: BaseException) -> str:
    text = text_of(error)
    for output in (vars(error).get("output"), vars(error).get("stderr")):  # of a child process
        if isinstance(output, (str, bytes)):
            text += "\n" + (output if isinstance(output, str) else output.decode(errors="replace"))
    return text


def _repeats(load: FailedLoad, known: list[FailedLoad]) -> bool:
    name = basename(load.request.name)
    return any(load.module or name in earlier.names for earlier in known)


def _launched_program(error: BaseException) -> str:
    """On Windows, the error for a program that is not there does not name it."""
    for frame in frames(error) if isinstance(error, FileNotFoundError) else ():
        # Not always the last frame: debuggers wrap the call that it makes.
        if frame.f_code.co_name == "_execute_child":
            command = frame.f_locals.get("args")
            program = command[0] if isinstance(command, list) else command
            return f"\nNo such file or directory: {program}"
    return ""


def direct(error: BaseException) -> LoadRequest | None:
    """The load, if the loader itself raised this exception."""
    if isinstance(error, ImportError):
        return _import(error)
    if not isinstance(error, OSError):
        return None
    for frame in frames(error):
        module = frame.f_globals.get("__name__")
        if module == "ctypes" and frame.f_code.co_name in ("__init__", "_load_library"):
            last = frame.f_locals
            if frame is list(frames(error))[-1] and last.get("name"):
                return _ctypes(error, frame)
        elif module == "cffi.api" and frame.f_code.co_name == "_load_backend_lib":
            return _cffi(error, frame.f_locals.get("name"))
    return None


def _import(error: ImportError) -> LoadRequest | None:
    message, path = _text(error), error.path
    if not isinstance(path, str) or not path.endswith((".pyd", ".so")):
        return None
    call = LoadCall(os.path.abspath(path))
    if message.startswith("DLL load failed"):  # CPython's own words, never translated
        code = loader_errors.code_of_words(message.partition(": ")[2] or message)
        return LoadRequest(call, loader_errors.of_windows(code, message))
    if path.endswith(".pyd") or message.startswith(("cannot import name", "dynamic module")):
        return None
    return LoadRequest(call, loader_errors.of_linux(message))


def _ctypes(error: OSError, frame: FrameType) -> LoadRequest:
    local = frame.f_locals
    name = os.fsdecode(getattr(local.get("self"), "_name", None) or local["name"])
    if sys.platform != "win32":
        return LoadRequest(LoadCall(name), loader_errors.of_linux(_text(error)))
    flags = local.get("winmode" if frame.f_code.co_name == "_load_library" else "mode")
    call = LoadCall(name, flags if isinstance(flags, int) else None)
    return LoadRequest(call, loader_errors.of_windows(error.winerror or 126, _text(error)))


def _cffi(error: OSError, name: object) -> LoadRequest | None:
    if not isinstance(name, str):
        return None
    # For a name without a dot, cffi on Windows asks only find_library, which searches PATH.
    unsaid = LoadRequest(LoadCall(name), LoadError("not-found", message=_text(error)))
    request = next((load.request for load in failed_loads.find(Scan(_text(error)))), unsaid)
    if sys.platform != "win32":
        backend = getattr(sys.modules.get("_cffi_backend"), "__file__", "")
        return request.called_by((backend,) if backend else ())
    version = getattr(sys.modules.get("cffi"), "__version_info__", ())
    by_path = basename(request.name) != request.name and version >= (1, 17)
    flags = RESTRICTED | OWN_FOLDER if by_path else STANDARD
    return request._replace(call=request.call._replace(flags=flags))
