"""Whether the host compiler is there, and one that the toolkit accepts."""

from __future__ import annotations

import os
from typing import Iterator

from ..cuda import toolchain
from ..cuda.installs import Toolkit
from ..cuda.machine import Machine
from ..cuda.toolchain import Compiler
from ..model import Finding, Fix, Step
from . import advice, variables

_BUILD_TOOLS = "https://visualstudio.microsoft.com/visual-cpp-build-tools/"


def suits(machine: Machine, compiler: Compiler | None, toolkit: Toolkit | None) -> bool:
    span = toolchain.supported_compilers(machine, toolkit) if toolkit else None
    return compiler is not None and (
        not span or not compiler.number or span[0] <= compiler.number <= span[1]
    )


def _use_compiler(machine: Machine, compiler: Compiler) -> Fix:
    if machine.windows:
        steps = [Step("prepend-path", os.path.dirname(compiler.path))]
        return variables.setting(f"Put cl.exe {compiler.version} on PATH", steps, [compiler.path])
    folder, name = os.path.split(compiler.path)
    steps = [Step("set", compiler.path, variable) for variable in ("CC", "NVCC_CCBIN")]
    if cxx := machine.installs.program(name.replace("gcc", "g++"), folder):
        steps += [Step("set", cxx, variable) for variable in ("CXX", "CUDAHOSTCXX")]
    return variables.setting(f"Build with gcc {compiler.version}", steps, [compiler.path])


def findings(
    machine: Machine, chosen: Compiler | None, others: list[Compiler], toolkit: Toolkit | None
) -> Iterator[Finding]:
    if suits(machine, chosen, toolkit):
        return
    name = "cl.exe" if machine.windows else "gcc"
    span = toolchain.supported_compilers(machine, toolkit) if toolkit else None
    switch = tuple(_use_compiler(machine, c) for c in others if suits(machine, c, toolkit))[:3]
    if machine.windows:
        newest = f", with the toolset MSVC 14.{span[1] - 1900:02} or older" if span else ""
        install = [
            Fix(
                'Install the Visual Studio Build Tools, "Desktop development with '
                f'C++"{newest}: {_BUILD_TOOLS}'
            )
        ]
    else:
        conda = [f"gxx={span[1]}" if span else "gxx"]
        install = advice.install(machine, "Install gcc", [], conda)
        install.append(
            Fix(
                f"Install gcc and g++{f' {span[1]} or older' if span else ''} with the "
                "system's package manager."
            )
        )
    refused = chosen or (others[0] if others and not switch else None)
    if refused and span and toolkit:
        accepts = (
            f"19.{span[0] - 1900:02} to 19.{span[1] - 1900:02}"
            if span[0] >= 1900
            else f"up to {span[1] / 100:.2f}"
        )
        accepts = accepts if machine.windows else f"up to version {span[1]}"
        age = "old" if refused.number < span[0] else "new"
        summary = f"{name} {refused.version} is too {age} for CUDA {toolkit.version}."
        evidence = (
            f"That toolkit accepts {name} {accepts}.",
            f"The compiler is {refused.path}, found through {refused.found_by}.",
        )
        yield Finding(
            "compiler-unsupported", "error", summary, (), evidence, switch or tuple(install)
        )
    elif switch:
        summary = f"A C++ compiler is installed, but a build started here would not find {name}."
        evidence = (
            f"It is {switch[0]._files[0]}.",
            "nvcc and torch's JIT builds look for it only on PATH.",
        )
        yield Finding("compiler-missing", "error", summary, (), evidence, switch)
    else:
        summary = f"No C++ compiler ({name}) is installed, and nvcc cannot work without one."
        yield Finding("compiler-missing", "error", summary, fixes=tuple(install))
