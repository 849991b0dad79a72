"""How this environment was when each package last imported well."""

from __future__ import annotations

import json
import os
import zlib
from typing import Dict, NamedTuple

from .. import config
from ..disk import read_text

FORMAT = 1
Values = Dict[str, str]


class State(NamedTuple):
    packages: Values
    driver: str
    variables: Values


def path(prefix: str) -> str:
    """One file for each environment."""
    return os.path.join(config.records_folder(), f"{zlib.crc32(os.fsencode(prefix)):08x}.json")


def read(prefix: str) -> dict[str, State] | None:
    """By package. None for a later format, which is left alone; a damaged file counts as empty."""
    try:
        content = json.loads(read_text(path(prefix), 16 << 20))
        if content["format"] > FORMAT:
            return None
        rows = content["imported"].items() if content["environment"] == prefix else ()
        return {
            name: State(_values(s["packages"]), str(s["driver"]), _values(s["variables"]))
            for name, s in rows
        }
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}


def _values(stored: dict[object, object]) -> Values:
    return {str(name): str(value) for name, value in stored.items()}


def as_text(prefix: str, states: dict[str, State]) -> str:
    imported = {name: state._asdict() for name, state in states.items()}
    return json.dumps({"format": FORMAT, "environment": prefix, "imported": imported})
