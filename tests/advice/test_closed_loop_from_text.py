"""Breaks a real environment, gives only its error to `explain`, and runs the command that prints.

The wheels of torch, and of what is built on it, are small stand-ins on loopback.
"""

import json

import pytest

from ..support import native
from ..support.environments import Environment, Index

pytestmark = [pytest.mark.host, pytest.mark.linux, pytest.mark.big]
NUMPY_2 = "numpy==2.0.2"
SMI = "| NVIDIA-SMI 470.82.01    Driver Version: 470.82.01    CUDA Version: 11.4 |\n"


def cure(environment, code, along=""):
    """`along` is what the user pastes with the error."""
    failed = environment.attempt(environment.python, "-c", code)
    assert failed.returncode
    away = environment.prefix.rename(environment.prefix.with_name("away"))  # as on another machine
    index = environment.variables.get("IPY_CUDADIAG_TORCH_INDEX", "")
    said = (failed.stderr + along).encode()
    report = environment.world.cli("explain", "--json", stdin=said, IPY_CUDADIAG_TORCH_INDEX=index)
    away.rename(environment.prefix)
    command = json.loads(report.stdout)["findings"][0]["fixes"][0]["code"]
    assert command, report.stdout
    again = environment.attempt("bash", "-ec", f'{command}\n"$0" -c "$1"', environment.python, code)
    assert again.returncode == 0, (failed.stderr, command, again.stderr)


def test_a_wheel_that_was_built_for_numpy_1(world):
    cure(Environment.venv(world, NUMPY_2, "cftime==1.6.2"), "import cftime")


@pytest.mark.parametrize(
    "source",
    [
        "import numpy\nnumpy.float_",
        "import ctypes\nctypes.CDLL('libcudart.so.11.0')",
        "import ctypes\nctypes.CDLL('libnvjpeg.so.12')",
    ],
    ids=["written for NumPy 1", "the runtime of CUDA 11", "a library of CUDA 12"],
)
def test_a_package_of_ones_own(world, source):
    environment = Environment.venv(world, *[NUMPY_2] * ("numpy" in source))
    site = next(environment.prefix.glob("lib/*/site-packages"))
    native.write(site / "gsplat" / "__init__.py", source)
    cure(environment, "import gsplat")


@pytest.fixture
def index(world):
    made = Index(world.root / "index")
    yield made
    made.close()


def add_torch(index, version, tag, vision, check="pass", requires=()):
    """With its companions. `check` runs when the GPU is used."""
    source = f"__version__ = '{version}+{tag}'\ndef use_gpu():\n    {check}\n"
    fits = f"import torch\nif torch.__version__ != '{version}+{tag}':\n    raise RuntimeError('operator torchvision::nms does not exist')"
    index.add("torchaudio", f"{version}+{tag}", {}, under=tag)
    return (
        index.add("torch", f"{version}+{tag}", {"torch/__init__.py": source}, requires, tag),
        index.add("torchvision", f"{vision}+{tag}", {"torchvision/__init__.py": fits}, under=tag),
    )


@pytest.mark.parametrize(
    ("tag", "error", "along", "right"),
    [
        ("cpu", "Torch not compiled with CUDA enabled", SMI, ("2.4.1", "cu118", "0.19.1")),
        (
            "cu121",
            "The NVIDIA driver on your system is too old (found version 11040)",
            "",
            ("2.4.1", "cu118", "0.19.1"),
        ),
        (
            "cu121",
            "CUDA error: no kernel image is available for execution on the device",
            "GPU 0: NVIDIA GeForce RTX 5090\n",
            ("2.7.1", "cu128", "0.22.1"),
        ),
    ],
    ids=["a CPU-only torch", "an old driver", "a new GPU"],
)
def test_another_build_of_torch(world, index, tag, error, along, right):
    wrong = add_torch(index, "2.4.1", tag, "0.19.1", f"raise RuntimeError({error!r})")
    add_torch(index, *right)
    environment = Environment.venv(world, *wrong, index=index)
    cure(environment, "import torch, torchvision; torch.use_gpu()", along + environment.pip("list"))


def test_torchvision_for_another_torch(world, index):
    torch, _ = add_torch(index, "2.4.1", "cu121", "0.19.1")
    _, vision = add_torch(index, "2.3.1", "cu121", "0.18.1")
    environment = Environment.venv(world, torch, vision, index=index)
    cure(environment, "import torchvision", environment.pip("list"))
    assert environment.versions()["torch"] == "2.4.1+cu121"


def test_xformers_for_another_torch(world, index):
    torch, _ = add_torch(index, "2.3.1", "cu121", "0.18.1")
    said = "xFormers was built for:\n    PyTorch 2.1.2+cu121 with CUDA 1201 (you have 2.3.1+cu121)"
    old = index.add(
        "xformers", "0.0.23.post1", {"xformers/__init__.py": f"raise ImportError({said!r})"}
    )
    for version in ("0.0.27", "0.0.28"):
        index.add(
            "xformers",
            version,
            {"xformers/__init__.py": f"assert '{version}' == '0.0.27'"},
            under="cu121",
        )
    cure(Environment.venv(world, torch, old, index=index), "import xformers")


def test_a_triton_that_torch_does_not_pin(world, index):
    check = "from triton import triton_key"
    torch, _ = add_torch(index, "2.8.0", "cu128", "0.23.0", check, ["triton==3.4.0"])
    index.add("triton", "3.4.0", {"triton/__init__.py": "triton_key = 1"})
    newer = index.add("triton", "3.5.0", {"triton/__init__.py": ""})
    cure(
        Environment.venv(world, "--no-deps", torch, newer, index=index),
        "import torch; torch.use_gpu()",
    )


def test_the_cpu_flavour_of_a_package(world, index):
    said = "CUDA execution provider is not enabled in this build"
    cpu = index.add(
        "onnxruntime", "1.22.0", {"onnxruntime/__init__.py": f"raise RuntimeError({said!r})"}
    )
    index.add("onnxruntime-gpu", "1.22.0", {"onnxruntime/__init__.py": "GPU = 1"})
    environment = Environment.venv(world, cpu, index=index)
    cure(environment, "from onnxruntime import GPU")
    assert "onnxruntime" not in environment.versions()


def test_a_jaxlib_that_is_too_new_goes_back_and_jax_stays(world):
    environment = Environment.venv(world, "jax==0.4.26", "jaxlib==0.4.38")
    before = environment.versions()
    cure(environment, "import jax")
    assert environment.versions() == {**before, "jaxlib": "0.4.26"}
