"""The architectures in a file, against cuobjdump; and the verdicts that follow from them."""

import re
import struct
import subprocess
from collections import Counter

import pytest

import ipy_cudadiag as cd
from ipy_cudadiag import binaries
from ipy_cudadiag.binaries import gpu_code

from ..support import native, wheels
from ..support.world import codes, errors


def ours(path):
    code = gpu_code.read(binaries.read(str(path), "windows" if path.suffix == ".dll" else "linux"))
    found = Counter()
    for targets, count in code.containers.items():
        for target in targets:
            found[target.architecture, target.suffix, bool(target.ptx)] += count
    return found


def as_elf(dll, folder):
    """cuobjdump does not read Windows files, so it gets their section of GPU code."""
    cut = ["x86_64-w64-mingw32-objcopy", "-O", "binary", "-j", ".nv_fatb", dll, "code"]
    wrap = "objcopy -I binary -O elf64-x86-64 --rename-section .data=.nv_fatbin code code.o"
    for command in (cut, wrap.split()):
        subprocess.run(command, cwd=folder, check=True)
    return folder / "code.o"


def theirs(path, old=False):
    tool = wheels.folder("cuobjdump") / "nvidia" / "cu13" / "bin" / "cuobjdump"
    tool = wheels.OLD_CUOBJDUMP if old else tool
    listing = subprocess.check_output([tool, "-lelf", "-lptx", path], text=True)
    entries = re.findall(r"sm_(\d+)([af]?)\.(cubin|ptx)", listing)
    if old:  # it takes a flag of old files for the suffix, which began with sm_90
        entries = [(number, suffix * (int(number) >= 90), kind) for number, suffix, kind in entries]
    return Counter((int(number), suffix, kind == "ptx") for number, suffix, kind in entries)


@pytest.mark.linux
@pytest.mark.wheels("cuobjdump", "onnxruntime", "gpu-builds", "faiss-gpu", "cu11")
@pytest.mark.parametrize(
    ("system", "name", "pattern"),
    [
        ("linux", "onnxruntime", "*providers_cuda.so"),
        ("linux", "gpu-builds", "libxgboost.so"),
        ("linux", "gpu-builds", "libctranslate2*"),
        ("linux", "faiss-gpu", "libfaiss*"),
        ("linux", "cu11", "libcublas.so.11"),
        ("windows", "dgl", "dgl.dll"),
        ("windows", "onnxruntime", "*providers_cuda.dll"),
    ],
)
def test_real_wheels(tmp_path, system, name, pattern):
    (path,) = wheels.folder(name, system).rglob(pattern)
    listed = as_elf(path, tmp_path) if system == "windows" else path
    assert ours(path) == theirs(listed, old=name in ("cu11", "dgl")) and len(ours(path)) > 1


@pytest.mark.linux
@pytest.mark.wheels("cuobjdump", "nvcc")
@pytest.mark.parametrize("options", [[], ["-Xfatbin=-compress-all"], ["-rdc=true"]])
def test_what_nvcc_builds(world, options):
    root = wheels.folder("nvcc") / "nvidia" / "cu13"
    source = native.write(world.root / "a.cu", "__global__ void one(float *x) { *x = 1; }\n")
    targets = ["75,code=sm_75", "80,code=compute_80", "90a,code=sm_90a", "100f,code=sm_100f"]
    command = [root / "bin" / "nvcc", "-shared", "-Xcompiler=-fPIC", f"-L{root / 'lib'}", *options]
    command += [f"-gencode=arch=compute_{target}" for target in targets]
    subprocess.run([*command, source, "-o", world.root / "a.so"], check=True)
    found = ours(world.root / "a.so")
    assert {key[::2] for key in found} == {key[::2] for key in theirs(world.root / "a.so")}
    assert {(90, "a", False), (100, "f", False)} < set(found)
    code = gpu_code.read(binaries.read(str(world.root / "a.so"), "linux"))
    assert {target.ptx for target in code.targets} <= {(), (9, 0)}  # CUDA 13.0's


@pytest.mark.windows
@pytest.mark.wheels("mxnet")
def test_a_packed_section_does_not_tell():
    assert ours(wheels.folder("mxnet") / "mxnet" / "libmxnet.dll") == {}


def test_a_damaged_section_claims_nothing(world):
    data = native.library(world.root / native.name("x"), gpu="75 86").read_bytes()
    start = data.index(struct.pack("<I", 0xBA55ED50))
    for offset in (0, 6, 8, 15, 20, 31):
        damaged = bytearray(data)
        damaged[start + offset] = 0 if offset in (6, 20) else 0xFF
        path = native.write(world.root / native.name(f"x{offset}"), bytes(damaged))
        assert ours(path) == {}, offset


def unlisted(world, gpu, name="thing-cu12", **more):
    folder = world.package("thing", "from . import _core")
    native.extension(folder, "_core", gpu=gpu)
    for file, code in more.items():
        native.library(folder / native.name(file), gpu=code)
    world.record(name, "1.0", "thing")


@pytest.mark.parametrize(
    ("code", "gpu", "driver", "verdict", "found"),
    [
        ("70 80", (8, 6), 12040, "ok", []),
        ("86", (8, 0), 12040, "problem", ["gpu-unsupported"]),
        ("70 80", (9, 0), 12040, "problem", ["gpu-unsupported"]),
        ("70 80 80/8.4", (9, 0), 12040, "ok", []),
        ("70 80 80/8.7", (9, 0), 12040, "problem", ["driver-too-old"]),
        ("90a", (9, 0), 12040, "ok", []),
        ("100a", (10, 3), 13000, "problem", ["gpu-unsupported"]),
        ("100f", (10, 3), 13000, "ok", []),
        ("80", (8, 7), 12040, "problem", ["gpu-unsupported"]),
        ("80", (8, 7), 13000, "cannot tell", []),
        ("80", (8, 0), 11080, "problem", ["driver-too-old"]),
        ("packed", (8, 0), 12040, "cannot tell", []),
    ],
)
@pytest.mark.portable
def test_an_unlisted_package_is_judged_by_its_files(
    world, no_driver, code, gpu, driver, verdict, found
):
    unlisted(world, code)
    world.with_driver(cuda=driver, gpus=[("Some GPU", *gpu)])
    world.state["sys_path"] = (str(world.site),)
    for report in (cd.diagnose("thing"), cd.env()):
        assert (report.verdict, codes(report)) == (verdict, found)
    assert [use["package"] for use in cd.env().to_dict()["packages"]] == ["thing-cu12 1.0"]


def test_the_extension_that_lacks_the_code_is_named_and_not_torch(world, no_driver):
    native.library(world.torch(cuda="12.8") / "lib" / native.name("big"), gpu="80 90 120")
    unlisted(world, "80 90", name="thing")
    world.with_driver(cuda=12080, gpus=[("RTX 5070", 12, 0)])
    error = RuntimeError("CUDA error: no kernel image is available for execution on the device")
    assert errors(cd.diagnose(error)) == [["gpu-unsupported", [f"_core{native.EXTENSION}"]]]


def test_a_file_for_another_kind_of_gpu_is_no_alarm(world, no_driver):
    unlisted(world, "80 86 89 90", attention_sm90="90", hopper="90a")
    world.with_driver()
    assert cd.diagnose("thing").verdict == "ok"
