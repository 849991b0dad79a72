"""Holds the model against the error that really happened. Where they differ, the error wins."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Iterator, Sequence

from ...advice import advice
from ...disk import basename
from ...knowledge import runtimes
from ...loaders.process import LinuxProcess
from ...loaders.walk import UNKNOWN_API_SET, Load, Node
from ...model import Finding, Fix
from ...solver.repair import Repair
from ...words import listed, shortened
from .. import drivers

_MEMORY = (
    "Windows ran out of memory (its page file is too small) while loading {}.",
    "Close other programs and kernels, use fewer DataLoader workers, or enlarge the page file "
    '(search Windows for "Adjust the appearance and performance").',
)
_POLICY = (
    "A Windows security policy blocked {} or a file that it needs.",
    "On a managed computer, ask its administrator to allow the file. On your own, Windows "
    "Security > App & browser control shows what blocked it.",
)
_ANTIVIRUS = (
    "The antivirus blocked {} or a file that it needs.",
    "See Windows Security > Protection history. If you trust the package, reinstall it.",
)
_BLOCKED: dict[object, tuple[str, str]] = {
    5: (
        "Windows denied access to {} or a file that it needs.",
        "Check the file's permissions and your antivirus, or reinstall the package as this user.",
    ),
    32: (
        "Another program has locked {} or a file that it needs.",
        "Wait for it to finish, then try again.",
    ),
    206: ("A path is too long for Windows to load {}.", "Move the environment to a shorter path."),
    **dict.fromkeys((8, 1455), _MEMORY),
    **dict.fromkeys((577, 1260, 4551), _POLICY),
    **dict.fromkeys((225, 226), _ANTIVIRUS),
    "executable stack": (
        "{} asks for an executable stack, which this system refuses.",
        "Upgrade the package that it came with; newer builds usually do not ask for one.",
    ),
    "failed to map": (
        "Linux refused to map {} into memory.",
        "Check that its disk is not mounted noexec, and that ulimit -v is not too low.",
    ),
    "static TLS": (
        "No thread-local memory was left for {}.",
        "Restart the kernel and import this package first, or name the file in LD_PRELOAD.",
    ),
}


def explains(repair: Repair, load: Load, faulty: Sequence[Node]) -> bool:
    """Whether these faults would make the loader fail as it did."""
    request = load.request

    def fits(node: Node) -> bool:
        actual, flaw = node.actual, repair.flaws.get(node.actual.path)
        if request.outcome == "unknown":
            return not flaw or flaw.blocks
        if request.outcome == "not-found":
            named = request.culprit in ("", node.name, basename(actual.path))
            return not actual.usable and (named or repair.machine.windows)  # only glibc names it
        if request.outcome == "bad-file":
            return bool(actual.defect)
        if request.outcome == "symbol":
            lost_forward = node.forwarded and not actual.usable
            return bool(
                lost_forward or node.undefined or (flaw and flaw.kind in ("symbols", "stub"))
            )
        if request.outcome == "blocked":
            return request.code == 5 and bool(actual.binary and actual.binary.unreadable)
        return bool(flaw and flaw.kind == "old")

    return any(map(fits, faulty))


def blocked(name: str, reason: object, evidence: Iterable[str] = ()) -> Finding | None:
    """`reason` is a Windows error number or glibc's message."""
    for key, (summary, cure) in _BLOCKED.items():
        if key == reason or (isinstance(key, str) and isinstance(reason, str) and key in reason):
            return Finding(
                "blocked", "error", summary.format(name), (name,), tuple(evidence), (Fix(cure),)
            )
    return None


def findings(repair: Repair, load: Load, resolves: bool) -> Iterator[Finding]:
    """For a failure that no fault of the files accounts for."""
    finding, names = _from_the_error(repair, load, resolves), [node.name for node in load.nodes]
    causes: list[Finding] = []
    if finding.code == "init-failed":
        causes += drivers.for_libraries(
            repair.machine, load.root.name, names, load.request.severity
        )
    if causes:
        evidence = (f"The likely reason: {causes[0].summary}", *finding.evidence)
        finding = replace(finding, evidence=evidence, fixes=causes[0].fixes)
    yield replace(finding, severity=load.request.severity)
    yield from causes


def _from_the_error(repair: Repair, load: Load, resolves: bool) -> Finding:
    request, name = load.request, load.root.name
    said = [f"The error was: {shortened(request.message)}"] if request.message else []
    if request.outcome == "blocked":
        finding = blocked(
            request.culprit or name,
            request.code or request.message,
            ["No file is missing."] * resolves + said,
        )
        if finding:
            return finding
    if request.outcome == "init":
        number = f"{request.code:#x}" if request.code > 0xFFFF else str(request.code)
        found = "Every file now resolves" if resolves else "The files were found"
        summary = (
            f"{found}, but the start-up code of {name}, or of a library that it needs, failed."
        )
        cure = Fix(
            "Restart the kernel and import this package before any other. If that fails, "
            "try another version of it."
        )
        return Finding(
            "init-failed",
            "error",
            summary,
            (name,),
            (f"Windows reported error {number}.",),
            (cure,),
        )
    if isinstance(repair.process, LinuxProcess) and repair.process.replaced:
        stale = [
            path
            for path in repair.process.replaced
            if any(n.match.path == path for n in load.nodes)
        ]
        if stale and request.outcome == "symbol":
            files = tuple(map(basename, stale))
            summary = (
                f"{listed(files)} was replaced on disk after this kernel loaded it, and "
                "the old one is still in use."
            )
            return Finding(
                "already-loaded",
                "error",
                summary,
                files,
                tuple(said),
                (Fix("Restart the kernel."),),
            )
    assemblies = [
        a for n in load.nodes if n.match.binary for a in n.match.binary.assemblies if "VC90" in a
    ]
    if request.code == 14001 and assemblies and (runtime := runtimes.identify("msvcr90.dll")):
        fixes = tuple(advice.for_runtime(repair.machine, runtime, ""))
        summary = f"{name} needs {assemblies[0]}, which is not installed."
        return Finding("missing", "error", summary, ("msvcr90.dll",), tuple(said), fixes)
    return _unexplained(load, resolves, said)


def _unexplained(load: Load, resolves: bool, evidence: list[str]) -> Finding:
    request = load.request
    if resolves:
        evidence.append(f"All {len(load.nodes)} files of its chain are there, and look sound.")
    unknown = [n.name for n in load.nodes if n.match.rule == UNKNOWN_API_SET]
    if unknown:
        evidence.append(
            f"This Windows does not list {listed(unknown)}. Such names are parts of Windows, not "
            "files to download; the library may need a newer Windows."
        )
    if request.code == 87:
        evidence.append("Windows refused the call itself: some winmode values need a full path.")
    cure = Fix(
        "If you changed something since, run the code again. Otherwise restart the kernel, "
        "and if it still fails, share this report."
    )
    summary = f"{load.root.name} failed to load, and the reason could not be found."
    return Finding("unexplained", "error", summary, (), tuple(evidence), (cure,))
