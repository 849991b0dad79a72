"""conda, mamba and micromamba, which take the same arguments."""

from __future__ import annotations

import json
import os
import re
from functools import cached_property

from ...disk import read_text
from ...model import Install
from .base import Command, DryRun, Manager, Run, megabytes

_TOOLS = ("conda", "mamba", "micromamba")


class Conda(Manager):
    name = "conda"
    uses_pypi = False

    def is_here(self) -> bool:
        return bool(self.machine.disk.find(self.process.prefix, "conda-meta"))

    @cached_property
    def program(self) -> str:
        """The one that last changed the environment, or else any that is found."""
        history = read_text(os.path.join(self.process.prefix, "conda-meta", "history"))
        used = re.findall(
            r"(?m)^# cmd: ((?:.*?[\\/])?(conda|mamba|micromamba)(?:\.exe|-script\.py)?) ", history
        )
        path, name = used[-1] if used else ("", "conda")
        path = path.replace("-script.py", ".exe")
        if os.path.isabs(path) and os.path.isfile(path):
            return path
        base = re.split(r"[\\/]envs[\\/]", self.process.prefix)[0]
        in_base = self.machine.installs.program(
            "conda", *(os.path.join(base, f) for f in ("bin", "Scripts"))
        )
        return next(filter(None, map(self._find, dict.fromkeys([name, *_TOOLS]))), in_base)

    def commands(self, install: Install) -> list[Command]:
        options = ["--force-reinstall"] if install.verb == "reinstall" else []
        start = [self.program or "conda", "install", "-y", "-p", self.process.prefix]
        return [[*start, "-c", "conda-forge", *options, *install.conda]]

    def dry_run(self, install: Install, run: Run, scratch: str) -> DryRun:
        output = run([*self.commands(install)[0], "--dry-run", "--json"])
        actions = json.JSONDecoder().raw_decode(output, output.index("{\n"))[0].get("actions", {})
        new = {package["name"]: "" for package in actions.get("UNLINK", ())}
        new.update({package["name"]: package["version"] for package in actions.get("LINK", ())})
        return DryRun(new, megabytes(sum(p.get("size", 0) for p in actions.get("FETCH", ()))))
