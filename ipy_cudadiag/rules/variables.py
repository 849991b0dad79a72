"""CUDA's environment variables, and the reasons for "it works in my terminal"."""

from __future__ import annotations

import os
import re
from typing import Iterator, Sequence

from ..advice import code
from ..disk import numbers
from ..knowledge import nvidia
from ..loaders.process import WindowsProcess
from ..machine import Machine
from ..machine.installs import TOOLKIT_VARIABLES, Toolkit, root_of
from ..model import Finding, Fix, Severity, Step
from ..words import listed

_CUDNN_VARIABLES = re.compile(r"CUDNN_(PATH|HOME|ROOT|ROOT_DIR|INCLUDE_DIR|LIB_DIR|LIBRARY)")
_TWINS = (("CUDA_HOME", "CUDA_PATH"), ("CUDNN_HOME", "CUDNN_PATH"))
_ALSO_RELEVANT = (
    "CUDA_VISIBLE_DEVICES LD_LIBRARY_PATH LD_PRELOAD CONDA_PREFIX NVTOOLSEXT_PATH USE_STATIC_CUDNN "
    "BNB_CUDA_VERSION CC CXX"
)


def relevant(machine: Machine) -> list[tuple[str, str]]:
    """The variables that belong in a report. Of PATH, only the entries about CUDA."""
    environ = machine.process.environ
    names = [
        name
        for name in sorted(environ)
        if TOOLKIT_VARIABLES.fullmatch(name)
        or _CUDNN_VARIABLES.fullmatch(name)
        or name in _ALSO_RELEVANT.split()
    ]
    entries = [
        e
        for e in machine.process.folders("PATH")
        if re.search("cuda|cudnn|nvidia|tensorrt", e, re.I)
    ]
    path = (
        [("PATH (CUDA entries)", machine.process.separator.join(entries[:12]))] if entries else []
    )
    return [(name, environ[name][:1000]) for name in names] + path


def setting(summary: str, steps: Sequence[Step], files: Sequence[str] = ()) -> Fix:
    return Fix(
        summary,
        code.for_steps(steps),
        True,
        tuple(steps),
        _files=tuple(files),
        _packages=("torch",),
    )


def best_toolkits(machine: Machine) -> list[Toolkit]:
    """Those with a compiler first, then by how well they match torch, then newest first."""
    torch = machine.build("torch")
    wanted = numbers(torch.cuda) if torch else ()

    def rank(toolkit: Toolkit) -> tuple[object, ...]:
        version = numbers(toolkit.version)
        matching = [part == have for part, have in zip(wanted, version)]
        return bool(toolkit.nvcc), matching[:1] == [True], matching == [True, True], version

    return sorted(machine.installs.toolkits, key=rank, reverse=True)


def whereabouts(toolkits: Sequence[Toolkit]) -> tuple[str, ...]:
    return tuple(
        f"CUDA {t.version or '(unknown version)'} is installed in {t.root}." for t in toolkits[:3]
    )


def use_toolkit(machine: Machine, toolkit: Toolkit, also: str = "") -> Fix:
    """Point everything that chooses a toolkit at this one."""
    process = machine.process
    names = [name for name in ("CUDA_HOME", "CUDA_PATH") if name in process.environ]
    names = list(dict.fromkeys([*filter(None, [also]), *names])) or ["CUDA_HOME"]
    steps = [Step("set", toolkit.root, name) for name in names]
    if process.torch_root is not None:
        steps.append(Step("torch-root", toolkit.root))
    title = f"CUDA {toolkit.version}" if toolkit.version else "the toolkit"
    return setting(f"Use {title} in {toolkit.root}", steps, [toolkit.nvcc or toolkit.root])


def _fault(machine: Machine, name: str) -> str:
    """What is wrong with a variable, as the end of a sentence."""
    process = machine.process
    value = process.environ[name]
    if machine.disk.is_folder(process.absolute(value)) or (
        name == "CUDNN_LIBRARY" and os.path.isfile(value)
    ):
        is_root = not re.search("DIR$|LIBRARY|BIN_PATH", name) or "ROOT" in name
        # cuDNN's own installer has several CUDA versions under bin, so there it may be meant.
        if is_root and name.startswith("CUDA") and root_of(value) != os.path.normpath(value):
            return f"points at the bin folder, {value}, and should name the folder above it"
        return ""
    if value.strip()[:1] in ("'", '"'):
        return f"has quotation marks in its value, {value}, which become part of the path"
    if ";" in value or process.separator in value:
        return f"holds a list, {value}, and should name one folder"
    return f"names {value}, which does not {'answer' if value in machine.disk.skipped else 'exist'}"


def _meant(machine: Machine, name: str) -> list[str]:
    """The folders that a careless value was meant to name."""
    process = machine.process
    parts = process.split(process.environ[name].replace(";", process.separator).strip("' "))
    return [
        root_of(part) if name.startswith("CUDA") else part
        for part in parts
        if machine.disk.is_folder(part)
    ]


