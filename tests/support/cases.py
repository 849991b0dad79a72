"""The cases in tests/cases: an input, a machine described as data, and the whole report.

docs/contributing.md describes the files. Nothing of the real machine shows in a report, except
that its libraries are really compiled and its driver stand-in is really asked.
"""

import os
import re
import sys
import types
from pathlib import Path
from typing import NamedTuple

import ipy_cudadiag as cd
from ipy_cudadiag import loaders
from ipy_cudadiag.evidence.text import read

from . import native
from .native import WINDOWS

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FOLDER = Path(__file__).resolve().parents[1] / "cases"
SEPARATOR = "\n=====\n"
SHOWN_ROOT = "C:\\pc" if WINDOWS else "/pc"
_QUESTIONS = {
    "explain": lambda text: cd.explain(text),
    "error": lambda text: cd.diagnose(RuntimeError(text)),
    "check": lambda text: cd.diagnose(text),
    "env": lambda _: cd.env(),
    "build": lambda _: cd.build(),
}


class Case(NamedTuple):
    name: str
    inputs: list
    machine: dict
    sources: list

    @property
    def expected_file(self):
        return FOLDER / self.name / "expected.txt"

    @property
    def system(self):
        return self.machine.get("system", "linux")


def _text(path):
    return path.read_text(encoding="utf-8") if path.exists() else ""


def read_all():
    return [
        Case(
            folder.name,
            _text(folder / "input.txt").rstrip("\n").split(SEPARATOR),
            tomllib.loads(_text(folder / "machine.toml")),
            _text(folder / "source.txt").split(),
        )
        for folder in sorted(FOLDER.iterdir())
    ]


def reports(case, world):
    """The text that expected.txt should hold."""
    description = dict(case.machine)
    description.pop("system", None)
    ask = _QUESTIONS[description.pop("ask", "explain")]
    blank_machine(world)
    for section, build in _SECTIONS.items():
        if section in description:
            build(world, _placed(world, description.pop(section)))
    assert not description, f"machine.toml has unknown keys: {list(description)}"
    texts = []
    for text in case.inputs:
        if not case.machine:  # or a text from Windows would be another machine's only on Linux
            world.state["in_ipython"] = not read(text, pasted=True).system
        texts.append(ask(_placed(world, text)).to_text())
    return SEPARATOR.join(_anonymous(world, text) for text in texts) + "\n"


def _placed(world, value):
    """With the folder that stands for the machine in place of its name in the case."""
    if isinstance(value, dict):
        return {key: _placed(world, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_placed(world, item) for item in value]
    return value.replace(SHOWN_ROOT, str(world.root)) if isinstance(value, str) else value


def _anonymous(world, text):
    text = text.replace(sys.executable, "python").replace(str(world.root), SHOWN_ROOT)
    before, header, table = text.partition("\nWhat  ")
    return before + re.sub(" {2,}", "  ", header + table)  # its widths follow the real paths


def blank_machine(world):
    root = world.root
    tools = root / "tools"
    world.state.update(
        image=str(root / "env" / "python"),
        cwd=str(root / "work"),
        prefix=str(root / "env"),
        base_prefix=str(root / "env"),
        user_base="",
        sys_path=(str(world.site),),
        modules=frozenset(),
        version=(3, 11, 0),
        in_ipython=True,
        environ={"PATH": str(tools)},
    )
    if WINDOWS:
        world.state["environ"].update({"PROGRAMFILES": str(root), "PROGRAMFILES(X86)": str(root)})
        world.state.update(
            os_name="Windows 10",
            loaded=(),
            added=(),
            system_folder=str(root / "Windows" / "System32"),
            windows_folder=str(root / "Windows"),
            known_dlls=frozenset({"kernel32.dll", "msvcrt.dll"}),
        )
    else:
        loaded = loaders.current_process().loaded
        world.state.update(
            os_name="Linux",
            loaded=tuple(path for path in loaded if re.search(r"/(libc\.so|ld-linux)", path)),
            cache={},
            default_folders=(str(root / "usr" / "lib"),),
            subfolders=(),
            ctypes_module="",
            glibc=(2, 36),
        )


def _variables(world, values):
    world.state["environ"].update(values)
    if not WINDOWS:
        world.state["startup_path"] = values.get("LD_LIBRARY_PATH", "")


def _driver(world, values):
    major, minor = map(int, values.get("cuda", "12.4").split("."))
    gpus = values.get("gpus", {"GeForce RTX 3060": "8.6"})
    native.driver(
        world.root / ("Windows/System32" if WINDOWS else "usr/lib"),
        cuda=major * 1000 + minor * 10,
        status=values.get("status", 0),
        gpus=[(name, *capability.split(".")) for name, capability in gpus.items()],
    )


def _each(make):
    def build(world, values):
        for name, value in values.items():
            make(world, name, value)

    return build


def _module(world, path, options):
    folder, _, name = path.rpartition("/")
    native.extension(world.root / folder, name, **options)


def _distribution(world, name, options):
    version, folders = options.pop("version"), options.pop("folders", ())
    world.record(name, version, *folders, **options)


def _process(world, values):
    if values.pop("cached_toolkit", None) is not None:  # as "": it found none
        builder = types.SimpleNamespace(CUDA_HOME=None)
        world.monkeypatch.setitem(sys.modules, "torch.utils.cpp_extension", builder)
    for field, value in values.items():
        if field == "loaded":
            value = [*world.state["loaded"], *value]
        kind = frozenset if field == "modules" else tuple
        world.state[field] = kind(value) if isinstance(value, list) else value


_SECTIONS = {
    "variables": _variables,
    "driver": _driver,
    "graphics": lambda world, makers: world.with_graphics(*makers),
    "toolkits": lambda world, versions: [world.toolkit(version) for version in versions],
    "files": _each(lambda world, path, text: native.write(world.root / path, text)),
    "programs": _each(lambda world, path, text: native.printing(world.root / path, text)),
    "libraries": _each(lambda world, path, options: native.library(world.root / path, **options)),
    "modules": _each(_module),
    "distributions": _each(_distribution),
    "deleted": lambda world, paths: [os.remove(world.root / path) for path in paths],
    "process": _process,
}
