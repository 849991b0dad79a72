"""Remembered fixes, and their file."""

import json
import os
import subprocess
import sys

import pytest

import ipy_cudadiag as cd
from ipy_cudadiag.api import changes
from ipy_cudadiag.model import Step, StepFix

from ..support import native
from ..support.native import WINDOWS


@pytest.fixture
def file(world):
    return world.root / "config" / "fixes.json"


@pytest.fixture
def remembered(world):
    """A package with a remembered fix that is not applied; returns the library that it uses."""
    dependency = native.library(
        world.site / "nvidia" / "Zoë" / ("bin" if WINDOWS else "lib") / world.name("dep")
    )
    module = native.extension(
        world.package("thing", "from . import _core"), "_core", [dependency.name]
    )
    world.record("thing", "1.0", "thing")
    changes.remember(cd.diagnose(module).findings[0].fixes[:1])
    return dependency


@pytest.mark.slow
def test_a_new_process_gets_the_fix_until_it_is_forgotten(world, remembered):
    assert world.python("fixes = cd.apply_remembered(); import thing; answer(len(fixes))") == [1]
    done = world.cli("run", "-c", "import thing")
    assert done.returncode == 0 and done.stderr.startswith("cudadiag: applied 1 remembered fix")
    assert (
        remembered.parent.name
        in json.loads(world.cli("fixes", "--json").stdout)["fixes"][0]["code"]
    )
    assert world.cli("forget").stdout == "Forgot 1 fix.\n"
    assert world.cli("run", "-c", "import thing").returncode == 1


def test_format_1_opens(world, file, capsys):
    """This text stands for what users have stored. It must never be changed to suit the code."""
    entry = """{"summary": "Use CUDA", "steps": [{"action": "set", "value": "/cuda", "name": "CUDA_HOME"}],
                "files": {%s: []}, "packages": {"torch": null}}""" % json.dumps(str(world.root))  # noqa: UP031
    native.write(
        file,
        f'{{"format": 1, "environments": {{{json.dumps(os.path.normcase(sys.prefix))}: [{entry}]}}}}',
    )
    assert [fix.summary for fix in cd.apply_remembered()] == ["Use CUDA"] and os.environ[
        "CUDA_HOME"
    ] == "/cuda"
    cd.apply_remembered()
    assert capsys.readouterr().out.count("applied") == 1


@pytest.mark.parametrize("change", ["gone", "changed", "upgraded", "torch"])
def test_a_stale_fix_is_skipped_with_a_note(world, remembered, capsys, change):
    if change == "gone":
        remembered.unlink()
    elif change == "changed":
        remembered.write_bytes(remembered.read_bytes()[:1100])
    elif change == "upgraded":
        (world.site / "thing-1.0.dist-info").rename(world.site / "thing-2.0.dist-info")
    else:
        world.torch()
    assert cd.apply_remembered() == [] and "skipped a remembered fix" in capsys.readouterr().out


def test_another_environment_is_left_alone(world, remembered, file):
    before = json.loads(file.read_text())
    world.monkeypatch.setattr(sys, "prefix", str(world.root))
    assert cd.apply_remembered() == [] and changes.forget().startswith("No fixes")
    assert json.loads(file.read_text()) == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_the_file_as_editors_save_it(remembered, file, encoding):
    before = changes.remembered()
    text = json.dumps(json.loads(file.read_text()), ensure_ascii=False, indent=2).replace(
        "\n", "\r\n"
    )
    file.write_bytes(text.encode(encoding))
    assert changes.remembered() == before


@pytest.mark.parametrize("content", ['{"format": 1, "envir', "", "[]", '{"format": 2}', "code"])
def test_a_damaged_or_newer_file_is_reported_and_left_as_it_is(
    world, remembered, file, capsys, content
):
    content = (
        file.read_text().replace('"action": "', '"action": "exec ')
        if content == "code"
        else content
    )
    file.write_text(content)
    assert cd.apply_remembered() == [] and "left as it is" in capsys.readouterr().out
    for action in (
        changes.forget,
        lambda: changes.remember(cd.diagnose("thing").findings[0].fixes[:1]),
    ):
        with pytest.raises(cd.FixError, match="left as it is"):
            action()
    assert file.read_text() == content


@pytest.mark.linux
def test_the_file_keeps_its_mode(remembered, file):
    file.chmod(0o600)
    changes.forget()
    assert file.stat().st_mode & 0o777 == 0o600


