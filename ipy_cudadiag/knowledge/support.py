"""What each CUDA version needs of the driver, the GPU and the host compiler."""

from __future__ import annotations

from typing import Mapping, Tuple, TypeVar

Version = Tuple[int, ...]
_Value = TypeVar("_Value")

# Each table maps the first CUDA version that a row holds for to its value.
# The oldest driver, Linux and Windows. From CUDA 11 the floor of the major version is enough.
_DRIVERS: dict[Version, tuple[str, str]] = {
    (9, 0): ("384.81", "385.54"),
    (9, 1): ("390.46", "391.29"),
    (9, 2): ("396.26", "397.44"),
    (10, 0): ("410.48", "411.31"),
    (10, 1): ("418.39", "418.96"),
    (10, 2): ("440.33", "441.22"),
    (11, 0): ("450.80.02", "452.39"),
    (12, 0): ("525.60.13", "527.41"),
    (13, 0): ("580", "580"),
}
# The oldest compute capability, and the newest generation of GPUs.
_GPUS: dict[Version, tuple[Version, int]] = {
    (9, 0): ((3, 0), 7),
    (11, 0): ((3, 5), 8),
    (11, 8): ((3, 5), 9),
    (12, 0): ((5, 0), 9),
    (12, 8): ((5, 0), 12),
    (13, 0): ((7, 5), 12),
}
# The range of _MSC_VER, and the newest GCC. Used only where host_config.h cannot be read.
_COMPILERS: dict[Version, tuple[int, int, int]] = {
    (9, 0): (1600, 1911, 6),
    (9, 2): (1600, 1913, 7),
    (10, 0): (1700, 1919, 7),
    (10, 1): (1700, 1929, 8),
    (11, 0): (1700, 1929, 9),
    (11, 1): (1700, 1929, 10),
    (11, 4): (1700, 1929, 11),
    (11, 6): (1910, 1939, 11),
    (12, 0): (1910, 1939, 12),
    (12, 4): (1910, 1949, 13),
    (12, 8): (1910, 1949, 14),
    (13, 0): (1920, 1949, 15),
    (13, 2): (1920, 1959, 15),
    (13, 5): (1920, 1959, 16),
}
CUDA_ERRORS = {
    34: "the driver library is only a stub",
    35: "the driver is too old",
    100: "it sees no GPU",
    803: "the driver's library and its kernel module have different versions",
    804: "a forward-compatibility driver library is in use, which this GPU does not support",
}


def _row(table: Mapping[Version, _Value], cuda: Version) -> _Value | None:
    """None for a major version that the table does not know."""
    rows = [first for first in table if first <= (*cuda, 99)[:2]]
    return table[rows[-1]] if rows and cuda[0] <= max(table)[0] else None


def oldest_driver(cuda: Version, windows: bool) -> str:
    row = _row(_DRIVERS, cuda)
    return row[windows] if row else ""


def driver_runs(driver: Version, cuda: Version) -> bool:
    """Whether a driver that reports CUDA version `driver` runs a build for `cuda`."""
    return driver[0] >= cuda[0] if cuda[0] >= 11 else driver >= cuda[:2]


def gpu_range(cuda: Version) -> tuple[Version, int] | None:
    return _row(_GPUS, cuda)


def first_cuda_for(capability: Version) -> Version | None:
    return next((cuda for cuda, (_, newest) in _GPUS.items() if newest >= capability[0]), None)


def last_major_for(capability: Version) -> int | None:
    return max(
        (cuda[0] for cuda, (oldest, _) in _GPUS.items() if oldest <= capability), default=None
    )


def compiler_range(cuda: Version, windows: bool) -> tuple[int, int] | None:
    row = _row(_COMPILERS, cuda)
    return None if row is None else row[:2] if windows else (0, row[2])
