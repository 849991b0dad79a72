"""Fixes reach the processes that a kernel starts, and their failures reach the kernel."""

import os
import subprocess
import sys
import time

import pytest

import ipy_cudadiag as cd
from ipy_cudadiag import limits
from ipy_cudadiag.api import changes
from ipy_cudadiag.inside import child
from ipy_cudadiag.model import Step, StepFix

from ..support import native
from ..support.world import codes

START = "%load_ext ipy_cudadiag\nimport ctypes, sys"


@pytest.fixture
def thing(world):
    """A package whose import fails until the fix is applied, and a script that uses it."""
    _, dependency = world.unsearched()
    native.extension(world.package("thing", "from . import _core"), "_core", [dependency.name])
    world.package("work", "def task(_=None):\n    import thing\n    return 'it works'")
    native.write(world.root / "train.py", "import work\nprint(work.task())")
    return dependency


WORKERS = """
import joblib, multiprocessing, work
def outcomes():
    def pool(method):
        with multiprocessing.get_context(method).Pool(1) as workers:
            return workers.apply(work.task)
    jobs = [lambda m=m: pool(m) for m in multiprocessing.get_all_start_methods() if m != "fork"]
    jobs.append(lambda: joblib.Parallel(2)([joblib.delayed(work.task)()])[0])
    found = set()
    for job in jobs:
        try:
            found.add(job())
        except ImportError:
            found.add("it fails")
    return found
"""


@pytest.mark.slow
def test_a_fix_reaches_scripts_and_workers_until_it_is_undone(thing, start_kernel):
    kernel = start_kernel()
    kernel.run(f"{START}\nimport os\nbefore = dict(os.environ)\n{WORKERS}")
    assert kernel.run("outcomes()").result == "{'it fails'}"
    cell = kernel.run("!{sys.executable} train.py")
    assert cell.status == "ok" and cell.codes == ["not-searched"] and thing.name in cell.shown
    clicked = kernel.click("Apply and re-run")
    assert "it works" in clicked.printed and "OK:" in clicked.shown
    assert kernel.run("outcomes()").result == "{'it works'}"
    kernel.run("%cudadiag undo")
    assert kernel.run("outcomes()").result == "{'it fails'}"
    assert kernel.run("!{sys.executable} train.py").codes == ["not-searched"]
    assert kernel.run("os.environ['PYTHONPATH'] == before['PYTHONPATH']").result == "True"


@pytest.mark.slow
def test_a_running_joblib_generator_outlasts_a_fix(world, thing):
    script = """
    import faulthandler, joblib, time
    faulthandler.dump_traceback_later(120, exit=True)
    def task(n):
        while n and not os.path.exists("go"): time.sleep(0.01)
        return n
    results = joblib.Parallel(2, batch_size=1, return_as="generator")(map(joblib.delayed(task), range(20)))
    next(results)
    cd.diagnose(failure("import thing")).apply()
    open("go", "w").close()
    answer(sum(results))
    """
    assert world.python(script) == [190]


def test_a_child_takes_all_of_a_fix_or_none_and_says_so(world):
    first, second = (native.library(world.root / "far" / world.name(stem)) for stem in "ab")
    steps = (Step("set", "right", "CUDA_X"), *(Step("preload", str(f)) for f in (first, second)))
    fix = StepFix("Load both", steps=steps, wanted_by=("thing",), corrects=(("CUDA_X", "wrong"),))
    world.package("thing")
    changes.apply_for_children(fix)
    second.unlink()
    env = {**world.environment(), "PYTHONPATH": f"{child.FOLDER}{os.pathsep}{world.site}"}
    code = "import ctypes, os, sys; print(os.environ['CUDA_X'], file=sys.stderr); import thing"
    code += f"; ctypes.CDLL({first.name!r})"
    done = subprocess.run([sys.executable, "-c", code], env=env, input=b"", capture_output=True)
    variable, line, *traceback = done.stderr.decode().splitlines()
    assert variable == "wrong" and line.startswith('cudadiag: skipped the fix "Load both"')
    assert second.name in line and first.name in traceback[-1]


def test_a_childs_own_sitecustomize_and_path_stay(world, thing):
    native.write(world.site / "sitecustomize.py", "import sys; sys.theirs = True")
    script = """
    import subprocess
    def child():
        code = "import sys; print(sys.theirs, sys.path, sys.modules['sitecustomize'].__file__)"
        return subprocess.run([sys.executable, "-c", code], capture_output=True, input=b"").stdout.decode()
    before = child()
    cd.diagnose(failure("import thing")).apply()
    answer(before.startswith("True"), before == child(), subprocess.call([sys.executable, "train.py"]))
    """
    assert world.python(script) == [True, True, 0]


