"""Reads the loader's state from the running Windows process."""

from __future__ import annotations

import ctypes
import os
import struct
import sys
from contextlib import suppress
from ctypes import byref, c_size_t, c_ulong, c_void_p
from typing import Any

from ..inside.python import python_state
from ..inside.windows import added_folders, image, loaded, search_path
from .process import WindowsProcess
from .request import ALTERED, OWN_FOLDER, RESTRICTED, STANDARD

assert sys.platform == "win32"
import winreg  # noqa: E402

# Our own handles: the types set on ctypes.windll's functions are shared with every package.
_kernel32 = ctypes.WinDLL("kernel32")
_ntdll = ctypes.WinDLL("ntdll")
_THIS_PROCESS = c_void_p(-1)
_LONGEST_PATH = 32768
_NOT_PACKAGED = 15700
_SESSION = r"SYSTEM\CurrentControlSet\Control\Session Manager"
_TOOLKITS = r"SOFTWARE\NVIDIA Corporation\GPU Computing Toolkit\CUDA"


def read() -> WindowsProcess:
    buffer = ctypes.create_unicode_buffer(_LONGEST_PATH)

    def text(function: Any, *arguments: object) -> str:
        return str(buffer.value) if function(*arguments) else ""

    windows = text(_kernel32.GetWindowsDirectoryW, buffer, _LONGEST_PATH)
    dll_directory = text(_kernel32.GetDllDirectoryW, _LONGEST_PATH, buffer)
    standard = [folder.lower() for folder in search_path(STANDARD) or [windows]]
    packaged, added = _is_packaged(), added_folders()
    user = _values("Environment", winreg.HKEY_CURRENT_USER)
    paths = [_values(_SESSION + r"\Environment").get("path"), user.get("path")]
    version = sys.getwindowsversion()
    wine = " (Wine)" if hasattr(_ntdll, "wine_get_version") else ""
    return WindowsProcess(
        machine=_machine(),
        image=image(),
        loaded=tuple(loaded()),
        os_name=f"Windows {version.major}.{version.minor}.{version.build}{wine}",
        system_folder=text(_kernel32.GetSystemDirectoryW, buffer, _LONGEST_PATH),
        windows_folder=windows,
        added=added[:-1] if added[-1:] == (dll_directory,) else added,
        dll_directory=dll_directory,
        restricted_by_default=not packaged and windows.lower() not in standard,
        safe_search=_values(_SESSION).get("safedllsearchmode") != 0,
        packaged=packaged,
        python_flags=ALTERED if _is_old_conda() else RESTRICTED | OWN_FOLDER,
        known_dlls=frozenset(str(v).lower() for v in _values(_SESSION + r"\KnownDLLs").values()),
        api_sets=_api_sets(),
        saved_path=";".join(path for path in paths if isinstance(path, str)),
        registered_toolkits=_registered_toolkits(),
        **python_state(),
    )


def _machine() -> str:
    if "ARM64" in sys.version:
        return "ARM64"
    return "x86-64" if sys.maxsize > 1 << 32 else "32-bit x86"


def _is_packaged() -> bool:
    query = getattr(_kernel32, "GetCurrentPackageFullName", None)
    return query is not None and query(byref(c_ulong()), None) != _NOT_PACKAGED


def _is_old_conda() -> bool:
    """conda patched these Pythons to keep the search of Python 3.7."""
    old = sys.version_info < (3, 8, 13) or (3, 9) <= sys.version_info < (3, 9, 9)
    return old and os.path.isdir(os.path.join(sys.base_prefix, "conda-meta"))


def _memory(address: int, size: int) -> bytes:
    """Through the kernel, so that a wrong address is an error and not a crash."""
    buffer = ctypes.create_string_buffer(size)
    read = _kernel32.ReadProcessMemory
    return (
        buffer.raw if read(_THIS_PROCESS, c_void_p(address), buffer, c_size_t(size), None) else b""
    )


def _api_sets() -> frozenset[str]:
    """The names in the process's API set map, if that has the layout of 64-bit Windows 10."""
    with suppress(AttributeError, struct.error):
        _ntdll.RtlGetCurrentPeb.restype = c_void_p
        (address,) = struct.unpack("<Q", _memory(_ntdll.RtlGetCurrentPeb() + 0x68, 8))
        version, size, _, count, first = struct.unpack("<5I", _memory(address, 20))
        if version == 6 and size < 1 << 22:
            table = _memory(address, size)
            return frozenset(
                table[name : name + length].decode("utf-16-le", "replace").lower()
                for name, length in struct.iter_unpack("<4xI4xI8x", table[first:][: 24 * count])
            )
    return frozenset()


def _values(path: str, hive: int = winreg.HKEY_LOCAL_MACHINE) -> dict[str, object]:
    with suppress(OSError), winreg.OpenKey(hive, path) as key:
        values = [winreg.EnumValue(key, index) for index in range(winreg.QueryInfoKey(key)[1])]
        return {name.lower(): value for name, value, _ in values}
    return {}


def _registered_toolkits() -> tuple[str, ...]:
    with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, _TOOLKITS) as key:
        names = [winreg.EnumKey(key, index) for index in range(winreg.QueryInfoKey(key)[0])]
        folders = [_values(f"{_TOOLKITS}\\{name}").get("installdir") for name in names]
        return tuple(folder for folder in folders if isinstance(folder, str))
    return ()
