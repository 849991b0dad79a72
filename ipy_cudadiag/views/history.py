"""What has happened since a report was shown."""

from __future__ import annotations

from typing import NamedTuple

from ..model import Diagnosis
from . import install, text


class History(NamedTuple):
    first: Diagnosis
    now: Diagnosis
    message: str = ""  # the result of the latest action
    output: str = ""  # what the latest re-run printed
    way_back: str = ""  # the command that undoes an install
    questions: tuple[str, ...] = ()  # what the search for a cure would try if the user agreed

    @property
    def has_changed(self) -> bool:
        now, first = self.now, self.first
        return bool(now.applied) or (now.findings, now.packages) != (first.findings, first.packages)

    def as_text(self) -> str:
        blocks = [
            text.render(self.first, magics=True),
            text.verdict(self.now._replace(earlier=()), True) if self.has_changed else "",
            self.message,
            *self.questions,
            install.way_back(self.way_back),
            self.output,
        ]
        return "\n\n".join(filter(None, blocks))
