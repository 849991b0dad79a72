"""`cudadiag run`: runs a command as the shell would, and then reports on it."""

from __future__ import annotations

import os
import sys
import threading
from contextlib import ExitStack
from typing import NamedTuple, Sequence

from .. import config
from ..evidence.capture import Capture
from ..model import Diagnosis, FixError, StepFix
from ..views.common import plain
from . import signals
from .following import Following
from .run_arguments import OPTIONS, Job

_BROKEN_PIPE = -13


class Stopped(Exception):
    """Someone has told the command to stop. The argument is the signal."""


class _Attempt(NamedTuple):
    diagnosis: Diagnosis
    failed: bool
    prefixes: set[str]  # of the Pythons that ran


def run(job: Job, quiet: bool) -> Diagnosis:
    """If `quiet`, standard output belongs to the report, which a program will read."""
    if os.path.lexists(config.fixes_file()):
        from ..api import changes

        changes.apply_each_remembered(changes.apply_for_children, _say, "cudadiag")
    first = _attempt(job.command, quiet)
    fix = (
        None if first.diagnosis.ok else first.diagnosis.recommended or first.diagnosis.after_restart
    )
    if not fix:
        return first.diagnosis
    if job.options.isdisjoint(OPTIONS):
        hint = "To try the fix, put --fix after `cudadiag run`; --remember also keeps it."
        return first.diagnosis._replace(notes=(*first.diagnosis.notes, hint))
    from ..api import changes

    keep = not job.options.isdisjoint(("--remember", "--everywhere"))
    if not first.failed and not keep:
        hint = "It ran to its end, so it was not run again. --remember keeps the fix for next time."
        return first.diagnosis._replace(notes=(*first.diagnosis.notes, hint))
    found = first.diagnosis
    if first.failed:
        changes.apply_for_children(fix, min(first.prefixes, key=sys.prefix.__ne__, default=""))
        _say(f"{found.findings[0].summary} Running it again with the fix.")
        found = _attempt(job.command, quiet).diagnosis._replace(
            applied=(fix,), earlier=found.findings
        )
    if keep:
        found = found._replace(notes=(*found.notes, _remember(fix, first, found, job)))
    return found


def _remember(fix: StepFix, first: _Attempt, now: Diagnosis, job: Job) -> str:
    from ..api import changes

    if first.failed and first.diagnosis.findings[0] in now.findings:
        return "The fix did not help, so it was not remembered."
    if first.prefixes and sys.prefix not in first.prefixes:
        return "Not remembered: that was another Python. Start with cudadiag --python and its path."
    return changes.remember([fix], "--everywhere" in job.options)


def _say(line: str) -> None:
    print(plain(f"cudadiag: {line}"), file=sys.stderr, flush=True)


def _get_ready() -> None:
    """Imports what every report needs, while the command runs."""
    from ..api import answers  # noqa: F401
    from ..evidence import programs  # noqa: F401


def _attempt(command: Sequence[str], quiet: bool) -> _Attempt:
    with ExitStack() as undo:
        if quiet:
            saved = os.dup(1)
            undo.callback(os.close, saved)
            undo.callback(os.dup2, saved, 1)
            os.dup2(2, 1)
        following, capture = undo.enter_context(Following()), undo.enter_context(Capture())
        capture.of_children()
        meanwhile = threading.Thread(target=_get_ready)
        meanwhile.start()
        undo.callback(meanwhile.join)
        try:
            status, stopped_by = signals.call(command)
        except OSError as error:
            raise FixError(f"{command[0]} cannot be started: {error.strerror}.") from None
    if status and (stopped_by or status == _BROKEN_PIPE):
        raise Stopped(stopped_by or -status)
    answer = following.answer(status, capture.pieces())
    found = answer.diagnosis if answer and not (status and answer.diagnosis.ok) else None
    prefixes = {noted.state["prefix"] for noted in following.processes}
    found = found or _without_a_cause(status, bool(prefixes))
    if any(noted.is_cut_short for noted in following.processes):
        gap = "It made too many loads to note, so the later ones were not checked."
        found = found._replace(unchecked=(*found.unchecked, gap))
    return _Attempt(found, bool(status), prefixes)


def _without_a_cause(status: int, was_watched: bool) -> Diagnosis:
    from ..api import answers

    if status:
        summary = (
            f"The code failed (exit code {status}), and no native library was seen to be the cause."
        )
        return answers.not_recognised(summary).diagnosis
    gap = "The command ran, but no Python in it could be watched. Its output shows no failed load."
    found = (
        Diagnosis(all_clear="The code ran, and no load failed.")
        if was_watched
        else Diagnosis(unchecked=(gap,))
    )
    return answers.ask(lambda _: found).diagnosis
