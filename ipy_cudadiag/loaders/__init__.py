"""The operating system's search rules, this process's state, and the walk over a load."""

from __future__ import annotations

import sys

from ..disk import Disk
from .process import LinuxProcess, Process, WindowsProcess
from .walk import Loader


def current_process() -> Process:
    """This process as a plain value. On other systems it has no loader."""
    if sys.platform == "win32":
        from .windows_state import read
    elif sys.platform == "linux":
        from .linux_state import read
    else:
        from .process import read
    return read()


def loader_for(process: Process, disk: Disk) -> Loader:
    if isinstance(process, WindowsProcess):
        from .windows import WindowsLoader

        return WindowsLoader(process, disk)
    assert isinstance(process, LinuxProcess)
    from .linux import LinuxLoader

    return LinuxLoader(process, disk)
