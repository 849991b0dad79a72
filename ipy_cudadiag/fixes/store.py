"""The file of remembered fixes. It holds data, never code. docs/interface.md has its format."""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import contextmanager, suppress
from typing import Any, Iterator, NamedTuple, Sequence

from .. import config, disk
from ..advice import code
from ..evidence import decoding
from ..knowledge.frameworks import AS_HOST, HOST
from ..machine import Machine
from ..machine.packages import NATIVE
from ..model import FixError, Step, StepFix
from . import staleness

FORMAT = 1
_WAIT_SECONDS = 10
_ACTIONS = ("add-folder", "prepend-path", "preload", "share", "set")
_CACHED_TOOLKIT = "torch-root"  # the one attribute that a stored fix may set


class Remembered(NamedTuple):
    fix: StepFix
    stale: str  # why it must be skipped, or ""


def _environment() -> str:
    return os.path.normcase(sys.prefix)


def _read(path: str) -> dict[str, Any]:
    try:
        with _patiently(lambda: disk.open_regular(path)) as file:
            data = file.read(16 << 20)
    except FileNotFoundError:
        return {"format": FORMAT, "environments": {}}
    except OSError as error:
        raise FixError(f"{path} cannot be read: {error.strerror}.") from None
    damaged = FixError(f"{path} is damaged, and was left as it is. Mend or delete it.")
    try:
        encoding = json.detect_encoding(data)
        content = json.loads(
            decoding.decode(data) if encoding == "utf-8" else data.decode(encoding)
        )
        if content["format"] > FORMAT:
            raise FixError(
                f"{path} is from a newer ipy_cudadiag, and was left as it is. Upgrade to use it."
            )
        entries = content["environments"].get(_environment(), [])
        if content["format"] != FORMAT or not isinstance(entries, list):
            raise damaged
        for entry in entries:
            _fix(entry)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise damaged from None
    return dict(content)


def _step(stored: Any) -> Step:
    action, value, name = stored["action"], stored["value"], stored.get("name", "")
    if not all(isinstance(word, str) for word in (action, value, name)):
        raise ValueError
    if action == _CACHED_TOOLKIT:
        return Step("set-attribute", value, AS_HOST.cached_toolkit)
    if action not in _ACTIONS and (action, value) != ("import", HOST.module):
        raise ValueError
    return Step(action, value, name)


def _stored(step: Step) -> dict[str, str]:
    if step.action == "set-attribute":
        return {"action": _CACHED_TOOLKIT, "value": step.value, "name": ""}
    return step._asdict()


def _fix(entry: Any) -> StepFix:
    if not isinstance(entry["summary"], str):
        raise ValueError
    steps = tuple(map(_step, entry["steps"]))
    files, packages = tuple(entry["files"].keys()), tuple(entry["packages"].keys())
    corrects = tuple((str(name), str(was)) for name, was in entry.get("corrects", {}).items())
    return StepFix(
        entry["summary"],
        code.for_steps(steps),
        steps=steps,
        files=files,
        packages=packages,
        wanted_by=tuple(map(str, entry.get("wanted_by", ()))),
        corrects=corrects,
    )


def _entries() -> list[Any]:
    return list(_read(config.fixes_file())["environments"].get(_environment(), []))


def recall(machine: Machine) -> list[Remembered]:
    pairs = [(_fix(entry), entry) for entry in _entries()]
    return [Remembered(fix, staleness.reason(machine, fix, entry)) for fix, entry in pairs]


def holds(fix: StepFix) -> bool:
    return any(_fix(entry).steps == fix.steps for entry in _entries())


def remember(machine: Machine, fixes: Sequence[StepFix]) -> None:
    """Each takes the place of any earlier fix for the same thing."""
    with _editing() as entries:
        for fix in fixes:
            entries[:] = [entry for entry in entries if not are_rivals(_fix(entry), fix)]
            steps = list(map(_stored, fix.steps))
            entries.append(
                {
                    "summary": fix.summary,
                    "steps": steps,
                    "wanted_by": fix.wanted_by,
                    **staleness.record(machine, fix),
                }
            )


def are_rivals(first: StepFix, second: StepFix) -> bool:
    """Whether they are the same, set the same variable, or choose other copies of one library."""
    variables = [{step.name for step in fix.steps if step.name} for fix in (first, second)]
    copies = {disk.basename(path): path for path in first.files if NATIVE.search(path)}
    other_copy = any(copies.get(disk.basename(path), path) != path for path in second.files)
    return first.steps == second.steps or bool(variables[0] & variables[1]) or other_copy


def forget(only: StepFix | None = None) -> int:
    """Returns how many were dropped."""
    if not os.path.lexists(config.fixes_file()):
        return 0
    with _editing() as entries:
        count = len(entries)
        entries[:] = [entry for entry in entries if only and _fix(entry).steps != only.steps]
        return count - len(entries)


@contextmanager
def _editing() -> Iterator[list[Any]]:
    """This environment's entries, under a lock, written back whole or not at all."""
    path = os.path.realpath(config.fixes_file())
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path + ".lock", "ab") as lock:
            _patiently(lambda: _lock(lock.fileno()), _WAIT_SECONDS)
            content = _read(path)
            environments = content["environments"]
            yield environments.setdefault(_environment(), [])
            if not environments[_environment()]:
                del environments[_environment()]
            with open(path + ".new", "w", encoding="ascii") as new:
                json.dump(content, new, indent=1)
                new.flush()
                os.fsync(new.fileno())
            _patiently(lambda: os.replace(path + ".new", path))
    except OSError as error:
        raise FixError(f"{path} cannot be written: {error.strerror or error}.") from None


def _lock(descriptor: int) -> None:
    """Held until the file is closed, also if the process dies."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _patiently(action: Any, seconds: float = 1.0) -> Any:
    """Another kernel may hold the lock, or on Windows have the file open."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(PermissionError, BlockingIOError):
            return action()
        time.sleep(0.01)
    return action()
