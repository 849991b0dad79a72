"""Several targets in one check, and a kernel's reports as text."""

import json

import pytest

import ipy_cudadiag as cd

from ..support import native
from ..support.world import errors


@pytest.fixture
def packages(world):
    """One that loads, and one that does not."""
    _, dependency = world.unsearched()
    good, bad = world.module("good"), world.module("bad")
    native.extension(world.package(good, "from . import _core"), "_core")
    native.extension(world.package(bad, "from . import _core"), "_core", [dependency.name])
    return good, bad, [["not-searched", [dependency.name]]]


@pytest.mark.parametrize("line", ["{0} {1}", "{1}, {0}  # why?", "'{0}' \"{1}\" {0}"])
def test_one_fault_among_several_targets_is_found_and_fixed(run, packages, line):
    good, bad, fault = packages
    shown = run(f"%cudadiag check {line.format(good, bad)}")
    assert errors(cd.last_report()) == fault and good in shown
    assert "Now run your code again" in run("%cudadiag fix")
    shown = run(f"%cudadiag check {line.format(good, bad)}")
    assert "OK:" in shown and good in shown and bad in shown


def test_an_unknown_target_beside_a_sound_one_is_no_ok(run, packages):
    run(f"%cudadiag check {packages[0]} nonsense")
    assert cd.last_report().verdict == "cannot tell"


@pytest.mark.parametrize("quote", ["", '"'])
def test_a_path_with_spaces_is_one_target(run, world, quote):
    path = native.library(world.root / "my own, too" / world.name("x"))
    assert "OK:" in run(f"%cudadiag check {quote}{path}{quote}")
    run(f"%cudadiag check {quote}{path.with_name(world.name('gone'))}{quote}")
    assert errors(cd.last_report()) == [["missing", [world.name("gone")]]]


def test_a_full_path_after_another_word_is_a_target_of_its_own(run, world, packages):
    run(f"%cudadiag check {packages[1]} {world.root / world.name('gone')}")
    assert sorted(errors(cd.last_report())) == [["missing", [world.name("gone")]], *packages[2]]


def test_several_targets_in_a_shell(world, packages):
    assert world.cli_errors("check", *packages[:2]) == packages[2]


def test_a_kernel_prints_markdown_and_json(run, load):
    assert run("%cudadiag env --markdown").endswith(cd.last_report().to_markdown() + "\n")
    run(load)
    assert (
        json.loads("{" + run("%cudadiag --json").partition("{")[2])["findings"][0]["code"]
        == "not-searched"
    )
    assert "Applied:" in run("%cudadiag fix")
    assert "**Problem**" in run(
        "%%cudadiag explain --markdown\nTorch not compiled with CUDA enabled"
    )
    assert "Choose one" in run("%cudadiag env --json --markdown")
    assert "x --json y" in run("%cudadiag run print('x --json y')")
