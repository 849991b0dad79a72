"""Runs a package manager: first its dry run, and the install itself once the user has agreed."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from importlib import invalidate_caches
from typing import Callable, Mapping, Sequence

from ..advice import host, managers
from ..advice.managers import Manager
from ..evidence import decoding
from ..machine import Machine
from ..machine.metadata import requirement
from ..model import Change, FixError, InstallFix, Preview
from ..words import shortened

Show = Callable[[str], None]  # hears each line that the manager prints
_TROUBLES = {
    r"externally.managed": "This Python belongs to the system, which does not let pip change it. "
    "Make "
    "a virtual environment (python -m venv), and use that as the kernel.",
    r"No space left|not enough space|Errno 28|WinError 112|Disk quota|os error (28"
    r"|112)": "The disk, "
    "or the folder for temporary files, is full. Free some space, and try again.",
    r"WinError (5|32)\b|being used by another process|os error (5|32)\)": "Windows would not let "
    "a file be replaced, perhaps because a kernel is using it. Close all kernels, and run the "
    "command in a terminal.",
    r"Permission denied|Read-only file system|NotWritable|not writ"
    r"(e)?able": "You may not change this "
    "environment. Make one of your own, with venv or conda, or ask its administrator.",
    r"NewConnectionError|ProxyError|ConnectTimeout|name resolution|Could not resolve|Connection "
    r"refused"
    r"|error sending request|CondaHTTPError|Failed to (fetch|connect)|Download error|attempts to "
    r"connect"
    r"|CERTIFICATE_VERIFY|Network is unreachable": "The package index could not be reached. Check "
    "the network "
    "and any proxy. On a cluster, install from the login node.",
}


def preview(machine: Machine, fix: InstallFix, show: Show) -> Preview:
    manager, install = managers.named(machine, fix.manager), fix.install
    before = manager.installed()
    with tempfile.TemporaryDirectory(prefix="cudadiag-") as scratch:
        try:
            new, size = manager.dry_run(install, lambda c: _run(manager, c, show), scratch)
        except (ValueError, LookupError):
            raise FixError(
                f"The dry run of {manager.name} could not be read. Run the command yourself."
            ) from None
    named = {requirement(text).name for text in (*install.requirements, *install.remove)}
    named.update(re.split("[=<>]", text)[0] for text in install.conda)
    again = {requirement(text).name for text in install.requirements}
    removed = {name: before.get(name, "") if name in again else "" for name in install.remove}
    changes = _changes(before, {**(removed if manager.uses_pypi else {}), **new})
    unnamed = (change.name for change in changes if change.old and change.name not in named)
    return Preview(fix, changes, tuple(unnamed), size)


def install(machine: Machine, fix: InstallFix, show: Show) -> None:
    manager = managers.named(machine, fix.manager)
    try:
        for command in manager.commands(fix.install):
            _run(manager, command, show)
    finally:
        invalidate_caches()


def changes_since(
    machine: Machine, fix: InstallFix, before: Mapping[str, str]
) -> tuple[Change, ...]:
    """`machine` is a new look at it."""
    now = managers.named(machine, fix.manager).installed()
    return _changes(
        before, {n: now.get(n, "") for n in {**before, **now} if before.get(n) != now.get(n)}
    )


def way_back(machine: Machine, fix: InstallFix, changes: Sequence[Change]) -> str:
    """The commands that restore the versions that were replaced or removed."""
    manager = managers.named(machine, fix.manager)
    by_tag: dict[str, list[Change]] = {}
    for change in (change for change in changes if change.old):
        by_tag.setdefault(
            change.old.partition("+")[2] if host.is_on_its_index(change.name) else "", []
        ).append(change)
    # What took the place of a package that was removed has the same files.
    rivals = [
        c.name
        for c in changes
        if not c.old
        and any(not other.new for other in changes)
        and c.name in map(_name, fix.install.requirements)
    ]
    lines = []
    for tag, group in by_tag.items():
        install = manager.restoring(group)._replace(
            source=host.index(machine, tag) if tag else "", remove=tuple(rivals)
        )
        lines += manager.lines(install)
        rivals = []
    return "\n".join(lines)


def _name(text: str) -> str:
    return requirement(text).name


def _changes(before: Mapping[str, str], new: Mapping[str, str]) -> tuple[Change, ...]:
    found = (Change(name, before.get(name, ""), version) for name, version in sorted(new.items()))
    return tuple(change for change in found if change.old or change.new)


def _run(manager: Manager, command: Sequence[str], show: Show) -> str:
    """An interrupt stops the manager, which then undoes what it can."""
    env = {
        **os.environ,
        "PYTHONIOENCODING": "utf-8",
        "PYTHONUNBUFFERED": "1",
        "NO_COLOR": "1",
        **manager.variables,
    }
    try:
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=env,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise FixError(f"{command[0]} could not be started: {error.strerror}.") from None
    lines: list[str] = []
    reader = threading.Thread(target=_read, args=(child, lines, show), daemon=True)
    reader.start()
    try:
        while child.poll() is None:  # on Windows, a long wait cannot be interrupted
            time.sleep(0.05)
    finally:
        _stop(child)
        reader.join(5)
    output = "\n".join(lines) + "\n"
    if child.returncode:
        raise FixError(_trouble(manager, output))
    return output


def _read(child: subprocess.Popen[bytes], lines: list[str], show: Show) -> None:
    assert child.stdout
    with child.stdout:
        for line in child.stdout:
            lines.append(decoding.clean(decoding.decode(line)).rstrip("\n"))
            show(lines[-1])


def _stop(child: subprocess.Popen[bytes]) -> None:
    if child.poll() is not None:
        return
    with suppress(OSError, subprocess.TimeoutExpired):
        if sys.platform == "win32":
            subprocess.call(
                ["taskkill", "/T", "/F", "/PID", str(child.pid)], stdout=subprocess.DEVNULL
            )
        else:
            os.killpg(child.pid, signal.SIGINT)
        child.wait(10)
    child.kill()
    child.wait()


def _trouble(manager: Manager, output: str) -> str:
    name = manager.name.split()[0]
    for signs, words in _TROUBLES.items():
        if re.search(signs, output, re.IGNORECASE):
            return words
    told = re.search(r"(?ims)^\W*(?:error|critical|because|×).*", output)
    return f"{name} failed: {shortened(told[0] if told else output[-400:], 500)}"
