"""Which of the packages that a cell has imported are worth a check, and what is worth a warning."""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Iterator, Sequence

from ..knowledge import frameworks

if TYPE_CHECKING:
    from ..model import Diagnosis, Finding

_NOT_ABOUT_THE_GPU = ("not-recognised", "unexplained")


def candidates(imported: Sequence[str]) -> Iterator[str]:
    """It must be cheap for all other packages, so it looks only at names and at what is loaded."""
    folders = {name: _folder(name) for name in imported}
    packages = [name for name in imported if folders[name]]
    known = [name for name in frameworks.NAMES if name in packages]
    yield from (name for name in known if frameworks.get(name).support != "cpu-is-usual")
    yield from _unlisted({name: folders[name] for name in packages if name not in known})


def _unlisted(folders: dict[str, str]) -> Iterator[str]:
    others = [name for name, folder in folders.items() if folder.endswith("-packages")]
    by_name = {stem for site in {folders[name] for name in others} for stem in _gpu_names(site)}
    with_host = _have_extensions() if others and frameworks.HOST.module in sys.modules else set()
    yield from (n for n in others if n.lower() in by_name or (n in with_host and _uses_host(n)))


def _folder(name: str) -> str:
    """The folder that holds a package; "" for what has no file."""
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    folder = os.path.dirname(file) if isinstance(file, str) else ""
    return os.path.dirname(folder) if os.path.basename(folder) == name else folder


def _gpu_names(site: str) -> Iterator[str]:
    """Such as spconv, for a distribution called spconv-cu120."""
    with suppress(OSError):
        for entry in os.listdir(site):
            if found := re.match(
                r"(\w+?)(?:_(?:gpu|cpu|cuda|cu1)\w*-|-[\d.]+\+(?:cu|cpu|pt))", entry
            ):
                yield found[1].lower()


def _have_extensions() -> set[str]:
    files = {n: getattr(m, "__dict__", {}).get("__file__") for n, m in sys.modules.copy().items()}
    return {n.partition(".")[0] for n, file in files.items() if str(file).endswith((".so", ".pyd"))}


def _uses_host(name: str) -> bool:
    host = sys.modules[frameworks.HOST.module]
    parts = (m for n, m in sys.modules.copy().items() if n.partition(".")[0] == name)
    return any(getattr(part, "__dict__", {}).get(frameworks.HOST.module) is host for part in parts)


def is_no_news(package: str) -> bool:
    """It says that it is CPU-only, and there is no NVIDIA GPU. This spares importing the rules."""
    from ..machine import Machine

    machine = Machine.here()
    build = machine.build(package)
    return build is not None and build.gpu is False and not build.files and machine.lacks_a_gpu


def fault(found: Diagnosis) -> Finding | None:
    """The package has imported, so only what keeps it from the GPU is left to say."""
    cannot = any(use.answer == "cannot use the GPU" for use in found.packages)
    first = found.findings[0] if cannot and not found.ok else None
    return first if first and first.code not in _NOT_ABOUT_THE_GPU else None