def test_the_hook_reads_a_command_that_failed_and_no_other(run, world):
    message = "RuntimeError: cudnn library and lib_dir must agree\n"
    assert "Problem" not in run(f"!{native.printing(world.root / 'cat', message)}")
    assert "Problem" not in run(f"!{native.printing(world.root / 'other', 'no luck', 1)}")
    failing = native.printing(world.root / "setup", message, 1)
    assert run(f"!{failing}").count("Problem [cudnn-mismatch]") == 1
    assert "Problem" not in run(f"%config CudaDiag.auto = False\n!{failing}")


@pytest.mark.windows
def test_output_that_ipython_prints_late_is_read(run, world, monkeypatch):
    from IPython.utils import _process_win32

    def print_late(line, **options):
        time.sleep(0.3)
        print(line, **options)

    monkeypatch.setattr(_process_win32, "print", print_late, raising=False)
    failing = native.printing(
        world.root / "setup", "RuntimeError: cudnn library and lib_dir must agree\n", 1
    )
    assert "Problem [cudnn-mismatch]" in run(f"!{failing}")
    succeeding = native.printing(world.root / "tool", "on the CPU\n")
    assert "on the CPU" in run(f"!{succeeding}")


@pytest.mark.slow
def test_the_hook_follows_python_in_terminal_ipython(world, thing):
    cells = native.write(world.root / "cells.ipy", f"!{sys.executable} train.py")
    code = f"get_ipython().run_cell(open({str(cells)!r}).read())"
    done = world.run("-m", "IPython", "--ext=ipy_cudadiag", "--colors=nocolor", "-c", code)
    assert done.stdout.count("Problem [not-searched]") == 1 and "ImportError" in done.stderr


def test_a_command_still_sees_the_callers_variables(run):
    assert "local" in run("def f():\n    word = 'lo' + 'cal'\n    !echo {word}\nf()")


@pytest.mark.host
@pytest.mark.slow
def test_the_hook_reads_a_pip_build(world, start_kernel):
    native.write(
        world.root / "ext" / "pyproject.toml",
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]',
    )
    native.write(
        world.root / "ext" / "backend.py",
        "raise OSError('CUDA_HOME environment variable is not set. Please set it to your CUDA install root.')",
    )
    kernel = start_kernel()
    kernel.run(START)
    cell = kernel.run("%pip install --no-index ./ext")
    assert cell.codes[0] in ("compiler-missing", "bad-variable")  # the second beside a toolkit


@pytest.mark.slow
def test_the_hook_sees_a_thread(start_kernel, load):
    kernel, thread = start_kernel(), "t = threading.Thread(target=lambda: {})\nt.start()\nt.join()"
    kernel.run(f"{START}, threading")
    cell = kernel.run(thread.format(load))
    assert cell.status == "ok" and cell.codes == ["not-searched"]
    assert "Now run your code again" in kernel.run("%cudadiag fix").printed
    assert kernel.run(thread.format("1 / 0")).displays == []


@pytest.mark.slow
def test_run_fixes_and_remembers(world, thing):
    assert "put --fix after" in world.cli("run", "train.py").stderr
    done = world.cli("run", "--fix", sys.executable, "train.py")
    assert done.returncode == 0 and done.stdout.startswith("it works") and "Applied:" in done.stderr
    assert world.cli_errors("run", "-m", "train") == [["not-searched", [thing.name]]]
    assert "Remembered." in world.cli("run", "--remember", "train.py").stderr
    assert world.cli_errors("run", "-m", "train") == []
    assert world.cli("forget").stdout == "Forgot 1 fix.\n"
    assert "Remembered." in world.cli("remember", "thing").stdout
    assert world.cli_errors("run", "train.py") == []


@pytest.mark.slow
def test_a_second_run_gets_the_same_input_or_does_not_happen(world, thing):
    code = "import sys\nrows = sys.stdin.read()\nopen('result', 'w').write(rows)\nimport thing"
    native.write(world.root / "job.py", code)
    done = world.cli("run", "--fix", "job.py", stdin=b"piped")
    assert done.returncode == 1 and "not run again" in done.stderr
    assert (world.root / "result").read_text() == "piped"
    with open(native.write(world.root / "rows", "head rows"), "rb", buffering=0) as rows:
        rows.seek(5)
        command = [sys.executable, "-m", "ipy_cudadiag", "run", "--fix", "job.py"]
        assert subprocess.call(command, stdin=rows, env=world.environment(), cwd=world.root) == 0
    assert (world.root / "result").read_text() == "rows"


