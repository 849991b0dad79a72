"""`build`: whether a CUDA extension could be compiled from this process, and with what."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator

from ..advice import advice
from ..disk import numbers
from ..machine import Machine, cudnn, toolchain, tools
from ..machine.installs import Toolkit
from ..model import Diagnosis, Finding, Fix, Item
from ..words import shortened
from . import compilers, cudnn_parts, packaging, variables
from .combine import merge


def diagnose(
    machine: Machine, try_compile: bool = False, lacked_headers: bool = False
) -> Diagnosis:
    """`lacked_headers`: a build has failed for want of a CUDA header."""
    root, source = toolchain.chosen_root(machine)
    toolkit = machine.installs.toolkit(machine.process.absolute(root), source) if root else None
    nvcc, trouble = toolkit.nvcc if toolkit else "", ""
    if toolkit and nvcc:
        toolkit, trouble = toolchain.ask_nvcc(toolkit)
    findings = list(_root(machine, root, source, toolkit, trouble))
    if toolkit and all(finding.severity != "error" for finding in findings):
        findings += _headers(machine, toolkit, lacked_headers)
    findings += variables.findings(machine, reported=source)

    # With no toolkit, judge the compiler by the one that the fix would choose.
    judge = toolkit if nvcc else next(iter(variables.best_toolkits(machine)), None)
    compiler = toolchain.chosen_compiler(machine)
    if not compilers.suits(machine, compiler, judge):
        others = toolchain.installed_compilers(machine)
        findings.append(compilers.finding(machine, compiler, others, judge))
        compiler = compiler or (next(iter(others), None) if machine.windows else None)

    header = next(cudnn.headers(machine, root), None)
    library = next(cudnn.libraries(machine, root), None)
    findings += cudnn_parts.findings(machine, root, header, library)

    version = toolkit.version if toolkit else ""
    inventory = [
        Item("toolkit", "CUDA root", version, root, f"chosen by {source}" if root else "none"),
        Item("nvcc", "nvcc", version if nvcc else "", nvcc, trouble if nvcc else "not there"),
        _item("compiler", "host compiler", compiler),
        _item("cudnn", "cuDNN header", header),
        _item("cudnn", "cuDNN library", library),
    ]
    if torch := machine.build("torch"):
        detail = f"built for CUDA {torch.cuda}" if torch.cuda else "not a CUDA build"
        inventory.append(Item("framework", "torch", torch.version, torch.folder, detail))
    all_clear = "The toolchain looks ready to compile CUDA code."
    found = Diagnosis(tuple(findings), all_clear, inventory=tuple(inventory))
    if try_compile and nvcc:
        return _with_trial(found, toolchain.try_compile(machine, nvcc, compiler))
    return found


def _item(kind: str, name: str, part: toolchain.Compiler | cudnn.Part | None) -> Item:
    if not part:
        return Item(kind, name, detail="not found")
    return Item(kind, name, part.version, part.path, f"found through {part.found_by}")


def _with_trial(found: Diagnosis, result: tools.Result) -> Diagnosis:
    failed = result.status != 0
    if failed and found.ok:
        summary = "The toolchain looks right, but a test file did not compile."
        evidence = (f"nvcc: {shortened(result.output, 800)}",)
        found = merge([found], Finding("unexplained", "error", summary, (), evidence))
    trial = Item("test", "test compile", detail="failed" if failed else "succeeded")
    return found._replace(
        all_clear="A test file compiled with this toolchain.", inventory=(*found.inventory, trial)
    )


def _get_toolkit(machine: Machine, version: str) -> list[Fix]:
    title = f"the CUDA {version} Toolkit" if version else "the CUDA Toolkit"
    major = numbers(version)[0] if version else 13
    # Only from CUDA 13 do the wheels have nvcc.
    pip = [f"cuda-toolkit[nvcc,cudart,cccl]=={version or major}.*"] if major == 13 else []
    conda = (
        ["cuda-nvcc", "cuda-cudart-dev", f"cuda-version={version or major}"] if major >= 12 else []
    )
    installer = Fix(f"Install {title} from NVIDIA: {advice.DOWNLOADS['CUDA']}")
    return [*advice.install(machine, "Install the CUDA compiler", pip, conda), installer]


def _headers(machine: Machine, toolkit: Toolkit, lacked: bool) -> Iterator[Finding]:
    """nvcc knows where its own headers are, but the host compiler is told only of the root."""
    if toolchain.finds_headers(machine, toolkit.root):
        return
    whole = [
        t
        for t in variables.best_toolkits(machine)
        if t.nvcc and numbers(t.version)[:1] == numbers(toolkit.version)[:1]
        if toolchain.finds_headers(machine, t.root)
    ][:3]
    torch = machine.build("torch")
    # Other builds ask nvcc for the root, and may well succeed.
    certain = lacked or (whole and torch and torch.cuda)
    summary = (
        f"A build would take {toolkit.root} for the CUDA Toolkit (chosen by "
        f"{toolkit.found_by}), but CUDA's header files are not there."
    )
    evidence = (
        "An extension for torch then fails on cuda_runtime.h, although nvcc itself runs.",
        *variables.whereabouts(whole),
    )
    fixes = [variables.use_toolkit(machine, t) for t in whole]
    yield Finding(
        "bad-variable" if whole else "compiler-missing",
        "error" if certain else "warning",
        summary,
        (),
        evidence,
        tuple(fixes or _get_toolkit(machine, toolkit.version)),
    )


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
    where = variables.whereabouts(usable)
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
