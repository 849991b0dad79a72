"""What earlier releases promised. Add to these tests; never change one to suit the code."""

import inspect
import json
import os
import sys
import types
import zlib
from pathlib import Path

import pytest

import ipy_cudadiag as cd

from ..frontends.test_other_pythons import Bare
from ..support import native
from ..support.native import WINDOWS
from ..support.world import failed_load

SIGNATURES = {
    "diagnose": "(target)",
    "explain": "(text)",
    "env": "(*, try_gpu=False)",
    "build": "(*, try_compile=False)",
    "last_report": "()",
    "apply": "(fix)",
    "undo": "()",
    "apply_remembered": "()",
}
CODES = """package-conflict package-mismatch cpu-only-build bad-variable unexplained blocked
wrong-version missing bad-file already-loaded missing-symbol shadowed not-searched init-failed
toolkit-mismatch cudnn-mismatch compiler-missing compiler-unsupported driver-missing driver-too-old
gpu-unsupported not-recognised"""
LIBRARY_COLUMNS = ["library", "needed_by", "status", "version", "path", "found_by"]
START_UP = ("__init__", "steps", "freshness")
ITEM_COLUMNS = ["kind", "name", "version", "path", "detail"]


@pytest.mark.parametrize("name", SIGNATURES)
def test_each_function_keeps_its_arguments(name):
    parameters = inspect.signature(getattr(cd, name)).parameters.values()
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    assert str(bare) == SIGNATURES[name] and name in cd.__all__


def test_each_code_still_exists():
    from ipy_cudadiag import model

    assert set(CODES.split()) <= set(model.CODES)


def test_a_report_its_findings_and_its_fixes(world):
    top, dependency = world.unsearched()
    report = cd.diagnose(failed_load(top))
    (finding,) = report.findings
    fix = finding.fixes[0]
    assert isinstance(report, cd.Report) and report.ok is False
    assert isinstance(finding, cd.Finding) and isinstance(fix, cd.Fix)
    assert (finding.code, finding.severity) == ("not-searched", "error")
    assert (finding.libraries, finding.library) == ((dependency.name,), dependency.name)
    assert {type(finding.code), type(finding.summary), type(fix.summary), type(fix.code)} == {str}
    assert {type(report.findings), type(finding.evidence), type(finding.fixes)} == {tuple}
    assert list(report.to_frame().columns) == LIBRARY_COLUMNS
    assert dependency.name in report.to_text() and dependency.name in report.to_markdown()
    assert fix.live is True and report.apply() is fix and cd.apply(fix) is fix
    assert cd.undo() is fix
    with pytest.raises(cd.FixError):
        cd.undo()
    assert issubclass(cd.FixError, RuntimeError)


def test_json_schema_1(world):
    top, dependency = world.unsearched()
    data = json.loads(json.dumps(cd.diagnose(top).to_dict()))
    (finding,) = data["findings"]
    assert (data["schema_version"], data["ok"], data["notes"]) == (1, False, [])
    assert {"code", "severity", "summary", "library", "libraries", "evidence"} < set(finding)
    assert {"summary", "code", "live"} <= set(finding["fixes"][0])
    assert {*LIBRARY_COLUMNS, "loaded_later"} <= set(data["libraries"][0])
    assert [(row["status"], row["path"]) for row in data["libraries"]] == [
        ("blocked", str(top)),
        ("not searched", str(dependency)),
    ]
    assert {"title", "places"} <= set(data["searches"][0])
    assert set(data["searches"][0]["places"][0]) == {"folder", "rule"}
    assert {"ipy_cudadiag", "System", "Python"} <= set(data["context"])
    for report in (cd.env(), cd.build()):
        assert list(report.to_frame().columns)[:5] == ITEM_COLUMNS
        assert list(report.to_dict()["inventory"][0])[:5] == ITEM_COLUMNS


