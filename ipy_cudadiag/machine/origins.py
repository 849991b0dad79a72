"""Who brought a library into the process."""

from __future__ import annotations

from .. import binaries
from ..disk import basename
from . import Machine

# What a kernel imports before any cell runs.
_KERNEL = {"zmq", "pyzmq", "tornado", "ipykernel", "IPython", "debugpy", "psutil"}


def bringer(machine: Machine, path: str) -> str:
    """The package whose import loaded a library; "" if it came with the kernel itself."""
    process, key = machine.process, machine.disk.key
    order = [process.image, *process.loaded]
    files = {loaded: binaries.read(loaded, process.system) for loaded in order}
    packages = {loaded: machine.packages.package_of(loaded) for loaded in order}
    # A kernel needs zmq in order to receive its first cell.
    first_cell = next((index for index, file in enumerate(order) if packages[file] == "zmq"), 0)
    while True:
        position, own = order.index(path), files[path]
        if position <= first_cell or packages[path] in _KERNEL or "lib-dynload" in path:
            return ""
        if packages[path] not in ("", "nvidia"):
            return packages[path]
        aliases = {key(basename(path)), own.soname if own else ""}
        for earlier in order[:position]:  # a loader lists a library after the one that asked
            if (file := files[earlier]) and aliases.intersection(map(key, file.needs)):
                path = earlier
                break
        else:
            return "" if path in process.environ.get("LD_PRELOAD", "") else "Earlier code"
