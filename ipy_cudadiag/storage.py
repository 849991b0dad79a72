"""Writing a file whole or not at all, and locking other processes out meanwhile."""

from __future__ import annotations

import os
import sys
import time
from contextlib import contextmanager, suppress
from typing import BinaryIO, Callable, Iterator, TypeVar

_Result = TypeVar("_Result")


def write(path: str, content: bytes, mode: int = 0o666) -> None:
    """Replaces the file in one step. It keeps its permissions; a new file gets `mode`."""
    draft = f"{path}.{os.urandom(4).hex()}.new"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if sys.platform != "win32" and os.path.exists(path):
                os.fchmod(file.fileno(), os.stat(path).st_mode & 0o777)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        retried(lambda: os.replace(draft, path), 1.0)
    finally:
        with suppress(OSError):
            os.remove(draft)


@contextmanager
def locked(path: str, seconds: float) -> Iterator[BinaryIO]:
    """Raises BlockingIOError if another process still holds the lock after `seconds`.

    A child process that is given the file keeps the lock if this process is killed.
    """
    with retried(lambda: _lock(path), seconds) as file:
        try:
            yield file
        finally:
            if sys.platform != "win32":  # or a daemon that the child has started would keep it
                import fcntl

                fcntl.flock(file, fcntl.LOCK_UN)


if sys.platform == "win32":

    def _lock(path: str) -> BinaryIO:
        """A file that is opened without sharing cannot be opened again."""
        import ctypes
        import msvcrt

        create = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
        create.restype = ctypes.c_ssize_t
        read_and_write, unshared, open_always, sharing_violation = 0xC0000000, 0, 4, 32
        handle = create(path, ctypes.c_uint32(read_and_write), unshared, None, open_always, 0, None)
        if handle == -1:
            error = ctypes.get_last_error()
            if error == sharing_violation:
                raise BlockingIOError("another process has locked it")
            raise ctypes.WinError(error)
        return open(msvcrt.open_osfhandle(handle, os.O_NOINHERIT), "r+b")

else:

    def _lock(path: str) -> BinaryIO:
        import fcntl

        file = open(path, "a+b")  # noqa: SIM115
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                raise BlockingIOError("its last holder has deleted it")
        except OSError:
            file.close()
            raise
        return file


def retried(action: Callable[[], _Result], seconds: float) -> _Result:
    """Another process may hold the lock, or on Windows have the file open."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(PermissionError, BlockingIOError):
            return action()
        time.sleep(0.01)
    return action()
