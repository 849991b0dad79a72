"""What keeps reports quick. Times are in the benchmark; these tests count work."""

import json
import time

import pytest

import ipy_cudadiag as cd
from ipy_cudadiag.evidence import floods

OURS = "{name for name in sys.modules if name.startswith('ipy_cudadiag')}"
STEP = "epoch {0} step {0}: loss=0.{0} on cuda:0\n"


@pytest.mark.portable
def test_an_everyday_error_imports_nothing(world):
    script = """
    from IPython import InteractiveShell
    shell = InteractiveShell.instance()
    shell.run_cell("1 / 0")
    shell.run_cell("%load_ext ipy_cudadiag")
    before = set(sys.modules)
    for cell in ("int('x')", "tpyo", "[][0]"):
        shell.run_cell(cell)
    answer(*(name for name in set(sys.modules) - before if "cudadiag" in name))
    """
    assert world.python(script) == []


@pytest.mark.slow
def test_an_idle_kernel_gets_ready_and_the_users_code_cannot_tell(start_kernel, load):
    kernel = start_kernel()
    kernel.run("import asyncio, ctypes, os, sys, threading\nenviron = dict(os.environ)")
    kernel.run("before = set(sys.modules)\n%load_ext ipy_cudadiag")
    waited = kernel.run(f"ours = {OURS}\nawait asyncio.sleep(1)\nours == {OURS}")
    assert waited.result == "True"
    deadline = time.monotonic() + 120
    while kernel.run("'ipy_cudadiag.knowledge.causes.toolkit' in sys.modules").result != "True":
        assert time.monotonic() < deadline
        time.sleep(0.5)
    others = "[n for n in set(sys.modules) - before if n.startswith(('ipyw', 'pefile', 'packaging', 'charset', 'pandas'))]"
    assert kernel.run(f"{others}, environ == dict(os.environ)").result == "([], True)"
    kernel.run(f"ready = {OURS}")
    assert kernel.run(load).codes == ["not-searched"]
    assert int(kernel.run(f"len({OURS} - ready)").result) < 10


def test_a_flood_is_thinned_and_what_is_rare_stays():
    rare = "".join(f"libcudart.so.{number}: gone\n\n" for number in range(9, 14))
    steps = [STEP.format(number) for number in range(20_000)]
    text = "".join([*steps[:9000], rare, *steps[9000:]])
    assert floods.thinned(text) == "".join([*steps[:3], rare, *steps[-3:]])


def test_an_error_amid_megabytes_of_steps_keeps_its_traceback(world):
    error = (
        'Traceback (most recent call last):\n  File "C:\\e\\Lib\\site-packages\\faster_whisper\\t.py", line 1\n'
        "RuntimeError: Library cublas64_12.dll is not found or cannot be loaded\n"
    )
    steps = "".join(map(STEP.format, range(40_000)))
    assert cd.explain(steps + error + steps).findings == cd.explain(error).findings


def test_a_long_notebook_is_still_read_as_json(world):
    def cell(source, *outputs):
        return {"cell_type": "code", "execution_count": 1, "outputs": outputs, "source": [source]}

    steps = [cell("train()", {"text": list(map(STEP.format, range(50)))})] * 40
    code = cell("assert ok, 'Torch not compiled with CUDA enabled'")
    error = "RuntimeError: Library cublas64_12.dll is not found or cannot be loaded"
    cells = [*steps, code, cell("run()", {"traceback": [error]}), *steps]
    found = cd.explain(json.dumps({"cells": cells}, indent=1)).findings
    assert [finding.libraries for finding in found] == [("cublas64_12.dll",)]
