"""Applies a fix to this process, and takes it back."""

from __future__ import annotations

import ctypes
import os
import sys
from contextlib import ExitStack
from importlib import import_module
from typing import NamedTuple

from .. import binaries
from ..inside.errors import is_extension, leftovers
from ..model import FixError, Step, StepFix


class Applied(NamedTuple):
    fix: StepFix
    reverts: ExitStack

    def in_effect(self) -> bool:
        """The user may since have set a variable again."""
        return all(map(_holds, self.fix.steps))


def _holds(step: Step) -> bool:
    if step.action == "set":
        return os.environ.get(step.name, "") == step.value
    if step.action == "prepend-path":
        return step.value in os.environ.get("PATH", "").split(os.pathsep)
    if step.action == "set-attribute":
        name, _, attribute = step.name.rpartition(".")
        return bool(getattr(sys.modules.get(name), attribute, step.value) == step.value)
    return True


def apply(fix: StepFix, loading: bool = True) -> Applied:
    """All of the fix, or as far as can be undone, none of it.

    Without `loading` it loads nothing: that is for a process whose children need the fix.
    """
    if any(step.loads for step in fix.steps):
        for path in fix.files:  # loading a file that has since been truncated kills the process
            binary = binaries.read(path, "windows" if sys.platform == "win32" else "linux")
            if not binary or binary.defect:
                raise FixError(f"{path} {binary.defect if binary else 'is gone'}. Diagnose again.")
    with ExitStack() as reverts:
        for step in fix.steps:
            try:
                if loading or not step.loads:
                    _perform(step, reverts)
            except (OSError, ValueError, ImportError) as error:
                raise FixError(f"The fix failed at {step.value}: {error}") from None
        _drop_leftovers(fix.purge)
        return Applied(fix, reverts.pop_all())


def undo(applied: Applied) -> str:
    """Returns what to tell the user."""
    applied.reverts.close()
    actions = {step.action for step in applied.fix.steps}
    if not applied.fix.can_be_undone:
        return "New processes no longer get the library. In this kernel it stays until you restart."
    if "add-folder" in actions:
        return "Undone. Libraries that have loaded meanwhile stay until you restart the kernel."
    return "Undone."


def _perform(step: Step, reverts: ExitStack) -> None:
    if step.action == "add-folder":
        if sys.platform == "win32":
            reverts.enter_context(os.add_dll_directory(step.value))
    elif step.action == "prepend-path":
        os.stat(step.value)
        os.environ["PATH"] = step.value + os.pathsep + os.environ.get("PATH", "")
        reverts.callback(_drop_from_path, step.value)
    elif step.action == "preload":
        ctypes.CDLL(step.value)
    elif step.action == "share":
        ctypes.CDLL(step.value, ctypes.RTLD_GLOBAL)
    elif step.action == "import":
        import_module(step.value)
    elif step.action == "set":
        previous = os.environ.get(step.name)
        _set(step.name, step.value or None)
        reverts.callback(_set, step.name, previous)
    else:
        name, _, attribute = step.name.rpartition(".")
        if module := sys.modules.get(name):
            reverts.callback(setattr, module, attribute, getattr(module, attribute, None))
            setattr(module, attribute, step.value)


def _set(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def _drop_from_path(folder: str) -> None:
    """Only our entry: others may have changed PATH since."""
    entries = os.environ.get("PATH", "").split(os.pathsep)
    if folder in entries:
        entries.remove(folder)
        os.environ["PATH"] = os.pathsep.join(entries)


def _drop_leftovers(packages: tuple[str, ...]) -> None:
    """A second import would find these cached, and leave them off the new package."""
    names = leftovers(packages)
    if not any(map(is_extension, names)):  # native modules cannot start twice
        for name in names:
            del sys.modules[name]
