"""The planner: one command for one machine, however it is known, and only of builds that exist."""

import random
import re
import shutil

import pytest

import ipy_cudadiag as cd
from ipy_cudadiag.advice import offers, planner
from ipy_cudadiag.advice.planner import Facts
from ipy_cudadiag.evidence import text
from ipy_cudadiag.knowledge import extensions, releases, support, torch_builds
from ipy_cudadiag.knowledge.goals import ForTorch, GpuBuild, Libraries, Torch, Upgrade
from ipy_cudadiag.machine import Machine
from ipy_cudadiag.machine.driver import Driver, Gpu
from ipy_cudadiag.machine.metadata import release, requirement, satisfies
from ipy_cudadiag.model import InstallFix
from ipy_cudadiag.rules.engine.cures import Cures

from ..support import native
from ..support.native import WINDOWS

pytestmark = pytest.mark.portable
V100, RTX_3060 = Gpu("Tesla V100", (7, 0)), Gpu("GeForce RTX 3060", (8, 6))
GPUS = [
    Gpu("Tesla K80", (3, 7)),
    Gpu("GeForce GTX 970", (5, 2)),
    Gpu("GeForce GTX 1080", (6, 1)),
    V100,
    RTX_3060,
    Gpu("H100", (9, 0)),
    Gpu("GeForce RTX 5090", (12, 0)),
]
DRIVERS = [(11, 4), (11, 8), (12, 2), (12, 4), (12, 8), (13, 0), (13, 2)]
TORCHES = [version for version in releases.TORCH if torch_builds.of(version)]
OTHERS = {
    "onnxruntime": [
        ("onnxruntime", "1.17.3"),
        ("onnxruntime", "1.22.0"),
        ("onnxruntime", "1.30.0"),
    ],
    "tensorflow": [("tensorflow", "2.13.0"), ("tensorflow", "2.16.1"), ("tensorflow", "2.20.0")],
    "jax": [("jax", "0.4.13"), ("jax", "0.4.26"), ("jax", "0.7.2")],
    "faiss": [("faiss-cpu", "1.9.0")],
    "xgboost": [("xgboost-cpu", "2.1.4")],
}
BASE = {
    "pip": "24.0",
    "numpy": "1.26.4",
    "six": "1.16.0",
    "idna": "3.7",
    "tqdm": "4.66.4",
    "zipp": "3.19.2",
}
LINUX = Facts("linux", python=(3, 12), driver_cuda=(13, 2), gpus=(RTX_3060,), lists_all=True)


def generated(rng):
    """The distributions, by import name, and a goal that a diagnosis of them could have."""
    version, packages = rng.choice([*TORCHES, "2.99.0"]), {}
    cudas = [build.cuda for build in torch_builds.of(version)] or [(13, 2)]
    tag = rng.choice(["cpu", *map(torch_builds.tag_of, cudas)])
    packages["torch"] = ("torch", f"{version}+{tag}")
    for name in rng.sample(torch_builds.ON_ITS_INDEX[1:], rng.randrange(4)):
        own = extensions.pinned(name)
        packages[name] = (name, own.get(rng.choice([version, *own]), "==0.1").lstrip(">="))
    other = rng.choice(list(OTHERS))
    packages[other] = rng.choice(OTHERS[other])
    goals = [
        GpuBuild("torch", "" if tag == "cpu" else "gpu"),
        GpuBuild(other),
        ForTorch(rng.choice(["torchvision", "torchaudio", "xformers", "triton", "torch_scatter"])),
        Torch(rng.choice(TORCHES)),
        Torch(cuda=rng.choice(["11.8", "12.1", "13.0"])),
    ]
    return packages, rng.choice(goals)


def installed(world, packages, python, cuda, gpu):
    shutil.rmtree(world.site)
    world.state.update(version=(3, python, 0), sys_path=(str(world.site),), in_ipython=True)
    world.state.update(environ={}, prefix=str(world.root), base_prefix=str(world.root), loaded=())
    for name, version in BASE.items():
        world.record(name, version)
    for module, (name, version) in packages.items():
        if module == "torch":
            built_for = torch_builds.cuda_of(version.partition("+")[2])
            world.torch(version, ".".join(map(str, built_for)) or None)
        else:
            world.package(module)
            world.record(name, version, module)
    machine = Machine.here()
    machine.driver = Driver("driver", cuda=cuda, gpus=(gpu,))
    machine.cuda_in_use = lambda: [build.cuda for build in machine.gpu_builds()]  # not the host's
    return machine


def pasted(packages, python, cuda, gpu):
    site = r"Q:\env\Lib\site-packages" if WINDOWS else f"/env/lib/python3.{python}/site-packages"
    file = rf"{site}\a.pyd" if WINDOWS else f"{site}/a.cpython-3{python}-x86_64-linux-gnu.so"
    rows = "\n".join(f"{name}  {version}" for name, version in [*BASE.items(), *packages.values()])
    return (
        f'Cell In[1], line 1\n  File "{file}", line 1\nPython 3.{python}.0\n{rows}\n'
        f"| NVIDIA-SMI 1.0  CUDA Version: {cuda[0]}.{cuda[1]} |\n|  0  {gpu.name}  On |\n"
    )


