"""Differential: a program under `cudadiag run` does what it does under plain Python."""

import os
import re
import signal
import subprocess
import sys
import textwrap
import time
from functools import partial

import pytest

from ..support import native
from ..support.native import WINDOWS

RUN = [sys.executable, "-m", "ipy_cudadiag", "run"]
REPORT = rb"(?s)(OK: The code ran|\w+ \[[\w-]+\]: |Cannot tell).*"
PROGRAMS = {
    "bytes": r"import os; os.write(1, bytes(range(256)) + b'a\r\nb\n\xf5')",
    "order": "import os\nfor n in range(200): os.write(1 + n % 2, b'%d ' % n)",
    "input": "print(input('name? '))",
    "identity": "import sys; print(__file__, __name__, sys.argv, sys.path, sys.flags, sys.stdout.encoding, __spec__)",
    "own modules": "import queue, random, struct, types; print(queue.mine, random.mine, struct.mine)",
    "variables": "import os; print([v for v in sorted(os.environ) if 'PYTHON' in v])",
    "exit object": "import sys; sys.exit({'why': 1})",
    "excepthook": "import sys; sys.excepthook = lambda *e: print('mine', e[1]); 1 / 0",
    "traceback": "import ctypes; ctypes.CDLL('gone.1')",
    "late": """
import atexit, pickle, threading, time
class Model: pass
atexit.register(lambda: print("saved", len(pickle.dumps(Model()))))
threading.Thread(target=lambda: (time.sleep(0.3), print("thread"))).start()
""",
    "hard exit": "import os; print('bye', flush=True); os._exit(0)",
    "empties temp": "import os, shutil; shutil.rmtree(os.environ['TEMP']); print('done')",
}
if not WINDOWS:
    PROGRAMS.update(
        execv="import os, sys; os.execv(sys.executable, [sys.executable, '-c', 'print(1)'])",
        reopen="import os; os.system('echo x > /dev/stderr'); print('later')",
    )


def start(world, command, **options):
    (world.root / "temp").mkdir(exist_ok=True)
    env = world.environment(TEMP=world.root / "temp", TMPDIR=world.root / "temp")
    del env["PYTHONIOENCODING"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, env=env, cwd=world.root, **{**pipes, **options})


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_same_output(world, name):
    native.write(world.root / "job.py", PROGRAMS[name])
    for module in ("queue", "random", "struct") if name == "own modules" else ():
        native.write(world.root / f"{module}.py", f"print('{module} runs'); mine = 1")
    runs = [start(world, [sys.executable, "job.py", "-c", "--", "x"])]
    plain = runs[0].communicate(b"Ada\n")[0]
    runs.append(start(world, [*RUN, "job.py", "-c", "--", "x"]))
    watched = runs[1].communicate(b"Ada\n")[0]
    assert re.search(REPORT, watched) and re.sub(REPORT, b"", watched) == plain
    assert runs[1].returncode == runs[0].returncode


@pytest.mark.linux
def test_a_child_that_outlives_the_script_keeps_its_output(world):
    code = "import subprocess; subprocess.Popen('until [ -e over ]; do sleep 0.1; done; echo late', shell=True)"
    run = start(world, [*RUN, "-c", code])
    assert run.wait(60) == 0
    native.write(world.root / "over", "")
    assert run.stdout.read().endswith(b"late\n")


@pytest.mark.linux
def test_links_descriptors_and_log_files(world):
    native.write(world.root / "real" / "sibling.py", "")
    code = "import os, sibling, sys; print(open(sys.argv[1]).read(), flush=True); os.fsync(1)"
    (world.root / "link.py").symlink_to(native.write(world.root / "real" / "job.py", code))
    shell = start(world, ["bash", "-c", '"$@" link.py <(echo piped) >log', "-", *RUN])
    assert shell.communicate()[0].startswith(b"OK:") and shell.returncode == 0
    assert (world.root / "log").read_text() == "piped\n\n"


SAVES = """
import signal, sys, time
signal.signal(signal.SIGTERM, signal.default_int_handler)
try:
    print("training", flush=True)
    while True: time.sleep(0.05)  # a signal just before one long sleep would wait for its end
finally:
    with open("checkpoint", "w") as file:
        for _ in range(10):
            file.write("x"); file.flush(); time.sleep(0.1)
"""


