"""The frozen data that the layers pass to each other."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

# Findings of one severity are listed in this order.
CODES = (
    "package-conflict",
    "package-mismatch",
    "cpu-only-build",
    "bad-variable",
    "unexplained",
    "blocked",
    "wrong-version",
    "missing",
    "bad-file",
    "already-loaded",
    "missing-symbol",
    "shadowed",
    "not-searched",
    "init-failed",
    "toolkit-mismatch",
    "cudnn-mismatch",
    "compiler-missing",
    "compiler-unsupported",
    "driver-missing",
    "driver-too-old",
    "gpu-unsupported",
    "not-recognised",
)

# How a real load failed. "" means that it has not been tried.
Outcome = Literal["", "not-found", "symbol", "bad-file", "init", "blocked", "too-old", "unknown"]

# LoadLibraryEx flags
STANDARD, ALTERED = 0x0, 0x8
OWN_FOLDER, APP_FOLDER, USER_FOLDERS, SYSTEM_FOLDER, RESTRICTED = 0x100, 0x200, 0x400, 0x800, 0x1000


class FixError(RuntimeError):
    """There is no live fix, or applying, undoing or storing one failed."""


class LoadRequest(NamedTuple):
    """One call to the loader: which file was asked for, under which search rule."""

    name: str  # a path or a bare name
    flags: int | None = None  # Windows; None is Python's own default
    callers: tuple[str, ...] = ()  # Linux: who calls dlopen, then who loaded it; () is ctypes
    severity: Severity = "error"  # of a fault in this load
    outcome: Outcome = ""
    code: int = 0  # the Windows error number
    message: str = ""
    culprit: str = ""  # the file that the loader itself blamed
    minimum: str = ""  # the oldest version that the caller accepts
    added: tuple[str, ...] | None = None  # add_dll_directory folders at the time, if known
    retries_with_path: bool = False  # torch tries again under the standard rule
    module: bool = False  # `name` is the name of an extension module, not of a file
    swallowed: bool = False  # the caller caught the failure and went on
    final: bool = False  # the caller will not try again in this process
    later: bool = False  # made while running, not at import
    shares_symbols: bool = False  # RTLD_GLOBAL
    package: str = ""  # that makes it, if the file's path does not tell
    optional: bool = False  # that package may do without it
    alternatives: tuple[str, ...] = ()  # all the names that the caller tried, if several


class Symptom(NamedTuple):
    """A recognised message that is not itself a failed load."""

    kind: str
    message: str
    details: tuple[str, ...] = ()


class Failure(NamedTuple):
    """All that an exception or some output tells. It holds no frames."""

    loads: tuple[LoadRequest, ...] = ()
    symptoms: tuple[Symptom, ...] = ()
    importing: tuple[str, ...] = ()  # modules whose import was cut short, outermost first
    paths: tuple[str, ...] = ()  # pasted text: the package files that it mentions
    pasted: bool = False
    half_loaded: bool = False  # native code of an unfinished import has run
    since_fixed: bool = False  # a fix for it has been applied, so its errors are history


class Step(NamedTuple):
    """One change to the process."""

    action: Literal["add-folder", "prepend-path", "preload", "share", "set", "torch-root"]
    value: str  # a path; for "set", the new value, where "" removes the variable
    name: str = ""  # the variable


@dataclass(frozen=True)
class Fix:
    """A cure. `code` is the Python or command that it stands for; a `live` one can be applied."""

    summary: str
    code: str = ""
    live: bool = False
    _steps: tuple[Step, ...] = field(default=(), repr=False)
    _restart: bool = field(default=False, repr=False)  # it must come before the first import
    _purge: tuple[str, ...] = field(default=(), repr=False)  # half-imported packages to drop
    _files: tuple[str, ...] = field(default=(), repr=False)  # what it relies on
    _packages: tuple[str, ...] = field(default=(), repr=False)  # distributions that it serves


@dataclass(frozen=True)
class Finding:
    """One cause. `libraries` names the culprits, and the recommended fix is first."""

    code: str
    severity: Severity
    summary: str
    libraries: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    fixes: tuple[Fix, ...] = ()

    @property
    def library(self) -> str | None:
        return self.libraries[0] if self.libraries else None


class Library(NamedTuple):
    """A row of the dependency table. Rows are in tree order."""

    name: str
    needed_by: str
    status: str
    version: str
    path: str
    found_by: str
    depth: int
    later: bool
    healthy: bool
    fix: Fix | None = None


class Place(NamedTuple):
    """A folder, and the rule that makes someone look in it."""

    folder: str
    rule: str


class Search(NamedTuple):
    title: str
    places: tuple[Place, ...]


class Item(NamedTuple):
    """A row of the inventory of `env` and `build`."""

    kind: str
    name: str
    version: str = ""
    path: str = ""
    detail: str = ""


class Diagnosis(NamedTuple):
    findings: tuple[Finding, ...] = ()
    all_clear: str = ""  # the verdict, if no finding is an error
    libraries: tuple[Library, ...] = ()
    searches: tuple[Search, ...] = ()
    inventory: tuple[Item, ...] = ()
    notes: tuple[str, ...] = ()
    context: tuple[tuple[str, str], ...] = ()  # the system, Python and the variables that matter

    @property
    def ok(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)

    @property
    def live_fixes(self) -> list[Fix]:
        """In the order that `%cudadiag fix N` counts them."""
        return list(dict.fromkeys(fix for f in self.findings for fix in f.fixes if fix.live))

    @property
    def after_restart(self) -> Fix | None:
        """A fix that helps only if it comes before the first import."""
        return next((fix for f in self.findings for fix in f.fixes if fix._restart), None)

    @property
    def recommended(self) -> Fix | None:
        """The first live fix of the gravest findings: a warning's fix cures no error."""
        gravest = [f for f in self.findings if f.severity == self.findings[0].severity]
        return next((fix for f in gravest for fix in f.fixes if fix.live), None)