def test_kernels_that_remember_at_once_lose_nothing(world):
    code = """
import sys
from ipy_cudadiag.api import changes
from ipy_cudadiag.model import Step, StepFix
print(flush=True); sys.stdin.read()
for n in range(15):
    changes.remember([StepFix("x", steps=(Step("set", "X", f"{sys.argv[1]}{n}"),))])
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    children = [
        subprocess.Popen([sys.executable, "-c", code, who], env=world.environment(), **pipes)
        for who in "abc"
    ]
    for child in children:
        child.stdout.readline()
    for child in children:
        child.stdin.close()
    assert [child.wait() for child in children] == [0] * 3 and len(changes.remembered()) == 45


def test_the_file_is_never_in_the_working_folder(world):
    from ipy_cudadiag.config import fixes_file

    world.monkeypatch.chdir(world.root)
    world.setenv(IPY_CUDADIAG_HOME="", APPDATA="", XDG_CONFIG_HOME=".")
    assert fixes_file().startswith(os.path.expanduser("~")) and str(world.root) not in fixes_file()


def test_a_fix_of_a_variable_applies_only_to_the_value_that_it_corrected(world, capsys):
    right, other, gone = world.toolkit("12.1"), world.toolkit("11.8"), world.root / "gone"
    world.setenv(CUDA_HOME=gone)
    changes.remember(cd.build().findings[0].fixes[:1])
    world.setenv(CUDA_HOME=other)
    assert cd.apply_remembered() == [] and os.environ["CUDA_HOME"] == str(other)
    assert "no longer has the value" in capsys.readouterr().out
    world.setenv(CUDA_HOME=gone)
    assert cd.apply_remembered() and os.environ["CUDA_HOME"] == str(right)


@pytest.mark.parametrize(("torch", "applies"), [("", False), ("11.8", False), ("12.1", True)])
def test_without_that_record_it_leaves_a_good_value_alone(world, file, torch, applies):
    if torch:
        world.torch(cuda=torch)
    right, other = world.toolkit("12.1"), world.toolkit("11.8")
    changes.remember([StepFix("Use it", steps=(Step("set", str(right), "CUDA_HOME"),))])
    world.setenv(CUDA_HOME=other)
    assert bool(cd.apply_remembered()) == applies


@pytest.mark.linux
def test_a_preload_is_skipped_once_a_newer_copy_is_installed(world, run):
    name = world.name("link")
    old = native.so(world.root / "old" / name, exports=["add@V1"], version="1.1.105")
    world.setenv(CUDA_HOME=old.parent)
    run(f"ctypes.CDLL({name!r})")
    run("%cudadiag fix\n%cudadiag remember")
    new = native.so(world.wheel_folder("link") / name, exports=["add@V9"], version="1.9.86")
    user = native.so(new.with_name(world.name("user")), {name: ["add@V9"]}, runpath="$ORIGIN")
    world.record("nvidia-link-cu12", "1.9.86", "nvidia")
    shown = run(f"ctypes.CDLL({str(user)!r})")
    assert "An earlier fix by cudadiag loaded" in shown and "import nvidia" not in shown
    script = "answer(len(cd.apply_remembered()), ctypes.CDLL(user).hello())"
    assert world.python(script, user=user) == [0, 42]


def test_rivals_replace_each_other_and_undo_and_forget_take_one(world, run):
    fixes = [
        StepFix(f"Set {name} to {value}", steps=(Step("set", value, name),))
        for name, value in (("A", "old"), ("A", "new"), ("B", "b"), ("C", "c"))
    ]
    list(map(cd.apply, fixes))
    assert "set A to new; set B to b; set C to c." in run("%cudadiag remember")
    assert "no longer remembered" in run("%cudadiag undo")
    assert "no remembered fix '3'" in run("%cudadiag forget 3")
    assert "no remembered fix ''" in world.cli("forget", "").stderr
    assert world.cli("forget", "1").stdout == "Forgot 1 fix.\n"
    assert [entry.fix.summary for entry in changes.remembered()] == ["Set B to b"]


@pytest.mark.linux
def test_a_fix_that_waits_for_a_restart_is_remembered_by_what_it_does(run, world):
    name = world.name("rand")
    old = native.so(world.root / "old" / name, exports=["v1"])
    native.so(world.root / "app" / name, exports=["v2"])
    top = native.so(world.root / "app" / world.name("top"), {name: ["v2"]}, runpath="$ORIGIN")
    assert "Restart the kernel" in run(f"ctypes.CDLL({str(old)!r}); ctypes.CDLL({str(top)!r})")
    assert "environment: load the library first, by its full path." in run("%cudadiag remember")
    assert "Restart" not in run("%cudadiag fixes")
