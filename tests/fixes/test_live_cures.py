"""Cures for failures that take a running program to show."""

import ctypes
import itertools
import json
import subprocess
import sys
from functools import partial

import pytest

import ipy_cudadiag as cd
from ipy_cudadiag.api import answers
from ipy_cudadiag.evidence import exceptions
from ipy_cudadiag.rules.questions import failure as of_a_failure

from ..support import native
from ..support.environments import Environment
from ..support.world import codes, failure

pytestmark = pytest.mark.linux


def report_of(world, source):
    done = world.cli("run", "--json", native.write(world.root / "train.py", source))
    return json.loads(done.stdout)


def test_a_runtime_that_is_tried_under_several_names_gets_one_install(world):
    """As mpi4py 4.1 does: in the environment's lib folder, then by name."""
    source = f"""
import ctypes, os
errors = ["cannot load MPI library"]
for folder in ({str(world.root)!r}, ""):
    for name in ("libmpi.so", "libmpi.so.12", "libmpi.so.40"):
        try:
            ctypes.CDLL(os.path.join(folder, name))
        except OSError as error:
            errors.append(str(error))
raise RuntimeError("\\n".join(errors))
"""
    (finding,) = report_of(world, source)["findings"]
    assert finding["fixes"][0]["code"].endswith(" mpich")


@pytest.mark.host
@pytest.mark.big
def test_mpi4py_is_cured_by_one_runtime(world):
    environment = Environment.venv(world, "mpi4py==4.1.0")
    with environment.kernel() as kernel:
        assert "install mpich" in kernel.run("from mpi4py import MPI").shown
        kernel.click("Install…")
        kernel.click("Install now")
        assert "The re-run succeeded." in kernel.html and "openmpi" not in kernel.html
        assert any("cd-ok" in state.get("_dom_classes", ()) for state in kernel.widgets.values())
        assert "Install…" not in kernel.buttons.values()


def error_of_trying(*paths):
    return RuntimeError("\n".join(str(failure(ctypes.CDLL, str(path))) for path in paths))


def test_of_the_names_that_were_tried_only_the_nearest_to_loading_counts(world):
    script, old, new = (world.root / f"libpart.so{ending}" for ending in ("", ".1", ".2"))
    native.write(script, "INPUT(libpart.so.1)\n")
    assert codes(cd.diagnose(error_of_trying(script, old, new))) == ["missing"]
    native.library(old, [world.name("below")])
    error = failure(ctypes.CDLL, str(new))
    error.__context__ = failure(ctypes.CDLL, str(old))
    (finding,) = cd.diagnose(error).findings
    assert finding.libraries == (world.name("below"),)


def test_tried_names_are_cured_when_any_one_of_them_loads(world):
    choices = itertools.product(("absent", "script", "junk", "library"), repeat=3)
    for number, kinds in enumerate(choices):
        paths = [world.root / str(number) / f"libpart.so.{version}" for version in range(3)]
        evidence = exceptions.read(error_of_trying(*paths))._replace(since_fixed=True)
        for path, kind in zip(paths, kinds):
            if kind == "library":
                native.library(path)
            elif kind != "absent":
                native.write(path, "INPUT(libpart.so.9)" if kind == "script" else "junk")
        found = answers.ask(partial(of_a_failure.diagnose, evidence=evidence)).diagnosis
        assert found.ok == ("library" in kinds), kinds


def test_like_names_in_a_log_are_not_alternatives(world):
    old, new = (world.root / f"libpart.so.{number}" for number in (1, 2))
    log = str(error_of_trying(old, new))
    native.library(old)
    error = failure(
        subprocess.run, ["sh", "-c", 'echo "$0"; false', log], check=True, capture_output=True
    )
    for report in (cd.explain(log), cd.diagnose(error)):
        assert any(new.name in finding.libraries for finding in report.findings)


def test_a_linker_script_is_not_to_be_reinstalled(world):
    script = native.write(world.root / "libm.so", "/* GNU ld script\n*/\nGROUP ( libm.so.6 )\n")
    (finding,) = cd.diagnose(failure(ctypes.CDLL, str(script))).findings
    assert "is a linker script" in finding.summary and "not damaged" in finding.fixes[0].summary


def test_a_module_with_a_build_for_each_runtime_is_not_for_another_python(world):
    folder = world.package("chooser", "import ctypes\nctypes.CDLL(None)\nNAME = 'MPI'")
    tag = f"cpython-3{sys.version_info[1]}-x86_64-linux-gnu"
    for runtime in ("mpich", "openmpi"):
        native.library(folder / f"MPI.{runtime}.{tag}.so", [world.name(runtime)])
    world.record("chooser", "4.1.0", "chooser")
    report = cd.diagnose("chooser")
    assert (report.verdict, codes(report)) == ("cannot tell", [])


def test_a_child_is_not_told_to_restart_the_kernel(world):
    for name, version in (("first", "V1"), ("second", "V2")):
        folder = world.package(name, "from . import _core")
        native.library(folder / "libshared.so.1", exports=["f@V1", f"g@{version}"])
        native.extension(folder, "_core", {"libshared.so.1": [f"g@{version}"]}, runpath="$ORIGIN")
    (finding,) = report_of(world, "import first, second")["findings"]
    assert finding["code"] == "already-loaded" and "restart" not in json.dumps(finding).lower()
    order, preload, variable = (fix["code"] for fix in finding["fixes"])
    assert order == "import second\nimport first" and variable.startswith("LD_PRELOAD=/")
    assert world.run("-c", f"{preload}\nimport second").returncode == 0


def test_a_hidden_torch_lends_no_library_to_the_one_in_use(world):
    own = world.torch() / "lib"
    native.library(own / "libc10_cuda.so")
    native.write(world.root / "other" / "torch" / "__init__.py", "")
    world.paths.insert(0, world.root / "other")
    addon = world.package("addon", "import torch\nfrom . import _core")
    native.extension(addon, "_core", ["libc10_cuda.so"])
    (finding,) = report_of(world, "import addon")["findings"]
    assert finding["summary"].startswith("Two copies of torch")
    assert [fix["live"] for fix in finding["fixes"]] == [False]


def test_cupy_13_is_not_taken_to_look_in_the_wheels_that_its_source_names(world):
    source = "from . import _core  # CDLL, listdir\nNCCL = 'nvidia/nccl/lib/libnccl.so.2'"
    library = native.library(world.wheel_folder("cu13") / world.name("rtc"))
    native.extension(world.package("cupy", source), "_core", [library.name])
    assert "not-searched" in codes(cd.diagnose("cupy"))
