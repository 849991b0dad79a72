"""What each error of Windows's and glibc's loaders means."""

from __future__ import annotations

from ..loaders.request import LoadError

_NOT_FOUND, _SYMBOL, _BAD_FILE = LoadError("not-found"), LoadError("symbol"), LoadError("bad-file")
NO_ASSEMBLY = 14001

WINDOWS = {
    126: _NOT_FOUND,
    2: _NOT_FOUND,
    3: _NOT_FOUND,
    NO_ASSEMBLY: _NOT_FOUND,
    127: _SYMBOL,
    182: _SYMBOL,
    193: _BAD_FILE,
    216: _BAD_FILE,
    191: _BAD_FILE,
    11: _BAD_FILE,
    1114: LoadError("init"),
    998: LoadError("init"),
    87: LoadError("blocked", "bad-call"),
    5: LoadError("blocked", "access"),
    32: LoadError("blocked", "locked"),
    206: LoadError("blocked", "long-path"),
    8: LoadError("blocked", "memory"),
    1455: LoadError("blocked", "memory"),
    225: LoadError("blocked", "antivirus"),
    226: LoadError("blocked", "antivirus"),
    577: LoadError("blocked", "policy"),
    1260: LoadError("blocked", "policy"),
    4551: LoadError("blocked", "policy"),
}
# Patterns for what glibc says after "FILE: ". Python leaves these messages in English.
LINUX = {
    "cannot open shared object file": _NOT_FOUND,
    "undefined symbol": _SYMBOL,
    r"version [`'‘][^\s']+['’] not found": _SYMBOL,
    r"symbol \S+ version \S+ not defined": _SYMBOL,
    "wrong ELF class": _BAD_FILE,
    "invalid ELF header": _BAD_FILE,
    "file too short": _BAD_FILE,
    "cannot read file data": _BAD_FILE,
    "ELF (?:file|load command)": _BAD_FILE,
    "cannot dynamically load": _BAD_FILE,
    "only ET_DYN": _BAD_FILE,
    "object file has no": _BAD_FILE,
    "cannot enable executable stack": LoadError("blocked", "executable-stack"),
    "failed to map segment": LoadError("blocked", "no-mapping"),
    "cannot allocate memory in static TLS block": LoadError("blocked", "static-tls"),
}
# Literal text in those messages, which is quick to look for.
LINUX_CUES = (
    ": cannot ",
    ": undefined symbol",
    ": version ",
    ": symbol ",
    ": wrong ELF",
    ": invalid ELF",
    ": file too short",
    ": failed to map",
)
