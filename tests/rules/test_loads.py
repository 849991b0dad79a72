"""Real failing loads of compiled libraries, and their fixes, on whichever system runs the test."""

import ctypes
import importlib
import os
import sys

import pytest

import ipy_cudadiag as cd

from ..support import native
from ..support.native import WINDOWS
from ..support.world import SEARCH_VARIABLE, codes, errors, failed_load, failure

ODD = "My Libs & Bob's 中文 (x86)"


def test_one_fix_cures_a_chain_across_folders(world):
    deep = native.library(world.wheel_folder("deep") / world.name("deep"))
    middle = native.library(world.wheel_folder("middle") / world.name("middle"), [deep.name])
    top = native.library(world.root / "app" / world.name("top"), [middle.name])
    error = failed_load(top)
    report = cd.diagnose(error)
    assert errors(report) == [["not-searched", [middle.name]]]
    assert report.findings[0].library == middle.name
    frame = report.to_frame()
    assert list(frame.columns) == ["library", "needed_by", "status", "version", "path", "found_by"]
    assert frame.values[:, [0, 1, 2, 4]].tolist() == [
        [top.name, "", "blocked", str(top)],
        [middle.name, top.name, "not searched", str(middle)],
        [deep.name, middle.name, "not searched", str(deep)],
    ]
    assert cd.last_report() is None
    assert report.apply() is report.findings[0].fixes[0]
    assert cd.diagnose(error).ok
    assert ctypes.CDLL(str(top)).hello() == 42


def test_the_same_error_after_a_fix_is_not_an_all_clear(world):
    _, dependency = world.unsearched()
    before = failed_load(dependency.name)
    repeat = failed_load(dependency.name)
    cd.diagnose(before).apply()
    assert cd.diagnose(before).ok
    assert (codes(cd.diagnose(repeat)) == ["unexplained"]) == WINDOWS  # on Linux it is now loaded


def test_odd_folder_names_and_a_careless_path_work_in_table_fix_and_code(world):
    dependency = native.library(world.root / ODD / world.name("dep"))
    top = native.library(world.root / "app" / world.name("top"), [dependency.name])
    world.put_on(SEARCH_VARIABLE, "", world.root / "nowhere", f'"{dependency.parent}"', "", '"')
    report = cd.diagnose(failed_load(top))
    assert str(dependency.parent) in report.to_text()
    assert "Bob&#x27;s 中文" in report._repr_html_()
    script = "exec(fix); answer(ctypes.CDLL(top).hello())"
    assert world.python(script, fix=report.findings[0].fixes[0].code, top=top) == [42]
    report.apply()
    assert ctypes.CDLL(str(top)).hello() == 42


def test_a_failed_import_is_fixed_and_imports_whole_the_second_time(world):
    _, dependency = world.unsearched()
    name = world.module("package")
    folder = world.package(name, "from . import helper\nfrom . import _core", helper="")
    native.extension(folder, "_core", [dependency.name])
    report = cd.diagnose(failure(importlib.import_module, name))
    assert errors(report) == [["not-searched", [dependency.name]]]
    report.apply()
    assert f"{name}.helper" not in sys.modules
    assert {"helper", "_core"} <= set(vars(importlib.import_module(name)))


def test_a_half_started_package_needs_a_restart(world):
    _, dependency = world.unsearched()
    name = world.module("package")
    folder = world.package(name, "from . import _first, _second")
    native.extension(folder, "_first")
    native.extension(folder, "_second", [dependency.name])
    report = cd.diagnose(failure(importlib.import_module, name))
    assert "Restart the kernel, and run this before anything else" in report.to_text()
    report.apply()
    assert f"{name}._first" in sys.modules


@pytest.mark.parametrize("wrapper", ["from error", "from None", "later"])
def test_a_wrapped_failure_is_recognised(world, wrapper):
    top, dependency = world.unsearched()
    raising = f"    raise RuntimeError('no backend') {wrapper}"
    raising = "    text = str(error)\nraise RuntimeError(text)" if wrapper == "later" else raising
    code = f"try:\n    ctypes.CDLL(path)\nexcept OSError as error:\n{raising}"
    error = failure(exec, code, {"ctypes": ctypes, "path": str(top)})
    assert errors(cd.diagnose(error)) == [["not-searched", [dependency.name]]]


@pytest.mark.parametrize("bare", [False, True])
def test_a_cffi_load_is_fixed_under_its_own_rule(world, bare):
    import cffi

    top, dependency = world.unsearched()
    target = dependency.name if bare else str(top)
    report = cd.diagnose(failure(cffi.FFI().dlopen, target))
    assert errors(report) == [["not-searched", [dependency.name]]]
    report.apply()
    assert cffi.FFI().dlopen(target)


@pytest.mark.parametrize(
    "code",
    [
        "open('data.csv')",
        "open('libfoo.so')",
        "import nmupy",
        "from _ctypes import nothing",
        "import ctypes; ctypes.CDLL(None).nothing",
        "import subprocess; subprocess.run(['no-such-program'])",
        "raise ValueError('Could not locate settings.dll.')",
    ],
)
def test_other_errors_are_not_recognised(world, code):
    report = cd.diagnose(failure(exec, code))
    assert codes(report) == ["not-recognised"] and not report.ok
    with pytest.raises(cd.FixError):
        report.apply()


