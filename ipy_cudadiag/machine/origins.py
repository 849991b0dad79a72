"""Who brought a library into the process."""

from __future__ import annotations

from .. import binaries
from ..disk import basename
from . import Machine

# What a kernel imports before any cell runs.
_KERNEL = {"zmq", "pyzmq", "tornado", "ipykernel", "IPython", "debugpy", "psutil"}


def bringer(machine: Machine, path: str) -> str | None:
    """The package whose import loaded a library: "" for the kernel itself, None if not known."""
    process = machine.process
    order = [process.image, *process.loaded]
    packages = {loaded: machine.packages.package_of(loaded) for loaded in order}
    # A kernel needs zmq in order to receive its first cell.
    first_cell = next((index for index, file in enumerate(order) if packages[file] == "zmq"), 0)
    while True:
        position = order.index(path)
        if position <= first_cell or packages[path] in _KERNEL or "lib-dynload" in path:
            return ""
        if packages[path] not in ("", "nvidia"):
            return packages[path]
        # A loader lists a library after the one that asked for it.
        asker = next((other for other in order[:position] if _asks(machine, other, path)), None)
        if asker is None:
            return "" if path in process.environ.get("LD_PRELOAD", "") else None
        path = asker


def _asks(machine: Machine, asker: str, path: str) -> bool:
    file, own = (binaries.read(each, machine.process.system) for each in (asker, path))
    aliases = {machine.disk.key(basename(path)), own.soname if own else ""}
    return file is not None and not aliases.isdisjoint(map(machine.disk.key, file.needs))
