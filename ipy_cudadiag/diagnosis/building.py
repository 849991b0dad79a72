"""`build`: whether a CUDA extension could be compiled from this process, and with what."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Iterator

from ..cuda import cudnn, toolchain
from ..cuda.cudnn import Part
from ..cuda.installs import Toolkit
from ..cuda.machine import Machine
from ..cuda.toolchain import Compiler
from ..disk import numbers
from ..model import Diagnosis, Finding, Fix, Item, Step
from . import advice, packaging, variables
from .words import shortened

_BUILD_TOOLS = "https://visualstudio.microsoft.com/visual-cpp-build-tools/"


def diagnose(machine: Machine, try_compile: bool = False) -> Diagnosis:
    root, source = toolchain.chosen_root(machine)
    toolkit, trouble = (
        machine.installs.toolkit(machine.process.absolute(root), source) if root else None,
        "",
    )
    if toolkit and toolkit.nvcc:
        toolkit, trouble = toolchain.ask_nvcc(toolkit)
    compiler = toolchain.chosen_compiler(machine)
    findings = list(_root(machine, root, source, toolkit, trouble))
    findings += [
        f
        for f in variables.findings(machine, "warning")
        if not f.summary.startswith(f"{source} ") or "different" in f.summary
    ]
    # With no toolkit, judge the compiler by the one that the fix would choose.
    judge = (
        toolkit if toolkit and toolkit.nvcc else next(iter(variables.best_toolkits(machine)), None)
    )
    others = toolchain.installed_compilers(machine) if not _suits(machine, compiler, judge) else []
    findings += _compiler(machine, compiler, others, judge)
    compiler = compiler or (next(iter(others), None) if machine.windows else None)
    header, library = (
        next(cudnn.headers(machine, root), None),
        next(cudnn.libraries(machine, root), None),
    )
    findings += _cudnn(machine, root, header, library)

    nvcc = toolkit.nvcc if toolkit else ""
    inventory = [
        Item(
            "toolkit",
            "CUDA root",
            toolkit.version if toolkit else "",
            root,
            f"chosen by {source}" if root else "none",
        ),
        Item(
            "nvcc",
            "nvcc",
            toolkit.version if toolkit and nvcc else "",
            nvcc,
            trouble if nvcc else "not there",
        ),
    ]
    for kind, name, part in (
        ("compiler", "host compiler", compiler),
        ("cudnn", "cuDNN header", header),
        ("cudnn", "cuDNN library", library),
    ):
        inventory.append(
            Item(kind, name, part.version, part.path, f"found through {part.found_by}")
            if part
            else Item(kind, name, detail="not found")
        )
    if torch := machine.build("torch"):
        inventory.append(
            Item(
                "framework",
                "torch",
                torch.version,
                torch.folder,
                f"built for CUDA {torch.cuda}" if torch.cuda else "not a CUDA build",
            )
        )
    all_clear = "The toolchain looks ready to compile CUDA code."
    if try_compile and nvcc:
        result = toolchain.try_compile(machine, nvcc, compiler)
        all_clear = "A test file compiled with this toolchain."
        inventory.append(
            Item("test", "test compile", detail="succeeded" if result.status == 0 else "failed")
        )
        if result.status != 0 and all(finding.severity != "error" for finding in findings):
            summary = "The toolchain looks right, but a test file did not compile."
            findings.append(
                Finding(
                    "unexplained", "error", summary, (), (f"nvcc: {shortened(result.output, 800)}",)
                )
            )
    return Diagnosis(tuple(findings), all_clear, inventory=tuple(inventory))


def _get_toolkit(machine: Machine, version: str) -> list[Fix]:
    title = f"the CUDA {version} Toolkit" if version else "the CUDA Toolkit"
    major = numbers(version)[0] if version else 13
    # Only from CUDA 13 do the wheels have nvcc.
    pip = [f"cuda-toolkit[nvcc,cudart,cccl]=={version or major}.*"] if major == 13 else []
    conda = ["cuda-nvcc", f"cuda-version={version or major}"] if major >= 12 else []
    installer = Fix(
        f"Install {title} from NVIDIA: https://developer.nvidia.com/cuda-toolkit-archive"
    )
    return [*advice.install(machine, "Install the CUDA compiler", pip, conda), installer]


def _root(
    machine: Machine, root: str, source: str, toolkit: Toolkit | None, trouble: str
) -> Iterator[Finding]:
    torch = machine.build("torch")
    cuda = torch.cuda if torch else ""
    if torch and torch.gpu is False:
        yield packaging.cpu_only(torch, "warning", "A CUDA extension for torch")
    usable = [
        t
        for t in variables.best_toolkits(machine)
        if t.nvcc and not (toolkit and machine.disk.same(t.root, toolkit.root))
    ]
    matching = [t for t in usable if not cuda or numbers(t.version)[:1] == numbers(cuda)[:1]]
    switch = [variables.use_toolkit(machine, t) for t in matching[:3]]
    where = tuple(f"CUDA {t.version} is installed in {t.root}." for t in usable[:3])
    named = [
        name
        for name in ("CUDA_HOME", "CUDA_PATH")
        if root and machine.process.environ.get(name) == root
    ]
    if named and (finding := variables.check(machine, named[0], "error")):
        built_for = (f"{torch.title} was built for CUDA {cuda}.",) if torch and cuda else ()
        fixes = finding.fixes if usable else (*_get_toolkit(machine, cuda), *finding.fixes)
        yield replace(
            finding,
            evidence=("A build looks for nvcc there.", *finding.evidence, *built_for),
            fixes=fixes,
        )
    elif not toolkit or not toolkit.nvcc or trouble:
        if not root:
            summary = (
                "Nothing tells a build where the CUDA Toolkit is."
                if usable
                else "No CUDA compiler (nvcc) is installed."
            )
        elif trouble:
            summary = f"The nvcc in {root} does not run: {shortened(trouble, 200)}"
        else:
            summary = f"A build would use {root} (chosen by {source}), which has no nvcc."
        found = "bad-variable" if usable and not trouble else "compiler-missing"
        yield Finding(
            found, "error", summary, (), where, tuple(switch or _get_toolkit(machine, cuda))
        )
    elif torch and cuda and toolkit.version and numbers(toolkit.version) != numbers(cuda):
        grave = numbers(toolkit.version)[0] != numbers(cuda)[0]
        summary = f"A build would use CUDA {toolkit.version}, but {torch.title} was built for CUDA {cuda}."
        evidence = (f"{root} is chosen by {source}.", *where)
        if not grave:
            evidence = ("Only the minor version differs, which usually works.", *evidence)
            switch = [variables.use_toolkit(machine, t) for t in matching if t.version == cuda]
        yield Finding(
            "toolkit-mismatch",
            "error" if grave else "warning",
            summary,
            (),
            evidence,
            tuple(switch or _get_toolkit(machine, cuda)),
        )


def _suits(machine: Machine, compiler: Compiler | None, toolkit: Toolkit | None) -> bool:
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


def _compiler(
    machine: Machine, chosen: Compiler | None, others: list[Compiler], toolkit: Toolkit | None
) -> Iterator[Finding]:
    if _suits(machine, chosen, toolkit):
        return
    name = "cl.exe" if machine.windows else "gcc"
    span = toolchain.supported_compilers(machine, toolkit) if toolkit else None
    switch = tuple(_use_compiler(machine, c) for c in others if _suits(machine, c, toolkit))[:3]
    if machine.windows:
        newest = f", with the toolset MSVC 14.{span[1] - 1900:02} or older" if span else ""
        install = [
            Fix(
                f'Install the Visual Studio Build Tools, "Desktop development with C++"{newest}: {_BUILD_TOOLS}'
            )
        ]
    else:
        conda = [f"gxx={span[1]}" if span else "gxx"]
        install = advice.install(machine, "Install gcc", [], conda)
        install.append(
            Fix(
                f"Install gcc and g++{f' {span[1]} or older' if span else ''} with the system's package manager."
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


def _versions_differ(header: Part, library: Part) -> bool:
    return any(a != b for a, b in zip(numbers(header.version), numbers(library.version)[:3]))


def _cudnn(
    machine: Machine, root: str, header: Part | None, library: Part | None
) -> Iterator[Finding]:
    parts = {"header": header, "library": library}
    evidence = tuple(
        f"The {kind} is {p.path}, found through {p.found_by}." for kind, p in parts.items() if p
    )
    environ = machine.process.environ
    folder = environ.get("CUDNN_LIB_DIR")
    if header and library and _versions_differ(header, library):
        grave, summary = (
            True,
            f"A build would use the header of cuDNN {header.version} with the library of cuDNN {library.version}.",
        )
    elif (
        library
        and folder
        and library.found_by == "CUDNN_LIBRARY"
        and not machine.disk.same(os.path.dirname(library.path), folder)
    ):
        grave, summary = True, "CUDNN_LIBRARY is not in the folder that CUDNN_LIB_DIR names."
    elif header and library and not machine.disk.same(header.install, library.install):
        grave = (
            len(numbers(library.version)) < 3 or not header.version
        )  # else they are known to agree
        summary = "cuDNN's header and library come from different installs."
    elif bool(header) != bool(library):
        grave, summary = (
            False,
            f"A build would find cuDNN's {'header but no library' if header else 'library but no header'}.",
        )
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