def test_a_library_that_is_nowhere_is_missing_and_withholds_the_other_fix(world):
    _, dependency = world.unsearched()
    top = native.library(world.root / world.name("top"), [dependency.name, world.name("gone")])
    report = cd.diagnose(failed_load(top))
    assert errors(report) == [
        ["missing", [world.name("gone")]],
        ["not-searched", [dependency.name]],
    ]
    assert not any(fix.live for finding in report.findings for fix in finding.fixes)


def test_a_path_that_does_not_exist(world):
    report = cd.diagnose(failed_load(world.root / world.name("gone")))
    assert codes(report) == ["missing"] and "There is no file" in report.findings[0].summary


@pytest.mark.parametrize("damage", ["empty", "junk", "32-bit", "folder"])
def test_a_bad_file_is_named(world, damage):
    bad = world.root / "app" / world.name("bad")
    top = native.library(
        bad.with_name(world.name("top")), [bad.name], **({} if WINDOWS else {"runpath": "$ORIGIN"})
    )
    if damage == "32-bit":
        native.library(bad, bits=32)
    elif damage == "folder":
        bad.mkdir()
    else:
        native.write(bad, b"" if damage == "empty" else b"<html>404</html>" * 20)
    assert errors(cd.diagnose(failed_load(top))) == [["bad-file", [bad.name]]]
    good = native.library(world.wheel_folder("good") / bad.name)
    report = cd.diagnose(failed_load(top))
    assert errors(report) == [["shadowed", [bad.name]]] and str(good) in report.to_text()
    report.apply()
    assert ctypes.CDLL(str(top)).hello() == 42


def test_a_truncated_copy_is_never_offered_nor_preloaded(world):
    top, dependency = world.unsearched()
    fix = cd.diagnose(failed_load(top)).findings[0].fixes[0]
    dependency.write_bytes(dependency.read_bytes()[:1100])
    report = cd.diagnose(failed_load(top))
    assert codes(report) == ["missing"] and "truncated" in report.to_text()
    if not WINDOWS:
        with pytest.raises(cd.FixError, match="truncated"):
            cd.apply(fix)


def test_each_install_that_would_do_is_an_alternative(world):
    name = world.name("dep")
    first, second = (native.library(world.wheel_folder(f) / name, exports=["wanted"]) for f in "ab")
    native.library(world.wheel_folder("c") / name, [world.name("gone")], ["wanted"])
    native.library(world.wheel_folder("d") / name, exports=["other"])
    top = native.library(world.root / world.name("top"), {name: ["wanted"]})
    live = [fix for fix in cd.diagnose(failed_load(top)).findings[0].fixes if fix.live]
    assert sorted(os.path.dirname(fix.files[0]) for fix in live) == [
        str(first.parent),
        str(second.parent),
    ]


def test_a_failure_that_the_files_do_not_explain_says_so(world):
    top = native.library(world.root / "app" / world.name("top"), [world.name("dep")])
    error = failed_load(top)
    native.library(world.searched(world.root / "new") / world.name("dep"))
    world.state.update({} if WINDOWS else {"started": 0})
    report = cd.diagnose(error)
    assert codes(report) == ["unexplained"] and report.findings[0].library is None


@pytest.mark.parametrize(
    "where", ["record", "bare package", "toolkit", "variable", "prefix", "user base"]
)
def test_copies_are_found_where_people_keep_them(world, where):
    under = "bin" if WINDOWS else "lib"
    prefix = world.root / "prefix" / ("Library" if WINDOWS else "") / under
    folder = {
        "record": world.site / "other" / "a" / "b" / "c" / "d" / "e",
        "bare package": world.site / "other" / "libs",
        "toolkit": world.toolkit("13.0", nvcc=False)
        / ("bin/x64" if WINDOWS else "targets/x86_64-linux/lib"),
        "variable": world.root / "somewhere" / under,
    }.get(where, prefix)
    dependency = native.library(folder / world.name("dep"))
    world.setenv(CUDA_PATH_V11_8=world.root / "somewhere")
    if where == "record":
        world.record("other", "1.0", "other")
    if folder == prefix:
        world.state[where.replace(" ", "_")] = str(world.root / "prefix")
    assert errors(cd.diagnose(failed_load(dependency.name))) == [
        ["not-searched", [dependency.name]]
    ]


@pytest.mark.slow
def test_the_extension_works_while_numpy_is_broken(world, start_kernel):
    _, dependency = world.unsearched()
    native.extension(
        world.package("numpy", "from . import _multiarray_umath"),
        "_multiarray_umath",
        [dependency.name],
    )
    kernel = start_kernel()
    assert kernel.run("%load_ext ipy_cudadiag").status == "ok"
    assert kernel.run("import numpy").codes == ["not-searched"]
    assert kernel.run("%cudadiag fix\nimport numpy").status == "ok"


@pytest.mark.parametrize("bad", [None, 3, "", "a\0b"])
def test_bad_arguments_get_a_clear_error(bad):
    with pytest.raises((TypeError, ValueError), match="path"):
        cd.diagnose(bad)


def test_undo_without_a_fix(world):
    with pytest.raises(cd.FixError, match="nothing to undo"):
        cd.undo()
