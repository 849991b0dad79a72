"""`cudadiag run`: runs code in a child process, so that a crash becomes a report.

The two sides share a private folder. The child's output goes to files there, and the parent
passes it on. A child that lives leaves its diagnosis; it also keeps a snapshot of its state
current, from which the parent diagnoses one that dies.
"""

from __future__ import annotations

import math
import os
import pickle
import runpy
import shutil
import subprocess
import sys
import tempfile
import threading
import traceback
import types
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Sequence, TextIO

from .. import config
from ..api import answers, changes
from ..api.state import Answer
from ..evidence import Death, capture, watch, watched
from ..machine import Machine
from ..model import Diagnosis
from ..rules.registry import READER


def _outputs(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in ("stdout", "stderr")]


def _leave(folder: str, name: str, value: object) -> None:
    with suppress(OSError):
        new = os.path.join(folder, f"{name}.{os.getpid()}.{threading.get_ident()}")
        with open(new, "wb") as file:
            pickle.dump(value, file)
        os.replace(new, os.path.join(folder, name))


def _collect(folder: str, name: str) -> Any:
    with suppress(FileNotFoundError), open(os.path.join(folder, name), "rb") as file:
        return pickle.load(file)
    return None


def run(code: str | None, arguments: Sequence[str], stdout: TextIO) -> Answer:
    folder = tempfile.mkdtemp(prefix="cudadiag-")
    try:
        _leave(folder, "job", (code, list(arguments)))
        with ExitStack() as stack:
            out, err = (stack.enter_context(open(path, "ab")) for path in _outputs(folder))
            shows = (
                partial(print, end="", file=stream, flush=True) for stream in (stdout, sys.stderr)
            )
            capture.follow(
                stack,
                [capture.Tail(path, show, math.inf) for path, show in zip(_outputs(folder), shows)],
            )
            command = [sys.executable, "-u", "-m", __name__, folder]
            status = subprocess.call(
                command, stdout=out, stderr=err, env={**os.environ, "PYTHONIOENCODING": "utf-8"}
            )
        expected, diagnosis = _collect(folder, "result") or (None, None)
        if diagnosis and (status == expected or not diagnosis.ok):
            return Answer(diagnosis)
        process, loading = _collect(folder, "state") or (Machine.here().process, "")
        printed = READER.read_pieces(capture.read_files(_outputs(folder)))
        evidence = printed._replace(death=Death(status, loading))
        answer = answers.of_evidence(evidence, machine=Machine(process))
        assert answer  # a death is always reported
        return answer
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _execute(code: str | None, arguments: list[str]) -> None:
    if code is None:
        sys.argv, sys.path[0] = arguments, os.path.dirname(os.path.abspath(arguments[0]))
        runpy.run_path(arguments[0], run_name="__main__")
    else:
        sys.argv, module = ["-c", *arguments], types.ModuleType("__main__")
        sys.modules["__main__"] = module
        exec(compile(code, "<string>", "exec"), vars(module))


def _print_traceback(error: Exception) -> None:
    """As Python would print it, without the frames that run and watch the code."""
    ours = (__file__, watch.__file__, runpy.run_path.__code__.co_filename)
    whole = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = whole
    while link:
        link.stack[:] = [frame for frame in link.stack if frame.filename not in ours]
        link = link.__cause__ or link.__context__
    print("".join(whole.format()), end="", file=sys.stderr)


def main(folder: str) -> int:
    if os.path.lexists(config.fixes_file()):
        changes.apply_remembered()

    def snapshot(loading: str | None = None) -> None:
        _leave(folder, "state", (Machine.here().process, loading or ""))

    original = type(os.environ).__setitem__

    def set_variable(environ: Any, name: str, value: str) -> None:
        original(environ, name, value)
        if name == "PATH":
            snapshot()

    snapshot()
    failed: BaseException | None = None
    with watch.LoadWatcher(snapshot) as watcher:
        watch.patch(watcher, type(os.environ), "__setitem__", set_variable)
        try:
            _execute(*_collect(folder, "job"))
        except SystemExit as error:
            failed = error if error.code else None
            if isinstance(error.code, str):
                print(error.code, file=sys.stderr)
        except Exception as error:
            failed = error
            _print_traceback(error)
    capture.flush_all()
    output = capture.read_files(_outputs(folder))
    answer = answers.of_exception(failed, watched.read(failed, watcher.failed, output, READER))
    if failed and (not answer or answer.diagnosis.ok):
        answer = answers.not_recognised("The code failed, but not over a native library.")
    answer = answer or answers.ask(
        lambda _: Diagnosis(all_clear="The code ran, and no load failed.")
    )
    _leave(folder, "result", (int(failed is not None), answer.diagnosis))
    return int(failed is not None)


if __name__ == "__main__":
    _this = sys.modules["__main__"]  # the user's code takes that name, and must not free this
    sys.exit(main(sys.argv[1]))
