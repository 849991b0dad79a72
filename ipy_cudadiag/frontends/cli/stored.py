"""`cudadiag remember`, `fixes` and `forget`."""

from __future__ import annotations

import json
import sys
from contextlib import suppress
from typing import Sequence

from ...api import answers, changes
from ...fixes.store import Remembered
from ...model import FixError
from ...views import data, text
from ...views.common import plain
from ..commands import Arguments
from ..progress import progress
from .output import WrongUsage


def remember(given: Arguments) -> int:
    everywhere, chosen = "--everywhere" in given.options, []
    if given.argument:
        with progress("checking", sys.stderr):
            found = answers.of_target(given.argument).diagnosis
        chosen = [found.after_restart or changes.recommended(found)]
    elif not everywhere:
        raise WrongUsage(
            "remember needs a target, or --everywhere. See also: cudadiag run --remember"
        )
    message = plain(changes.remember(chosen, everywhere))
    return _told(message, changes.remembered(), given)


def fixes(given: Arguments) -> int:
    kept = changes.remembered()
    return _told(text.remembered(kept, changes.applies_everywhere()), kept, given)


def forget(given: Arguments) -> int:
    only = None if given.argument is None else changes.remembered_as(given.argument)
    dropped = []
    with suppress(FixError):  # forget() reports a damaged file, once it has done what it can
        dropped = [entry for entry in changes.remembered() if only in (None, entry.fix)]
    return _told(changes.forget(only), dropped, given)


def _told(message: str, entries: Sequence[Remembered], given: Arguments) -> int:
    listed = [{"summary": f.summary, "code": f.code, "skipped": stale} for f, stale in entries]
    as_data = {"schema_version": data.SCHEMA_VERSION, "fixes": listed}
    print(json.dumps(as_data, indent=1) if "--json" in given.options else message)
    return 0
