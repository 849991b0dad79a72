"""Hostile file systems, limits, and proof that diagnosing changes nothing."""

import ctypes
import os
import shutil
import sys
import threading

import pytest

import ipy_cudadiag as cd
from ipy_cudadiag.disk import os_path
from ipy_cudadiag.frontends import progress

from ..support import native
from ..support.native import WINDOWS
from ..support.world import SEARCH_VARIABLE, codes, errors


@pytest.mark.linux
@pytest.mark.parametrize(
    ("kind", "code"), [("fifo", "bad-file"), ("loop", "bad-file"), ("dangling", "missing")]
)
def test_what_is_not_a_file_under_a_librarys_name(world, kind, code):
    path = world.root / world.name("dep")
    os.mkfifo(path) if kind == "fifo" else path.symlink_to(path if kind == "loop" else "nowhere")
    top = native.so(world.root / world.name("top"), [path.name], runpath="$ORIGIN")
    assert errors(cd.diagnose(top)) == [[code, [path.name]]]
    assert codes(cd.diagnose(path)) == [code]


@pytest.mark.linux
def test_an_unreadable_file(world):
    script = """
    import pathlib, shutil, tempfile
    cd.diagnose(source)  # imports all that is needed while it may
    folder = tempfile.mkdtemp()
    os.chmod(folder, 0o711)
    path = shutil.copy(source, folder)
    os.chmod(path, 0)
    user = os.geteuid()
    os.seteuid(user or 65534)
    report = cd.diagnose(path)
    os.seteuid(user)
    shutil.rmtree(folder)
    answer(report.findings[0].code, "Permission denied" in report.findings[0].summary)
    """
    assert world.python(script, source=native.so(world.root / "liba.so")) == ["bad-file", True]


def test_a_path_of_5000_entries(world):
    dependency = native.library(world.root / "last" / world.name("dep"))
    path = os.pathsep.join(
        [*(str(world.root / f"no{n}") for n in range(5000)), str(dependency.parent)]
    )
    world.state["environ"] = {"PATH": path, SEARCH_VARIABLE: path}
    report = cd.diagnose(dependency.name)
    assert codes(report) == ["not-searched"] and len(report._repr_html_()) < 30_000


def test_a_path_over_260_characters(world):
    folder = os_path(str(world.root.joinpath(*["long" * 15] * 5)))
    top = native.library(os.path.join(folder, world.name("top")), [world.name("gone")])
    assert errors(cd.diagnose(str(top).replace("\\\\?\\", ""))) == [
        ["missing", [world.name("gone")]]
    ]
    shutil.rmtree(
        os_path(str(world.root / ("long" * 15)))
        if not WINDOWS
        else "\\\\?\\" + str(world.root / ("long" * 15))
    )


@pytest.mark.linux
def test_a_deleted_working_folder(world):
    top, _ = world.unsearched()
    (world.root / "cwd").mkdir()
    world.monkeypatch.chdir(world.root / "cwd")
    os.rmdir(world.root / "cwd")
    world.put_on("LD_LIBRARY_PATH", ".", "relative")
    assert codes(cd.diagnose(top)) == ["not-searched"] and cd.env().ok and cd.build().to_markdown()
    assert codes(cd.diagnose("./liba.so")) == ["missing"]


@pytest.mark.slow
def test_a_folder_that_never_answers_is_skipped_and_reported(world):
    top, _ = world.unsearched()
    release, dead = threading.Event(), str(world.root / "share")
    for function in ("listdir", "stat", "lstat"):

        def hanging(path, *arguments, real=getattr(os, function), **options):  # noqa: B008
            if str(path).startswith(dead):
                assert threading.current_thread() is not threading.main_thread()
                release.wait()
            return real(path, *arguments, **options)

        world.monkeypatch.setattr(os, function, hanging)
    world.monkeypatch.setattr("ipy_cudadiag.limits.FOLDER_SECONDS", 1.0)
    world.put_on("PATH", dead, dead + "2")
    world.setenv(CUDA_HOME=dead, CUDA_PATH=dead + "2")
    try:
        for report in (cd.diagnose(top), cd.env(), cd.build()):
            assert f"{dead} did not answer, and was skipped." in report.to_text()
            assert "which does not exist" not in report.to_text()
    finally:
        release.set()


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ("LIBRARIES", "over 1 libraries"),
        ("SEARCH_SECONDS", "stopped after"),
        ("TEXT_BYTES", "longer than"),
    ],
)
def test_a_limit_is_met_with_a_message(world, limit, words):
    top, _ = world.unsearched()
    world.monkeypatch.setattr(
        f"ipy_cudadiag.limits.{limit}", -1 if limit == "SEARCH_SECONDS" else 1
    )
    report = cd.explain("some text") if limit == "TEXT_BYTES" else cd.diagnose(top)
    assert not report.ok and words in report.findings[0].summary


@pytest.mark.big
def test_a_chain_deeper_than_pythons_recursion_limit(world):
    template = native.library(
        world.root / native.name("n0000"), [native.name("n9999")]
    ).read_bytes()
    for n in range(1200):
        content = template.replace(b"n0000", b"n%04d" % n).replace(b"n9999", b"n%04d" % (n + 1))
        native.write(world.root / "chain" / native.name(f"n{n:04}"), content)
    world.searched(world.root / "chain")
    assert errors(cd.diagnose(native.name("n0000"))) == [["missing", [native.name("n1200")]]]


def test_diagnosing_runs_nothing_and_holds_no_file(world):
    marker = world.root / "marker"
    start = native.on_load(f'fclose(fopen("{marker.as_posix()}", "w"));')
    top, dependency = world.unsearched(code=start)
    native.extension(
        world.package("thing", f"open({str(marker)!r}, 'w')"), "_core", [dependency.name]
    )
    before = dict(os.environ), list(sys.path)
    for report in (cd.diagnose(top), cd.diagnose(dependency), cd.diagnose("thing"), cd.env()):
        assert report.to_markdown()
    assert not marker.exists() and before == (dict(os.environ), sys.path)
    control = shutil.copy(dependency, world.root)
    shutil.rmtree(world.site)
    top.unlink()
    ctypes.CDLL(str(control))
    assert marker.exists()


def test_results_follow_an_install_at_once(world):
    name = world.name("dep")
    assert codes(cd.diagnose(name)) == ["missing"]
    path = native.library(world.package("new") / name)
    world.record("new", "1.0", "new")
    assert codes(cd.diagnose(name)) == ["not-searched"]
    path.write_bytes(bytes(path.stat().st_size))
    assert codes(cd.diagnose(name)) == ["missing"]


def test_slow_work_shows_progress_and_quick_work_none(monkeypatch, capsys):
    with progress.progress("quick"):
        pass
    assert capsys.readouterr().out == ""
    shown = threading.Event()
    monkeypatch.setattr(progress, "DELAY", 0.001)
    monkeypatch.setattr(
        progress, "print", lambda text, **_: "slow" in text and shown.set(), raising=False
    )
    with progress.progress("slow"):
        assert shown.wait(30)
