"""One load: the call to the loader, the error that it gave, and what depends on it."""

from __future__ import annotations

from typing import Literal, NamedTuple

from ..model import Severity

# LoadLibraryEx flags
STANDARD, ALTERED = 0x0, 0x8
OWN_FOLDER, APP_FOLDER, USER_FOLDERS, SYSTEM_FOLDER, RESTRICTED = 0x100, 0x200, 0x400, 0x800, 0x1000

# How a real load failed. "" means that it has not been tried.
Outcome = Literal["", "not-found", "symbol", "bad-file", "init", "blocked", "too-old", "unknown"]
# Why the system blocked it.
Refusal = Literal[
    "",
    "access",
    "bad-call",
    "locked",
    "long-path",
    "memory",
    "policy",
    "antivirus",
    "executable-stack",
    "no-mapping",
    "static-tls",
]


class LoadCall(NamedTuple):
    """Which file was asked for, under which search rule."""

    name: str  # a path, or a file name to search for
    flags: int | None = None  # Windows; None is Python's own default
    callers: tuple[str, ...] = ()  # Linux: who calls dlopen, then who loaded it; () is ctypes
    added: tuple[str, ...] | None = None  # add_dll_directory folders at the time, if known
    retries_with_path: bool = False  # if it fails, it is made again under the standard rule
    shares_symbols: bool = False  # RTLD_GLOBAL


class LoadError(NamedTuple):
    """What the loader or the caller said when the call failed."""

    outcome: Outcome = ""
    refusal: Refusal = ""
    code: int = 0  # the Windows error number
    message: str = ""
    culprit: str = ""  # the file that the loader itself blamed
    minimum: str = ""  # the oldest version that the caller accepts


class Policy(NamedTuple):
    """Who needs the load, when, and how badly."""

    severity: Severity = "error"  # of a fault in this load
    later: bool = False  # it is made while running, not at import
    swallowed: bool = False  # the caller caught the failure and went on
    final: bool = False  # the caller will not try again in this process
    package: str = ""  # that makes it, if the file's path does not tell
    optional: bool = False  # that package may do without it
    caller: str = ""  # the package whose Python code asked for it, if that was watched


class LoadRequest(NamedTuple):
    call: LoadCall
    error: LoadError = LoadError()
    policy: Policy = Policy()

    @classmethod
    def of(cls, name: str, severity: Severity = "error") -> LoadRequest:
        """A load that has not been tried, under Python's own rule."""
        return cls(LoadCall(name), policy=Policy(severity))

    @property
    def name(self) -> str:
        return self.call.name

    def named(self, name: str) -> LoadRequest:
        return self._replace(call=self.call._replace(name=name))

    def called_by(self, callers: tuple[str, ...]) -> LoadRequest:
        return self._replace(call=self.call._replace(callers=callers))

    def made_by(self, package: str) -> LoadRequest:
        return self._replace(policy=self.policy._replace(package=package))

    def as_grave_as(self, severity: Severity) -> LoadRequest:
        return self._replace(policy=self.policy._replace(severity=severity))

    def without_culprit(self) -> LoadRequest:
        """For a second try, in which the file that was blamed may be found."""
        return self._replace(error=self.error._replace(culprit=""))
