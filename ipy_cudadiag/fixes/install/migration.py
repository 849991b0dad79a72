"""Turns an install record of format 1, which has absolute paths, into one of format 2."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any, Iterable

from ...model import Change, FixError
from . import files, journal
from .environment import Environment
from .journal import Files, Record


def migrate(folder: str) -> None:
    """It lay directly in the journal's folder. This can be cut off and started again."""
    old, new = Path(folder), Path(folder, "0-1")
    if (old / "install.json").exists() and not (new / "install.json").exists():
        try:
            _convert(old, new)
        except (ValueError, LookupError, TypeError, FileNotFoundError):
            raise journal.damaged(folder) from None
    for name in ("install.json", "files.json"):
        (old / name).unlink(missing_ok=True)


def _convert(old: Path, new: Path) -> None:
    entry = json.loads((old / "install.json").read_bytes())
    if entry["format"] != 1:
        raise FixError(f"{old} is from a newer ipy_cudadiag. Upgrade to use it.")
    _, _, manager, keeps, install = entry["fix"]
    plan = {"install": install, "manager": manager, "keeps": keeps, "changes": entry["changes"]}
    also = [name for name, *_ in entry["changes"]]
    started = (old / "install.json").stat().st_mtime
    record = Record(str(new), {"state": entry["state"], "started": started, "also": also, **plan})
    stored = json.loads((old / "files.json").read_bytes())
    new.mkdir(exist_ok=True)
    if (old / "saved").exists():
        (old / "saved").rename(record.saved)
    for path in stored["edits"]:
        saved = Path(record.saved, str(stored["saved"].index(path)))
        if saved.exists() and not saved.with_name(os.path.basename(path)).exists():
            files.duplicate(saved, saved.with_name(os.path.basename(path)))
    record.keep(_files(record, stored, with_user_site=old.name != ".cudadiag-install"))
    record.mark(record.state)


def _files(record: Record, stored: dict[str, Any], with_user_site: bool) -> Files:
    """Format 1 did not list the new files, so the installed packages' own lists stand in."""
    here, prefix = Environment(record.fix.manager, with_user_site), _prefix(stored["listing"])

    def name(path: str) -> str:
        if os.path.normcase(path).startswith(os.path.normcase(prefix + os.sep)):
            path = sys.prefix + path[len(prefix) :]
        elif not with_user_site:
            return ""
        return "".join(map(here.name_of, here.within([path])))

    # Going back moved the saved files, so one that was cut off has fewer.
    kept = [files.exists(Path(record.saved, str(n))) for n in range(len(stored["saved"]))]
    saved = [name(path) if is_kept else "" for path, is_kept in zip(stored["saved"], kept)]
    at_hand, was_there = set(saved) - {""}, set(map(name, stored["listing"]))
    listed = {change.name: _listed(here, change) for change in record.changes}
    digests = {file: digest for each in listed.values() for file, digest in each.items()}
    # A file that was there and was not saved is not the install's to delete.
    new = {package: sorted(listed[package].keys() - (was_there - at_hand)) for package in listed}
    owned = {package: map(name, stored["owned"].get(package, ())) for package in listed}
    old = {package: sorted(at_hand.intersection(names)) for package, names in owned.items()}
    return Files(
        with_user_site,
        before=[f"{package} {version}" for package, version in stored["packages"].items()],
        old=old,
        new=new,
        shared=sorted((at_hand & digests.keys()).difference(*old.values())),
        notes=sorted(at_hand.intersection(map(name, stored["notes"]))),
        saved=[(file, "?") for file in saved],
        edits={os.path.basename(path): pair for path, pair in stored["edits"].items()},
        digests=digests,
    )


def _listed(here: Environment, change: Change) -> dict[str, str]:
    """The name and the digest of each file of the new version."""
    return {
        here.name_of(real): digest or "?"
        for package in here.copies_of(change.name)
        if package.version == change.new
        for path, digest in package.files.items()
        for real in here.within([path])
    }


def _prefix(listing: Iterable[str]) -> str:
    """As it was spelt then. Only a venv or a conda environment can have moved."""
    python = "Scripts\\python.exe" if sys.platform == "win32" else "bin/python"
    is_conda = os.path.isdir(os.path.join(sys.prefix, "conda-meta"))
    sign = os.sep + ("conda-meta" if is_conda else python)
    found = (path[: -len(sign)] for path in listing if path.endswith(sign))
    return next(found, sys.prefix) if is_conda or sys.prefix != sys.base_prefix else sys.prefix