@pytest.mark.slow
def test_the_shell_commands_and_their_exit_codes(world):
    top, dependency = world.unsearched()
    script = native.write(world.root / "job.py", "import sys; assert sys.argv[1:] == ['a']")
    for status, *words in [
        (0, "check", dependency),
        (1, "check", top),
        (0, "run", script, "a"),
        (1, "run", "-c", "1 / 0"),
        (1, "explain", script),
        (0, "env"),
    ]:
        done = world.cli(*words, "--json")
        assert (done.returncode, json.loads(done.stdout)["ok"]) == (status, not status), words
    assert world.cli("--markdown", "build", "--try").stdout.startswith("###")
    for command in ("fixes", "forget"):
        assert json.loads(world.cli(command, "--json").stdout) == {"schema_version": 1, "fixes": []}
    assert world.cli("check").returncode == 2


def test_the_magics_and_settings(world, shell):
    load = f"ctypes.CDLL({str(world.unsearched()[0])!r})"
    for cell in [
        *(f"%config CudaDiag.{name} = True" for name in ("auto", "early_warning", "widgets")),
        *(f"%cudadiag {line}" for line in ("", "env", "build", "build --try", "check json")),
        *(f"%cudadiag {line}" for line in ("import json", "from os import path", "run 1")),
        "%%cudadiag explain\ntext",
        f"%%cudadiag\ntry: {load}\nexcept OSError: pass",
        *(f"%cudadiag {line}" for line in ("fix 1", "fix", "remember", "fixes", "forget", "undo")),
        f"%cudadiag run --fix {load}",
        f"%%cudadiag --fix\n{load}",
    ]:
        assert shell.run_cell(cell).success, cell


def test_a_file_of_format_1_opens_whole(world):
    """The first release wrote the file. Only its folders are changed, to this test's."""
    cuda = world.root / "cuda"
    for name in ("bin/nvcc", "lib/first", "lib/second"):
        file = native.library(cuda / f"{name}.x", **({} if WINDOWS else {"soname": ""}))
        file = native.write(cuda / name, file.read_bytes().ljust(200_000, b"\0"))
        os.utime(file, (1_700_000_000, 1_700_000_000))
        if WINDOWS:  # which adds .dll to a name without a dot
            native.write(f"{file}.dll", file.read_bytes())
    text = (Path(__file__).parents[1] / "released" / "fixes-format-1.json").read_text()
    text = text.replace('"/pc/env"', json.dumps(os.path.normcase(sys.prefix)))
    stored = native.write(
        world.root / "config" / "fixes.json", text.replace("/pc/cuda", cuda.as_posix())
    )
    builder = types.SimpleNamespace(CUDA_HOME=None)
    world.monkeypatch.setitem(sys.modules, "torch.utils.cpp_extension", builder)
    world.setenv(CUDNN_PATH=world.root / "gone")
    assert len(cd.apply_remembered()) == 4
    assert os.environ["CUDA_HOME"] == builder.CUDA_HOME == cuda.as_posix()
    assert "CUDNN_PATH" not in os.environ and os.environ["PATH"].startswith(cuda.as_posix())
    other = json.loads(stored.read_text())["environments"]["/pc/other"]
    assert world.cli("forget").stdout == "Forgot 4 fixes.\n"
    assert json.loads(stored.read_text())["environments"] == {"/pc/other": other}


def test_verdicts_and_the_json_that_came_with_them(world):
    top, dependency = world.unsearched()
    world.torch()
    reports = [cd.diagnose(top), cd.diagnose(dependency), cd.explain("nothing of note")]
    verdicts = ["problem", "ok", "cannot tell"]
    assert [r.verdict for r in reports] == [r.to_dict()["verdict"] for r in reports] == verdicts
    assert {"package", "answer", "why"} <= set(cd.env().to_dict()["packages"][0])


@pytest.mark.slow
def test_the_commands_that_install_remember_and_ask_another_python(world, shell):
    top, dependency = world.unsearched()
    for words in [
        ("install", "--yes", dependency),
        (f"--python={sys.executable}", "check", dependency),
        ("run", "--fix", "--remember", "--everywhere", sys.executable, "-c", "pass"),
        ("remember", top),
    ]:
        assert world.cli(*words).returncode == 0, words
    (dropped,) = json.loads(world.cli("forget", "1", "--json").stdout)["fixes"]
    assert {"summary", "code", "skipped"} <= set(dropped)
    assert shell.run_cell("%config CudaDiag.crash_notes = False").success
    assert shell.run_line_magic("config", "CudaDiag.crash_notes") is False


