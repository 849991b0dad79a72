"""Watches loads while code runs, to see also those that a package tries and swallows."""

from __future__ import annotations

import ctypes
import functools
import os
import re
import sys
import traceback
from contextlib import ExitStack
from importlib.machinery import ExtensionFileLoader
from itertools import takewhile
from types import FrameType
from typing import Any, Callable

from .. import limits
from ..disk import basename
from ..loaders.request import LoadRequest, Policy
from . import exceptions

_ABSENT = object()


def patch(undo: ExitStack, owner: Any, name: str, replacement: object) -> None:
    """Set an attribute until `undo` closes."""
    previous = vars(owner).get(name, _ABSENT)
    setattr(owner, name, replacement)

    def restore() -> None:
        if vars(owner).get(name) is not replacement:
            return  # someone has wrapped ours; taking it out would drop theirs
        if previous is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, previous)

    undo.callback(restore)


def _are_variants(*names: str) -> bool:
    """Whether a package would try these in turn: x64_12.dll and x64_11.dll, or x7.so and x6.so."""
    stems = {re.sub(r"^lib|(64)?[_.-]\d.*|\..*", "", basename(name).lower()) for name in names}
    alike = len(stems) == 1 or len({re.sub(r"\d+", "0", name) for name in names}) == 1
    return alike and len(set(map(_package_of, names)) - {"", "nvidia"}) < 2


def _package_of(path: str) -> str:
    sites = [os.path.join(os.path.abspath(site), "") for site in sys.path if isinstance(site, str)]
    site = max(filter(path.startswith, sites), key=len, default="")
    top = re.split(r"[\\/]", path[len(site) :])[0]
    return top if site and os.path.isfile(os.path.join(site, top, "__init__.py")) else ""


class LoadWatcher(ExitStack):
    """`notify` hears of each load before it starts, and with None once it has ended."""

    def __init__(self, notify: Callable[[str | None], None] = lambda name: None) -> None:
        super().__init__()
        self.failed: list[LoadRequest] = []
        self._notify = notify
        self._handles: list[object] = []

    def __enter__(self) -> LoadWatcher:
        def library(_: object, name: Any = None, mode: int = 0, *__: object, **___: object) -> Any:
            return None if (mode or 0) & getattr(os, "RTLD_NOLOAD", 0) else name

        self._outer_frames = {id(frame) for frame, _ in traceback.walk_stack(sys._getframe(1))}
        self._wrap(ctypes.CDLL, "__init__", library)
        self._wrap(ExtensionFileLoader, "create_module", lambda loader, spec: loader.path)
        if sys.platform == "win32":
            add = os.add_dll_directory

            @functools.wraps(add)
            def add_and_keep(path: str) -> object:
                handle = add(path)
                self._handles.append(handle)  # where Windows does not list the folders, handles do
                return handle

            patch(self, os, "add_dll_directory", add_and_keep)
        return self

    def _wrap(self, owner: type, method: str, name_of: Callable[..., Any]) -> None:
        original = getattr(owner, method)

        @functools.wraps(original)
        def watched(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            name = name_of(*args, **kwargs)
            if not isinstance(name, (str, bytes, os.PathLike)):
                return original(*args, **kwargs)
            self._notify(os.fsdecode(name))
            try:
                result = original(*args, **kwargs)
            except (OSError, ImportError) as error:
                self._record(error)
                raise
            finally:
                self._notify(None)
            self.failed = [r for r in self.failed if not _are_variants(r.name, os.fsdecode(name))]
            return result

        patch(self, owner, method, watched)

    def _record(self, error: BaseException) -> None:
        request = exceptions.direct(error)
        if request and sys.platform == "win32":
            from ..loaders.windows_state import added_folders

            # Now, because a `with` block may soon close one of the folders.
            request = request._replace(call=request.call._replace(added=added_folders()))
        if request:
            stack = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
            in_import = any(map(exceptions.module_being_imported, takewhile(self._is_inner, stack)))
            self.failed.append(request._replace(policy=Policy(swallowed=True, final=in_import)))
            self.failed = list(dict.fromkeys(self.failed))[-limits.CLUES :]

    def _is_inner(self, frame: FrameType) -> bool:
        return id(frame) not in self._outer_frames