def pips(fixes):
    """The arguments of each step of the first command."""
    code = next((fix.code for fix in fixes if fix.code), "")
    return re.findall(r"(?m)pip ((?:un)?install .*?)(?= &&|$)", code)


@pytest.mark.parametrize("seed", range(4))
def test_a_machine_gets_the_same_command_live_and_as_text(world, seed):
    rng, commands = random.Random(seed), 0
    for _ in range(25 if WINDOWS else 100):
        packages, goal = generated(rng)
        rest = rng.randrange(8, 16), rng.choice(DRIVERS), rng.choice(GPUS)
        machine = installed(world, packages, *rest)
        evidence = text.read(pasted(packages, *rest), pasted=True)
        live = pips(offers.for_goal(machine, goal))
        # Only a live machine shows which of NVIDIA's libraries lack.
        live = [re.sub(r' "?nvidia-[\w-]+(==\S+)?(?= |$)', "", step) for step in live]
        limit = r' "nvidia-cudnn-cu12>=9,<9.11"' if "<1.21" in "".join(live) else "(?!)"
        live = [re.sub(limit, "", step) for step in live]
        assert live == pips(Cures(machine, evidence).fixes("Words.", goal)), (goal, packages, rest)
        commands += bool(live)
    assert commands > (8 if WINDOWS else 40)


@pytest.mark.parametrize("seed", range(4))
def test_a_planned_torch_exists_fits_and_takes_its_companions_along(seed):
    rng, planned = random.Random(seed), 0
    for _ in range(200):
        versions = dict(generated(rng)[0].values())
        have, _, tag = versions["torch"].partition("+")
        system, minor, gpu = (
            rng.choice(["linux", "windows"]),
            rng.randrange(8, 17),
            rng.choice(GPUS),
        )
        facts = LINUX._replace(system=system, python=(3, minor), gpus=(gpu,), versions=versions)
        facts = facts._replace(driver_cuda=rng.choice(DRIVERS), torch=have, tag=tag)
        for plan in planner.plans(GpuBuild("torch", "gpu"), facts):
            if plan.install:
                planned += 1
                wanted = {n.name: n.specifier for n in map(requirement, plan.install.requirements)}
                version, _, new = wanted["torch"][2:].partition("+")
                build = torch_builds.TorchBuild(version, torch_builds.cuda_of(new))
                first, last = build.pythons[system]
                assert build in torch_builds.of(version) and (version, new) != (have, tag)
                assert first <= minor <= last and build.serves(gpu.capability, system)
                assert support.driver_runs(facts.driver_cuda, build.cuda)
                assert plan.words.startswith("Go back") == (release(version) < release(have))
                assert {"torchvision", "torchaudio"} & set(versions) <= set(wanted) <= set(versions)
    assert planned > 50


def plans(goal, **facts):
    return planner.plans(goal, LINUX._replace(package=goal.package, **facts))


def test_a_v100_gets_the_last_torch_for_cuda_12_with_its_xformers():
    versions = {"torch": "2.16.0", "xformers": "0.0.34"}
    facts = {"torch": "2.16.0", "tag": "cu132", "gpus": (V100,), "versions": versions}
    (plan,) = plans(GpuBuild("torch", "gpu"), **facts)
    assert plan.install.requirements == ("torch==2.14.1+cu126", "xformers>=0.0.35")
    assert plan.words.startswith("Go back from torch 2.16.0")


def test_torchaudio_keeps_torch_off_an_index_that_lacked_it():
    for versions, tag in (({}, "cu132"), ({"torchaudio": "2.11.0+cpu"}, "cu130")):
        (plan,) = plans(GpuBuild("torch"), torch="2.14.1", tag="cpu", versions=versions)
        assert plan.install.source.endswith(tag)


@pytest.mark.parametrize(
    ("goal", "facts"),
    [
        (GpuBuild("torch"), {"torch": "2.99.0", "tag": "cpu"}),
        (
            GpuBuild("torch", "gpu"),
            {"torch": "2.14.1", "tag": "cu130", "gpus": (Gpu("X", (13, 0)),)},
        ),
        (GpuBuild("torch"), {"python": (3, 40)}),
        (GpuBuild("tensorflow"), {"python": (3, 40)}),
        (ForTorch("torchvision"), {"torch": "2.99.0", "tag": "cu132"}),
        (ForTorch("triton"), {"torch": "2.99.0", "tag": "cu132", "system": "windows"}),
    ],
)
def test_past_the_end_of_a_table_the_answer_is_not_known(goal, facts):
    first = plans(goal, **facts)[0]
    assert "known" in first.words and not first.install


@pytest.mark.parametrize(
    ("package", "facts", "wanted"),
    [
        ("torch", {"python": (3, 15)}, "torch"),
        ("tensorflow", {"python": (3, 14)}, "tensorflow"),
        ("cupy", {"is_arm": True}, "cupy-cuda12x"),
        ("onnxruntime", {"is_arm": True}, "onnxruntime-gpu"),
    ],
)
def test_an_absent_package_gets_its_build(package, facts, wanted):
    install = plans(GpuBuild(package), **facts)[0].install
    assert requirement(install.requirements[0]).name == wanted and not install.remove