@pytest.mark.linux
@pytest.mark.parametrize("send", [os.kill, getattr(os, "killpg", None)], ids=["alone", "group"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_signal_arrives_once_and_the_clean_up_ends(world, send, number):
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    run = start(world, [*RUN, "-c", SAVES], start_new_session=True, preexec_fn=heed)
    assert run.stdout.readline() == b"training\n"
    send(run.pid, number)
    assert run.wait(30) == 128 + number
    assert (world.root / "checkpoint").read_text() == "x" * 10 and b"died" not in run.stdout.read()


@pytest.mark.linux
@pytest.mark.parametrize("how", ["kill", "head"])
@pytest.mark.slow
def test_the_script_is_not_left_running(world, how):
    import psutil

    code = "import os, time\nwhile True: print(os.getpid(), flush=True); time.sleep(0.01)"
    run = start(world, [*RUN, "-c", code])
    script = psutil.Process(int(run.stdout.readline()))
    time.sleep(0.3)
    run.kill() if how == "kill" else run.stdout.close()
    run.wait(30)
    psutil.wait_procs([script], 5)
    assert not script.is_running() or script.status() == psutil.STATUS_ZOMBIE


ASKS = """
import os, sys
print("terminal:", sys.stdout.isatty(), os.get_terminal_size().columns)
print("hello", input("name? "))
print("RuntimeError: cudnn library and lib_dir must agree")
"""


@pytest.mark.linux
def test_in_a_terminal(world):
    import pexpect

    def session(*command):
        terminal = pexpect.spawn(
            command[0],
            [*command[1:], "-c", ASKS],
            env=world.environment(),
            dimensions=(30, 97),
            timeout=60,
        )
        terminal.expect_exact("name? ")
        start = terminal.before
        terminal.sendline("Ada")
        return start + terminal.read()

    plain, watched = session(sys.executable), session(*RUN)
    assert b"terminal: True 97\r\n" in plain and watched.startswith(plain)
    assert b"[cudnn-mismatch]" in watched


@pytest.mark.windows
@pytest.mark.slow
def test_in_a_windows_console(world):
    """The screen is read, and an earlier run's message on it does not count."""
    script = """
    import json, subprocess
    run = [sys.executable, "-m", "ipy_cudadiag", "run", "--json", "-c"]
    said = "import sys; assert sys.stdout.isatty(); print(' ' * 60, 'cudnn library and lib_dir must agree')"
    screen = open("CONOUT$", "w+b", 0)
    reports = [subprocess.check_output([*run, code], stderr=screen) for code in (said, "print('fine')")]
    open("fine", "w").write(str([json.loads(report)["ok"] for report in reports]))
    """
    job = native.write(world.root / "job.py", "import sys\n" + textwrap.dedent(script))
    start(world, [sys.executable, job], creationflags=subprocess.CREATE_NO_WINDOW).communicate()
    assert (world.root / "fine").read_text() == "[False, True]"


@pytest.mark.windows
@pytest.mark.slow
def test_output_that_has_left_a_console_of_one_screen_is_no_ok(world):
    script = """
    import ctypes, json, msvcrt, os, subprocess, sys
    screen = open("CONOUT$", "w+b", 0)
    handle, size = ctypes.c_void_p(msvcrt.get_osfhandle(screen.fileno())), (ctypes.c_short * 11)()
    ctypes.windll.kernel32.GetConsoleScreenBufferInfo(handle, size)
    assert ctypes.windll.kernel32.SetConsoleScreenBufferSize(handle, size[0] | size[8] + 1 << 16)
    run = [sys.executable, "-m", "ipy_cudadiag", "run", "--json", "-c"]
    said, verdicts = "print('cudnn library and lib_dir must agree')", []
    for code in ("print(1)", f"{said}; print('step\\\\n' * {size[8] + 1})", "print(1)", said):
        screen.write(b"C:> cudadiag run\\r\\n")
        verdicts.append(json.loads(subprocess.check_output([*run, code], stderr=screen))["verdict"])
    open("verdicts", "w").write(", ".join(verdicts))
    """
    job = native.write(world.root / "job.py", textwrap.dedent(script))
    done = start(world, [sys.executable, job], creationflags=subprocess.CREATE_NO_WINDOW)
    said = done.communicate()
    assert not done.returncode, said
    assert (world.root / "verdicts").read_text() == "ok, cannot tell, ok, problem"
