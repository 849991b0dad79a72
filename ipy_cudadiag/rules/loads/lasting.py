"""Linux: the same cure as the live fix, given to the process when it starts."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from ...advice import code
from ...loaders.process import LinuxProcess
from ...loaders.walk import Node
from ...model import STANDARD, Fix
from ...solver.chain import Chain
from ...solver.plan import does_harm, preloads
from ...solver.repair import Repair


def fixes(repair: Repair, nodes: Sequence[Node]) -> list[Fix]:
    """The `export` line, then the kernelspec entry."""
    process = repair.process
    if not isinstance(process, LinuxProcess) or not nodes:
        return []
    import json

    folders = list(dict.fromkeys(node.match.folder for node in nodes))
    gone = {node.actual.path for node in nodes}
    restarted = replace(
        process,
        startup_path=":".join(filter(None, [*folders, process.startup_path])),
        loaded=tuple(path for path in process.loaded if path not in gone),
    )
    requests = [request._replace(culprit="") for request in repair.requests]
    found = {node.match.path for node in Chain(repair.machine, restarted, requests).nodes}
    by_folder = all(node.match.path in found and not node.actual.loaded for node in nodes)
    if by_folder and not any(does_harm(repair, folder, STANDARD) for folder in folders):
        variable, values, separators = "LD_LIBRARY_PATH", folders, ":;$"
    else:
        variable, values, separators = (
            "LD_PRELOAD",
            [s.value for s in preloads(repair, nodes)],
            ": $",
        )
    if not values or any(set(value) & set(separators) for value in values):
        return []  # the variable cannot express that path
    value = ":".join(values)
    now = process.startup_path if variable == "LD_LIBRARY_PATH" else process.environ.get(variable)
    entry = json.dumps({variable: ":".join(filter(None, [value, now]))}, ensure_ascii=False)
    return [
        Fix(
            "To make it last, run this in the terminal before you start Python or Jupyter",
            f'export {variable}={code.shell_word(value, process)}"${{{variable}:+:${variable}}}"',
        ),
        Fix(
            "Or add this to the kernel's kernel.json (jupyter kernelspec list shows where it is)",
            f'"env": {entry}',
        ),
    ]
