"""pip, which serves any environment that no other tool owns."""

from __future__ import annotations

import json
import os
import re
from functools import cached_property

from ...disk import numbers, read_text
from ...machine.metadata import normalise
from ...model import Install
from .. import shell
from .base import Command, DryRun, Manager, Run, total_size

OPTIONS = {"install": [], "upgrade": ["--upgrade"], "reinstall": ["--force-reinstall", "--no-deps"]}
_FIRST_DRY_RUN = (22, 2)


class Pip(Manager):
    name = "pip"

    def is_here(self) -> bool:
        return True

    @cached_property
    def program(self) -> str:
        return self.process.python

    @cached_property
    def bundled(self) -> str:
        """For a virtual environment without pip: the wheel of it that comes with Python."""
        process = self.process
        if process.prefix == process.base_prefix or self.machine.packages.get("pip"):
            return ""
        places = (
            "lib/python*/ensurepip/_bundled/pip-*.whl Lib/ensurepip/_bundled/pip-*.whl "
            "share/python-wheels/pip-*.whl"
        )
        return next(iter(self.machine.disk.glob_each(process.base_prefix, places)), "")

    @property
    def _pip(self) -> Command:
        return (
            [self.program, os.path.join(self.bundled, "pip")]
            if self.bundled
            else [self.program, "-m", "pip"]
        )

    def commands(self, install: Install) -> list[Command]:
        pip = self._pip
        removal = [[*pip, "uninstall", "-y", *install.remove]] if install.remove else []
        return [*removal, [*pip, "install", *arguments(install)]]

    def lines(self, install: Install) -> list[str]:
        if self.bundled or not self.process.in_ipython:
            return super().lines(install)
        return [
            " ".join(["%pip", *(shell.word(part, self.process) for part in command[3:])])
            for command in self.commands(install)
        ]

    def dry_run(self, install: Install, run: Run, scratch: str) -> DryRun:
        pip, own = self._pip, self.machine.packages.get("pip")
        version = numbers(own.version if own else os.path.basename(self.bundled))
        if version and version < _FIRST_DRY_RUN:  # a newer one, for this once
            run([*pip, "install", "--target", scratch, "pip>=22.2"])
            pip = [self.program, os.path.join(scratch, "pip")]
        report = os.path.join(scratch, "report.json")
        output = run([*pip, "install", "--dry-run", "--report", report, *arguments(install)])
        found = (item["metadata"] for item in json.loads(read_text(report, 1 << 28))["install"])
        new = {normalise(metadata["name"]): metadata["version"] for metadata in found}
        sizes = dict(re.findall(r"(\S+\.whl) \(([\d.]+ [kMG])B\)", output))
        whole = len(sizes) == len(new)
        return DryRun(new, total_size((s[:-2], s[-1]) for s in sizes.values()) if whole else "")


def arguments(install: Install) -> list[str]:
    index = ["--index-url", install.source] if install.source else []
    return [*OPTIONS[install.verb], *install.requirements, *index]