def check(machine: Machine, name: str, severity: Severity) -> Finding | None:
    fault = _fault(machine, name) if machine.process.environ.get(name) else ""
    if not fault:
        return None
    meant = _meant(machine, name)
    evidence: tuple[str, ...] = ()
    fixes = [
        setting(f"Set {name} to {folder}", [Step("set", folder, name)], [folder])
        for folder in meant
    ]
    if name in ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"):
        toolkits = best_toolkits(machine)
        named = [t for t in toolkits if any(machine.disk.same(t.root, folder) for folder in meant)]
        if named or not meant:
            fixes = [use_toolkit(machine, toolkit, name) for toolkit in named or toolkits]
            evidence = whereabouts(named or toolkits)
    fixes = fixes[:3] or [setting(f"Unset {name}", [Step("set", "", name)])]
    return Finding("bad-variable", severity, f"{name} {fault}.", (), evidence, tuple(fixes))


def findings(machine: Machine, reported: str = "") -> Iterator[Finding]:
    """Warnings about all the variables, except the one that is `reported` as a cause."""
    environ, bad = machine.process.environ, set()
    for name in sorted(environ):
        ours = TOOLKIT_VARIABLES.fullmatch(name) or _CUDNN_VARIABLES.fullmatch(name)
        if ours and (finding := check(machine, name, "warning")):
            bad.add(name)
            if name != reported:
                yield finding
    for twins in _TWINS:
        values = [environ.get(name, "") for name in twins]
        if all(values) and not bad.intersection(twins) and not machine.disk.same(*values):
            summary = f"{twins[0]} and {twins[1]} name different folders, so tools will disagree."
            evidence = tuple(f"{name} is {value}." for name, value in zip(twins, values))
            fixes = [
                setting(f"Use {v} for both", [Step("set", v, n) for n in twins], [v])
                for v in values
            ]
            toolkits = [
                t
                for t in best_toolkits(machine)
                if any(machine.disk.same(t.root, v) for v in values)
            ]
            if twins[0] == "CUDA_HOME" and toolkits:
                fixes = [use_toolkit(machine, toolkit) for toolkit in toolkits]
            yield Finding("bad-variable", "warning", summary, (), evidence, tuple(fixes))


def terminal_differences(machine: Machine) -> Iterator[Finding]:
    process, disk = machine.process, machine.disk
    path = {disk.key(os.path.normpath(folder)) for folder in process.folders("PATH")}

    def off_path(folders: Sequence[str]) -> list[str]:
        return [
            f for f in folders if disk.key(os.path.normpath(f)) not in path and disk.is_folder(f)
        ]

    def add(summary: str, folders: Sequence[str]) -> tuple[Fix, ...]:
        steps = [Step("prepend-path", folder) for folder in reversed(folders)]
        return (setting(summary, steps, folders),) if steps else ()

    active = process.environ.get("CONDA_PREFIX", "")
    if disk.find(process.prefix, "conda-meta") and not (
        active and disk.same(active, process.prefix)
    ):
        folders = machine.installs.glob(
            process.prefix, "Library/bin Scripts" if machine.windows else "bin"
        )
        summary = (
            "This kernel's conda environment was not activated, so it lacks "
            "settings that your terminal has."
        )
        evidence = (
            f"The kernel runs in {process.prefix}; the active environment is {active or 'none'}.",
        )
        cure = Fix("Activate the environment in a terminal, and start Jupyter from there.")
        yield Finding(
            "bad-variable",
            "warning",
            summary,
            (),
            evidence,
            (*add("Put its folders on PATH", off_path(folders)), cure),
        )

    pip = machine.installs.program("pip")
    if pip and not any(
        disk.same(os.path.dirname(os.path.dirname(pip)), p)
        for p in (process.prefix, process.user_base)
        if p
    ):
        in_user_base = process.user_base and disk.inside(pip, process.user_base)
        if not in_user_base and "shims" not in pip:  # pyenv's shims decide later
            summary = (
                "The pip on PATH belongs to another Python, so !pip install does not "
                "install into this kernel."
            )
            evidence = (f"It is {pip}; this kernel runs {process.python}.",)
            yield Finding(
                "bad-variable",
                "warning",
                summary,
                (),
                evidence,
                (Fix("In a notebook, write %pip install instead."),),
            )

    if isinstance(process, WindowsProcess) and (new := off_path(process.split(process.saved_path))):
        summary = "PATH was changed in Windows after this program started."
        evidence = (f"This kernel does not have {listed(new)}.",)
        restart = Fix(
            "Close and reopen the IDE or terminal that started Jupyter. Restarting only "
            "the kernel keeps the old PATH."
        )
        cuda = [
            f
            for f in new
            if any(map(nvidia.identify, disk.listing(f))) or machine.installs.program("nvcc", f)
        ]
        yield Finding(
            "bad-variable",
            "warning",
            summary,
            (),
            evidence,
            (restart, *add("Or add the CUDA folders now", cuda)),
        )