@pytest.mark.slow
@pytest.mark.parametrize(
    "how",
    [
        "multiprocessing.get_context('spawn').Pool(1).apply(work.task)",
        "p = multiprocessing.Process(target=work.task); p.start(); p.join()",
        "threading.Thread(target=work.task).start()",
    ],
)
def test_a_workers_failure_under_run(world, thing, how):
    code = f"import multiprocessing, threading, work\nif __name__ == '__main__':\n    {how}"
    script = native.write(world.root / "job.py", code)
    assert world.cli_errors("run", script) == [["not-searched", [thing.name]]]


RANKS = """
import ctypes, glob, os, sys, time
rank = int(os.environ["LOCAL_RANK"])
try:
    ctypes.CDLL(sys.argv[1:][min(rank, 1)])
finally:  # or the launcher would stop the others before they fail
    open(f"done{rank}", "w").close()
    while len(glob.glob("done?")) < 3:
        time.sleep(0.01)
"""
LAUNCHER = """
import os, subprocess, sys
each = [subprocess.Popen([sys.executable, *sys.argv[1:]], env={**os.environ, "LOCAL_RANK": rank}) for rank in "012"]
raise RuntimeError([worker.wait() for worker in each])
"""
TORCHRUN = (
    "-m torch.distributed.run --nproc-per-node=3 --master-addr=127.0.0.1 --monitor-interval=5"
)


@pytest.mark.slow
@pytest.mark.parametrize(
    "launcher",
    [
        "launcher.py",
        pytest.param(
            TORCHRUN, marks=[pytest.mark.linux, pytest.mark.wheels("science")], id="torchrun"
        ),
    ],
)
def test_workers_that_fail_in_different_ways_each_get_their_finding(world, launcher):
    first, dependency = world.unsearched()
    second = native.library(world.root / world.name("other"), [world.name("absent")])
    native.write(world.root / "launcher.py", LAUNCHER)
    native.write(world.root / "job.py", RANKS)
    if launcher == TORCHRUN:
        world.use_wheels("science")
    found = world.cli_errors("run", *launcher.split(), "job.py", first, second)
    assert found == [["missing", [world.name("absent")]], ["not-searched", [dependency.name]]]


@pytest.mark.slow
@pytest.mark.parametrize("surplus", [0, 1])
def test_a_report_says_when_more_processes_failed_than_it_diagnosed(world, surplus):
    names = [world.name(f"absent{n}") for n in range(limits.PROCESSES + 1 + surplus)]
    launcher = """
import subprocess, sys
for name in sys.argv[1:]:
    subprocess.run([sys.executable, "-c", f"import ctypes; ctypes.CDLL({name!r})"])
sys.exit(1)
"""
    shown = world.cli("run", native.write(world.root / "launcher.py", launcher), *names).stderr
    assert shown.count("Problem [missing]") == limits.PROCESSES + 1
    assert ("The rest were not diagnosed" in shown) == bool(surplus)


def test_a_notebook_is_not_run_as_python(world):
    done = world.cli("run", native.write(world.root / "nb.ipynb", "{}"))
    assert done.returncode == 2 and "is a notebook" in done.stderr


@pytest.mark.slow
def test_a_python_that_cannot_be_watched_gets_no_ok(world):
    assert world.cli("run", sys.executable, "-I", "-c", "pass").stderr.startswith("Cannot tell")


@pytest.mark.linux
@pytest.mark.slow
def test_a_program_whose_notes_overflow_gets_no_ok(world):
    code = "import os\nfor n in range(30): os.environ['CUDA_HOME'] = str(n % 10) * 100_000"
    assert world.cli("run", "-c", code).stderr.startswith("Cannot tell")


def test_check_names_the_kernel_that_has_the_package(world):
    other = world.root / "other"
    native.write(other / "lib" / "python3.9" / "site-packages" / "graphs" / "__init__.py", "")
    python = os.fspath(other / "bin" / "python").replace("\\", "\\\\")
    spec = f'{{"argv": ["{python}"], "display_name": "Graph course"}}'
    native.write(world.root / "data" / "kernels" / "course" / "kernel.json", spec)
    native.write(world.root / "data" / "kernels" / "broken" / "kernel.json", "[")
    world.setenv(JUPYTER_PATH=world.root / "data")
    report = cd.diagnose("graphs")
    assert codes(report) == ["not-recognised"] and '"Graph course"' in report.findings[0].summary
    assert "kernel" not in cd.diagnose("grapes").findings[0].summary
