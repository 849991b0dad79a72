"""Whether the cuDNN header and library that a build would use belong together."""

from __future__ import annotations

import os
from typing import Iterator

from ..disk import numbers
from ..machine import Machine, cudnn
from ..machine.cudnn import Part
from ..model import Finding, Fix, Step
from . import variables


def _versions_differ(header: Part, library: Part) -> bool:
    return any(a != b for a, b in zip(numbers(header.version), numbers(library.version)[:3]))


def findings(
    machine: Machine, root: str, header: Part | None, library: Part | None
) -> Iterator[Finding]:
    parts = {"header": header, "library": library}
    evidence = tuple(
        f"The {kind} is {p.path}, found through {p.found_by}." for kind, p in parts.items() if p
    )
    environ = machine.process.environ
    folder = environ.get("CUDNN_LIB_DIR")
    named = library if library and library.found_by == "CUDNN_LIBRARY" else None
    grave = True
    if header and library and _versions_differ(header, library):
        summary = (
            f"A build would use the header of cuDNN {header.version} with the library "
            f"of cuDNN {library.version}."
        )
    elif named and folder and not machine.disk.same(os.path.dirname(named.path), folder):
        summary = "CUDNN_LIBRARY is not in the folder that CUDNN_LIB_DIR names."
    elif header and library and not machine.disk.same(header.install, library.install):
        known_to_agree = header.version and len(numbers(library.version)) >= 3
        grave, summary = (
            not known_to_agree,
            "cuDNN's header and library come from different installs.",
        )
    elif bool(header) != bool(library):
        half = "header but no library" if header else "library but no header"
        grave, summary = False, f"A build would find cuDNN's {half}."
    else:
        return
    # Each may have its own partner in its install, where nothing points.
    homes = [part.install for part in parts.values() if part]
    libraries = list(cudnn.libraries(machine, root, *homes))
    fixes = [
        _use_cudnn(machine, good_header, good_library)
        for good_header in cudnn.headers(machine, root, *homes)
        for good_library in libraries
        if machine.disk.same(good_header.install, good_library.install)
        and not _versions_differ(good_header, good_library)
    ]
    fixes = list(dict.fromkeys(fixes))[:3] or [
        Fix("Install one cuDNN whole, and remove what is left of others.")
    ]
    yield Finding(
        "cudnn-mismatch", "error" if grave else "warning", summary, (), evidence, tuple(fixes)
    )


def _use_cudnn(machine: Machine, header: Part, library: Part) -> Fix:
    values = {
        "CUDNN_INCLUDE_DIR": os.path.dirname(header.path),
        "CUDNN_LIB_DIR": os.path.dirname(library.path),
    }
    if machine.process.environ.get("CUDNN_LIBRARY"):
        values["CUDNN_LIBRARY"] = library.path
    steps = [Step("set", value, name) for name, value in values.items()]
    return variables.setting(
        f"Use cuDNN {header.version} in {header.install} for both",
        steps,
        [header.path, library.path],
    )