def test_a_torch_from_before_triton_windows_is_upgraded():
    first = plans(ForTorch("triton"), torch="2.4.1", tag="cu121", system="windows")[0]
    assert first.install.requirements[0].startswith("torch==2.5.0+cu12")
    assert "which triton-windows supports" in first.words


def test_an_unknown_fact_rules_no_build_out():
    assert planner.plans(GpuBuild("jax"), Facts())[0].install
    assert "known for Windows." in planner.plans(GpuBuild("jax"), Facts("windows"))[0].words


def test_this_environment_can_be_planned_for_another_machines_gpu(world):
    machine = installed(world, {"torch": ("torch", "2.7.1+cpu")}, 11, (12, 8), RTX_3060)
    there = Facts.of(machine, "torch")._replace(gpus=(V100,), driver_cuda=(11, 8))
    assert planner.plans(GpuBuild("torch"), there)[0].install.requirements == (
        "torch==2.7.1+cu118",
    )


def test_a_torch_that_another_package_accepts_comes_first():
    facts = {"torch": "2.8.0", "tag": "cpu", "versions": {"torch": "2.8.0"}, "driver_cuda": (11, 8)}
    for specifier, version in (("", "2.7.1"), ("!=2.7.1", "2.6.0"), ("==2.8.0", "2.7.1")):
        (plan,) = plans(GpuBuild("torch"), required_by=lambda _, s=specifier: {"app": s}, **facts)
        assert plan.install.requirements == (f"torch=={version}+cu118",)
        assert ("app will then need" in plan.words) != satisfies(version, specifier)


def test_a_newer_build_for_the_cuda_that_is_there_comes_before_another_cuda(world):
    packages = {"torch": ("torch", "2.4.1+cu124"), "onnxruntime": ("onnxruntime-gpu", "1.17.1")}
    machine = installed(world, packages, 11, (12, 4), RTX_3060)
    for stem, number in (("cublas", "12"), ("cudnn", "9")):
        native.library(world.wheel_folder(stem) / native.name(stem, number))
    goal = Libraries((native.name("cublas", "11"), native.name("cudnn", "8")), "onnxruntime")
    first, second = (fix.install.requirements for fix in offers.for_goal(machine, goal))
    extras = "" if WINDOWS else "[cuda,cudnn]"
    assert first == (f"onnxruntime-gpu{extras}>=1.21,<1.27",) and "nvidia-cublas-cu11" in second


@pytest.mark.parametrize(("gpu", "advises_the_driver"), [("7.0", False), ("8.6", True)])
def test_a_newer_driver_is_advised_only_where_it_would_help(world, gpu, advises_the_driver):
    world.state["version"] = (3, 11, 0)
    world.torch("2.9.1", "13.0")
    world.with_driver(cuda=12020, gpus=[("A GPU", *gpu.split("."))])
    fixes = cd.diagnose("torch").findings[0].fixes
    assert "torch==2.9.1+cu126" in fixes[0].code
    assert any("nvidia.com/drivers" in fix.summary for fix in fixes) == advises_the_driver


@pytest.mark.parametrize(
    ("of_spacy", "of_another", "wanted"),
    [
        ("thinc>=8.2.2,<8.3.0", "numpy", [("numpy<2",), ("thinc", "spacy")]),
        ("thinc>=8.2.2,<8.3.0", "numpy>=2.0", [("thinc", "spacy"), ("numpy<2",)]),
        ("thinc<9", "numpy<3", [("thinc<9",), ("numpy<2",)]),
    ],
)
def test_an_upgrade_keeps_what_other_packages_require(world, of_spacy, of_another, wanted):
    world.state["sys_path"] = (str(world.site),)
    world.package("thinc")
    world.record("thinc", "8.2.5", "thinc", requires=["numpy>=1.19"])
    world.record("numpy", "2.0.2")
    world.record("spacy", "3.7.5", requires=[of_spacy])
    world.record("another", "1.0", requires=[of_another])
    fixes = offers.for_goal(Machine.here(), Upgrade("thinc", "numpy", "numpy<2"))
    assert [fix.install.requirements for fix in fixes if fix.install.requirements] == wanted


@pytest.mark.parametrize(
    ("module", "needed", "wanted"),
    [("haiku", "jax", "dm-haiku"), ("pyannote", "torchaudio", "pyannote-audio")],
)
def test_an_upgrade_names_the_distribution(world, module, needed, wanted):
    world.state["sys_path"] = (str(world.site),)
    world.package("haiku")
    world.record("dm-haiku", "0.0.10", "haiku")
    for part, requires in (("algorithms", []), ("audio", ["torchaudio>=2.2"])):
        native.write(world.site / "pyannote" / part / "__init__.py", "")
        world.record(f"pyannote.{part}", "3.1.1", f"pyannote/{part}", requires=requires)
    (fix,) = offers.for_goal(Machine.here(), Upgrade(module, needed))
    assert isinstance(fix, InstallFix) and fix.install.requirements == (wanted,)
