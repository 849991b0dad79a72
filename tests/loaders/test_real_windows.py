"""What only Windows itself can show, since Wine's loader differs there."""

import ctypes
import os

import pytest

import ipy_cudadiag as cd

from ..support.native import dll
from ..support.world import errors, failed_load

pytestmark = [pytest.mark.windows, pytest.mark.real_windows]


@pytest.mark.parametrize(("wanted", "numbers"), [("newer", {127}), (99, {127, 182})])
def test_a_missing_name_or_ordinal(world, wanted, numbers):
    old = dll(world.root / "old" / world.name("dep"), version="1.0.0.0")
    top = dll(world.root / "app" / world.name("top"), {old.name: [wanted]})
    with os.add_dll_directory(str(old.parent)):
        error = failed_load(top)
        assert error.winerror in numbers
        assert errors(cd.diagnose(error)) == [["missing-symbol", [old.name]]]
        new = dll(world.root / "new" / old.name, exports=["newer @99"], version="2.0.0.0")
        world.put_on("PATH", new.parent)
        report = cd.diagnose(failed_load(top))
        assert errors(report) == [["shadowed", [old.name]]]
        report.apply()
        assert ctypes.CDLL(str(top)).hello() == 42


@pytest.mark.parametrize("fault", ["32-bit", "damaged"])
def test_error_193_names_the_dependency(world, fault):
    dependency = dll(world.root / world.name("dep"), bits=32 if fault == "32-bit" else 64)
    if fault == "damaged":
        dependency.write_bytes(dependency.read_bytes()[:600])
    error = failed_load(dll(world.root / world.name("top"), [dependency.name]))
    assert error.winerror == 193
    assert errors(cd.diagnose(error)) == [["bad-file", [dependency.name]]]


def test_a_known_dll_wins_over_a_copy_beside_the_library(world):
    """In a new process, where that library is not loaded yet."""
    dll(world.root / "app" / "comdlg32.dll", bits=32)
    top = dll(world.root / "app" / world.name("top"), {"comdlg32.dll": ["GetFileTitleW"]})
    script = """
    from ipy_cudadiag.loaders import current_process
    known = "comdlg32.dll" in current_process().known_dlls
    answer(known, cd.diagnose(top).ok, ctypes.CDLL(top).hello())
    """
    assert world.python(script, top=top) == [True, True, 42]


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_added_folders_the_predicted_one_wins(world, order):
    name = world.name("dep")
    copies = [dll(world.root / folder / name) for folder in ("first", "second")[::order]]
    top = dll(world.root / "app" / world.name("top"), [name])
    script = """
    from ipy_cudadiag.loaders import current_process
    os.add_dll_directory(os.path.dirname(one))
    os.add_dll_directory(os.path.dirname(other))
    predicted = [row["path"] for row in cd.diagnose(top).to_dict()["libraries"] if row["library"] == name]
    ctypes.CDLL(top)
    (loaded,) = (path for path in current_process().loaded if path.endswith(name))
    answer(os.path.samefile(predicted[0], loaded))
    """
    assert world.python(script, one=copies[0], other=copies[1], top=top, name=name) == [True]
