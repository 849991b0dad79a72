"""`build`: whether a CUDA extension could be compiled from this process, and with what."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator

from ..cuda import cudnn, toolchain
from ..cuda.installs import Toolkit
from ..cuda.machine import Machine
from ..disk import numbers
from ..model import Diagnosis, Finding, Fix, Item
from . import advice, compilers, cudnn_parts, packaging, variables
from .words import shortened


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
    others = (
        toolchain.installed_compilers(machine)
        if not compilers.suits(machine, compiler, judge)
        else []
    )
    findings += compilers.findings(machine, compiler, others, judge)
    compiler = compiler or (next(iter(others), None) if machine.windows else None)
    header, library = (
        next(cudnn.headers(machine, root), None),
        next(cudnn.libraries(machine, root), None),
    )
    findings += cudnn_parts.findings(machine, root, header, library)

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
        summary = (
            f"A build would use CUDA {toolkit.version}, but {torch.title} was "
            f"built for CUDA {cuda}."
        )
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
