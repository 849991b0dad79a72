"""The graphics devices on the PCI bus, which show whether or not a driver is installed."""

from __future__ import annotations

import re
import sys
from contextlib import suppress

from ..disk import Disk, read_text
from ..loaders.process import LinuxProcess, Process

_MAKERS = {0x10DE: "NVIDIA", 0x1002: "AMD", 0x8086: "Intel"}
_MICROSOFT = 0x1414  # in WSL it stands in for any GPU of the host
_DISPLAY = 3  # the PCI class


def makers(process: Process, disk: Disk) -> list[str] | None:
    devices = _on_linux(process.root, disk) if isinstance(process, LinuxProcess) else on_windows()
    vendors = {vendor for vendor, kind in devices if kind == _DISPLAY}
    if not devices or _MICROSOFT in vendors:
        return None
    return [name for vendor, name in _MAKERS.items() if vendor in vendors]


def _on_linux(root: str, disk: Disk) -> list[tuple[int, int]]:
    """The vendor and class of each device."""
    devices = []
    for folder in disk.glob(root, "sys/bus/pci/devices/*"):
        with suppress(ValueError):
            vendor, kind = (int(read_text(f"{folder}/{name}"), 16) for name in ("vendor", "class"))
            devices.append((vendor, kind >> 16))
    return devices


def on_windows() -> list[tuple[int, int]]:
    """The registry also lists devices that were removed, so those present are asked for first."""
    if sys.platform != "win32":
        return []
    import ctypes
    import winreg

    by_bus, present = 0x1, 0x100
    names, devices = ctypes.create_unicode_buffer(1 << 16), []
    with suppress(OSError, AttributeError):
        ctypes.WinDLL("cfgmgr32").CM_Get_Device_ID_ListW("PCI", names, len(names), by_bus | present)
    for name in filter(None, ctypes.wstring_at(names, len(names)).split("\0")):
        path = rf"SYSTEM\CurrentControlSet\Enum\{name}"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
            identities = " ".join(winreg.QueryValueEx(key, "HardwareID")[0])
            if found := re.search(r"VEN_(\w{4}).*&CC_(\w\w)", identities):
                devices.append((int(found[1], 16), int(found[2], 16)))
    return devices