@pytest.fixture
def started(world):
    """An environment as `remember --everywhere` left it. Only its folders are this test's."""
    bare, released = Bare(world), Path(__file__).parents[1] / "released"
    library = world.root / "cuda" / "lib" / "libfirst.so.1"
    native.write(library, native.library(world.root / native.name("first", 1)).read_bytes())
    os.truncate(library, 200_000)
    os.utime(library, (1_700_000_000, 1_700_000_000))
    world.package("thing", "import ctypes; ctypes.CDLL('libfirst.so.1')")
    prefix = os.path.normcase(bare.python.parent.parent)
    name = f"_ipy_cudadiag_{zlib.crc32(os.fsencode(prefix)):08x}"
    places = {"env": prefix, "site": bare.site, "cuda/lib/libfirst.so.1": library}
    places.update(cuda=world.root / "cuda", gone=world.root / "gone")
    for source, target in {
        "fixes-optional-keys.json": world.root / "config" / "fixes.json",
        "start-up/pth.txt": bare.site / f"{name}.pth",
        **{f"start-up/{m}.py.txt": bare.site / name / f"{m}.py" for m in START_UP},
    }.items():
        text = (released / source).read_text().replace("_ipy_cudadiag_ed8d9b72", name)
        for old, new in places.items():
            text = text.replace(f"/pc/{old}", json.dumps(str(new))[1:-1])
        native.write(target, text)
    world.setenv(CUDA_HOME=world.root / "gone")
    return bare


@pytest.mark.linux
@pytest.mark.slow
def test_what_was_stored_is_found_through_a_linked_folder(started, world):
    (world.root / "link").symlink_to(world.root / "venv")
    (world.root / "venv").rename(world.root / "moved")
    (world.root / "venv").symlink_to(world.root / "moved")
    started.python = world.root / "link" / "bin" / "python"
    assert "applied 2 remembered" in started.cli("run", "-c", "pass").stderr
    assert started.run("import thing") == (0, "")
    assert started.cli("forget").stdout == "Forgot 2 fixes.\n"
    assert not list(started.site.glob("_ipy_cudadiag*"))


@pytest.mark.slow
@pytest.mark.parametrize("file", ["kept", "deleted"])
def test_a_start_up_folder_is_listed_applied_rewritten_and_forgotten(started, world, file):
    use = "import os, thing; print(os.path.basename(os.environ['CUDA_HOME']))"
    if file == "deleted":
        (world.root / "config" / "fixes.json").unlink()
    assert started.run(use) == (0, "cuda\n")
    listed = json.loads(started.cli("fixes", "--json").stdout)["fixes"]
    assert [fix["skipped"] for fix in listed] == ["", ""] and "libfirst" in listed[1]["code"]
    assert "every Python" in started.cli("remember", "--everywhere").stdout
    assert started.run(use) == (0, "cuda\n")
    assert started.cli("forget", "1").stdout == "Forgot 1 fix.\n"
    assert started.run(use) == (0, "gone\n")
    assert started.cli("forget").stdout == "Forgot 1 fix.\n"
    assert started.run(use)[0] == 1 and not list(started.site.glob("_ipy_cudadiag*"))


def test_an_import_record_of_format_1(world):
    from ipy_cudadiag.machine import record

    text = (Path(__file__).parents[1] / "released" / "imported-format-1.json").read_text()
    file = Path(record.path(sys.prefix))
    native.write(file, text.replace('"/env"', json.dumps(sys.prefix)))
    world.torch("2.4.1")
    said = world.cli("changes").stdout
    assert said.startswith("Since torch last imported well:") and "torch 2.1.0 became 2.4.1" in said
    assert "CUDA_VISIBLE_DEVICES 0 was removed" in said
