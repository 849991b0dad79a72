"""`cudadiag install`."""

from __future__ import annotations

import sys
from functools import partial
from typing import TextIO

from ..api import answers, installing
from ..api.state import Answer
from ..model import FixError
from ..views import install as view
from ..views.bundles import WAY_BACK
from ..views.common import plain
from .progress import progress


def install(target: str, agreed: bool, out: TextIO) -> Answer:
    """Returns how the target stands afterwards."""
    say, answer = partial(print, file=out, flush=True), answers.of_target(target)
    if not answer.diagnosis.installs:
        say("There is nothing that an install from here would cure.\n")
        return answer
    with progress("asking what it would change", sys.stderr):
        preview = installing.preview(answer.diagnosis, lambda line: None)
    say(view.as_text(preview) + "\n")
    if not preview.changes or not (agreed or _asked()):
        say("Nothing was changed." + (" To go ahead, add --yes.\n" if preview.changes else "\n"))
        return answer
    outcome = installing.carry_out(preview, lambda line: say(plain(line)))
    if outcome.way_back:
        say(f"\n{WAY_BACK}\n{outcome.way_back}")
    if outcome.trouble:
        raise FixError(outcome.trouble)
    say(f"\n{view.done(outcome.changes)}\n")
    return answer.again()


def _asked() -> bool:
    if not sys.stdin or not sys.stdin.isatty():
        return False
    print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
