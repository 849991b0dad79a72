"""The command line, in real processes."""

import json
import sys

import pytest

from ..support import native
from ..support.native import WINDOWS


def test_check_and_its_formats_without_ipython(world):
    top, dependency = world.unsearched()
    done = world.run("-X", "importtime", "-m", "ipy_cudadiag", "check", top)
    assert (
        done.returncode == 1
        and "Problem [not-searched]" in done.stdout
        and "%cudadiag" not in done.stdout
    )
    assert not any(f" {module}\n" in done.stderr for module in ("IPython", "pandas", "ipywidgets"))
    assert json.loads(world.cli("--json", "check", top).stdout)["schema_version"] == 1
    done = world.cli("check", dependency, "--markdown")
    assert done.returncode == 0 and done.stdout.startswith("### ")


@pytest.mark.parametrize(
    "words",
    [
        "",
        "frobnicate",
        "check",
        "run",
        "run nothing.py",
        "explain nothing.log",
        "env --json --markdown",
    ],
)
@pytest.mark.portable
def test_wrong_usage_exits_with_2(world, words):
    done = world.cli(*words.split())
    assert done.returncode == 2 and "Traceback" not in done.stderr


def test_explain_reads_a_file_or_standard_input(world):
    log = "Could not find #define CUDNN_MAJOR\r\n".encode("utf-16")
    expected = [["cudnn-mismatch", []]]
    assert (
        world.cli_errors("explain", stdin=log)
        == world.cli_errors("explain", native.write(world.root / "log", log))
        == expected
    )


def test_run_passes_arguments_and_output_on(world):
    native.write(world.root / "sub" / "helper.py", "")
    script = native.write(
        world.root / "sub" / "train.py", "import sys, helper; print(__name__, sys.argv[1:], 'é中')"
    )
    done = world.cli("run", script, "--epochs", "3", "--", "--json")
    assert (done.returncode, done.stdout) == (0, "__main__ ['--epochs', '3', '--json'] é中\n")
    assert done.stderr.startswith("OK:")
    assert world.cli_errors("run", "-c", "print('noise'); 1 / 0") == [["not-recognised", []]]


@pytest.mark.slow
def test_run_passes_the_programs_status_on(world):
    assert world.cli("run", "-c", "raise SystemExit(42)").returncode == 42
    said = "print('RuntimeError: cudnn library and lib_dir must agree')"
    done = world.cli("run", "--json", "-c", said)
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (0, "problem")
    dies = "os._exit(-1073741819)" if WINDOWS else "os.kill(os.getpid(), 9)"
    done = world.cli("--python", sys.executable, "run", "-c", f"import os; {dies}")
    assert done.returncode == (0xC0000005 if WINDOWS else 128 + 9)


@pytest.mark.slow
def test_a_run_that_fell_to_the_cpu_is_not_ok(world):
    world.torch(cuda=None)
    world.with_driver()
    done = world.cli("run", native.write(world.root / "train.py", "import torch"))
    assert done.returncode == 0 and "Problem [cpu-only-build]" in done.stderr


@pytest.mark.slow
def test_run_diagnoses_a_load_with_the_childs_own_state(world):
    top, dependency = world.unsearched()
    assert world.cli_errors("run", "-c", f"import ctypes; ctypes.CDLL({str(top)!r})") == [
        ["not-searched", [dependency.name]]
    ]


@pytest.mark.parametrize("message", ["Could not load library {}. Error code 126", ""])
def test_a_process_that_dies_becomes_a_report(world, message):
    part = native.library(world.root / "cudnn" / native.name("cudnn_ops_infer", 8))
    code = native.loads_later(part.name, message.format(part.name), then="_Exit(127);")
    front = native.library(part.with_name(native.name("cudnn", 8)), exports=["work"], code=code)
    assert world.cli_errors("run", "-c", f"import ctypes; ctypes.CDLL({str(front)!r}).work()") == [
        ["not-searched", [part.name]]
    ]


@pytest.mark.slow
def test_a_crash_is_tied_to_a_load_only_if_one_was_under_way(world):
    top = native.library(
        world.root / world.name("top"),
        code="void _exit(int);\n" * (not WINDOWS) + native.on_load("_exit(9);"),
    )
    assert world.cli_errors("run", "-c", f"import ctypes; ctypes.CDLL({str(top)!r})") == [
        ["init-failed", [top.name]]
    ]
    assert world.cli_errors("run", "-c", "import os; os._exit(9)") == [["unexplained", []]]


@pytest.mark.linux
def test_a_truncated_library_that_kills_the_process(world):
    top = native.library(world.root / world.name("top"))
    top.write_bytes(top.read_bytes()[:1100])
    assert world.cli_errors("run", "-c", f"import ctypes; ctypes.CDLL({str(top)!r})") == [
        ["bad-file", [top.name]]
    ]


def test_run_prints_the_traceback_that_python_would(world):
    script = native.write(
        world.root / "job.py",
        "import ctypes\ntry:\n    ctypes.CDLL('gone.1')\nexcept OSError as error:\n    raise KeyError from error\n",
    )
    assert world.run(script).stderr in world.cli("run", script).stderr
