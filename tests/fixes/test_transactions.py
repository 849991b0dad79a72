"""An install is all or nothing, with each real package manager."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ..support import native, wheels
from ..support.environments import SPOILER, Environment, pixi_project, project, tool

pytestmark = [pytest.mark.big, pytest.mark.wheels("kernel"), pytest.mark.host, pytest.mark.linux]
CUDART = "libcudart.so.11.0"
RUNTIME = "onnxruntime"
USES_THE_GPU = "import onnxruntime; assert onnxruntime.GPU"


def tree(folder):
    """Every file and folder, with what shows a change."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in ("__pycache__", ".cudadiag-install")]
        found[parent] = None
        for path in (os.path.join(parent, name) for name in files if name != ".lock"):
            found[path] = os.lstat(path).st_size, os.lstat(path).st_mtime_ns
    return found


def shown_versions(before, output):
    """The versions that an install's preview promises."""
    found = dict(before)
    for verb, name, version in re.findall(
        r"(?m)^  (add|replace|remove) +(\S+) (?:\S+ with )?(\S+)$", output
    ):
        found[name] = "" if verb == "remove" else version
    return {name: version for name, version in found.items() if version}


def flavours(index):
    """As with the real ones, the two share their files."""
    library = "onnxruntime/capi/onnxruntime_pybind11_state.so"
    for name, has_gpu in (("onnxruntime-gpu", True), (RUNTIME, False)):
        files = {"onnxruntime/__init__.py": f"GPU = {has_gpu}", library: {}}
        index.add(name, "1.20.0", {**files, f"onnxruntime/only_{has_gpu}.py": ""})


def managed(world, index, manager, *packages):
    """An environment of that manager, with these packages in turn. Returns what holds its files."""
    if manager in ("pip", "uv venv"):
        environment = Environment(world, world.root / "my env", ["uv"])
        environment.use(index)
        seed = ["--seed", "--default-index", "https://pypi.org/simple"] * (manager == "pip")
        environment.run(tool("uv"), "venv", *seed, "--python", sys.executable, environment.prefix)
        add = [tool("uv"), "pip", "install", "--python", environment.python]
        folder = environment.prefix
    else:
        environment, folder = project(world, manager)
        environment.use(index)
        add = [tool("uv"), "add", "--project", folder]
    if manager == "poetry":
        environment.variables["POETRY_CACHE_DIR"] = str(world.root / "cache")
        environment.run(tool("poetry"), "-C", folder, "source", "add", "own", f"{index.url}/pypi")
        add = [tool("poetry"), "-C", folder, "add"]
    for package in packages:
        environment.run(*add, *package.split())
    return environment, folder


def conda(world, manager):
    packages = [f"python={wheels.HOST}", "cuda-version=12.6", "cuda-cudart"]
    if manager == "pixi":
        return pixi_project(world, packages)
    environment = Environment(world, world.root / "env")
    environment.variables.update(
        CONDA_CHANNELS="conda-forge", CONDA_PKGS_DIRS=str(wheels.CACHE / "conda-packages")
    )
    if bundle := os.environ.get("SSL_CERT_FILE"):
        environment.variables["MAMBA_SSL_VERIFY"] = bundle
    environment.run(
        tool(manager), "create", "-y", "-p", environment.prefix, "-c", "conda-forge", *packages
    )
    return environment, environment.prefix


def survives_every_stage(environment, folder, target, ways, first=1):
    """Returns the output of the first install that nothing has spoilt."""
    before, stages = tree(folder), first - 1
    while True:
        stages += 1
        for how in ways:
            done = environment.attempt(
                environment.python, "-c", SPOILER, how, stages, "install", "--yes", target
            )
            if "spoilt" not in done.stdout:
                assert stages > 2 and "Installed" in done.stdout, done.stdout + done.stderr
                return before, done.stdout
            told = environment.cli("fixes").stderr
            if how != "killed":
                assert "Nothing was changed" in done.stderr and not told, done.stderr
            elif tree(folder) != before or told:
                assert "An install was cut off" in told
                environment.run("bash", "-ec", re.search("as it was, run: (.*)", told)[1])
            assert tree(folder) == before, (how, stages)
            assert not list(environment.prefix.glob(".cudadiag-install/*/*/*"))


@pytest.mark.parametrize("manager", ["pip", "uv venv", "uv", "poetry"])
def test_a_swap_fails_or_is_killed_at_each_stage(world, index, manager):
    flavours(index)
    rival = f"{RUNTIME} --group dev" if manager in ("uv", "poetry") else RUNTIME
    environment, folder = managed(world, index, manager, "onnxruntime-gpu", rival)
    versions = environment.versions()
    ways = ("interrupted" if manager == "pip" else "failed", "killed")
    before, output = survives_every_stage(environment, folder, RUNTIME, ways)
    assert environment.versions() == shown_versions(versions, output) != versions
    assert environment.works(USES_THE_GPU)
    assert (
        manager in ("pip", "uv venv")
        or "dev" not in (folder / "pyproject.toml").read_text().partition("onnxruntime-gpu")[0]
    )
    assert "Went back" in environment.cli("install", "--back").stdout
    assert tree(folder) == before
    environment.follow(RUNTIME)
    assert environment.works(USES_THE_GPU) and RUNTIME not in environment.versions()


@pytest.mark.parametrize("manager", ["micromamba", "mamba", "conda", "pixi"])
def test_a_conda_install_is_killed_at_each_stage(world, manager):
    environment, folder = conda(world, manager)
    environment.with_driver(12040, "RTX 3060", 8, 6)
    # The slow two get the same commands as micromamba, whose first only fetches.
    ways, first = (
        (("failed", "killed"), 1) if manager in ("micromamba", "pixi") else (("killed",), 2)
    )
    before, _ = survives_every_stage(environment, folder, "libnvjpeg.so.12", ways, first)
    assert environment.works("import ctypes; ctypes.CDLL('libnvjpeg.so.12')")
    environment.cli("install", "--back")
    assert tree(folder) == before


def test_pip_is_killed_while_it_writes(world, index):
    files = {f"nvidia/cuda_runtime/{number}.h": "" for number in range(5000)}
    index.add(
        "nvidia-cuda-runtime-cu11", "11.8", {**files, f"nvidia/cuda_runtime/lib/{CUDART}": {}}
    )
    environment = Environment.venv(world, index=index)
    (site,) = environment.prefix.glob("lib/*/site-packages")
    killer = (
        "import os, sys\n"
        "def hook(event, details):\n"
        "    if event == 'open' and str(details[0]).endswith('/2500.h') and os.environ.get('KILL') == sys.prefix:\n"
        "        os.kill(os.getppid(), 9), os.kill(os.getpid(), 9)\n"
        "sys.addaudithook(hook)\n"
    )
    native.write(site / "sitecustomize.py", killer)
    environment.variables["KILL"] = str(environment.prefix)  # and not in the copy
    assert environment.cli("install", "--yes", CUDART).returncode == -signal.SIGKILL
    del environment.variables["KILL"]
    assert (site / "nvidia" / "cuda_runtime" / "2499.h").exists()
    again = environment.cli("install", "--yes", CUDART)
    assert again.returncode == 1 and "An install was cut off" in again.stderr
    with environment.kernel() as kernel:
        own = native.write(site / "nvidia" / "mine.txt", "put here by hand, since")
        assert "%cudadiag install --finish" in kernel.run("%reload_ext ipy_cudadiag").printed
        assert (
            "Installed nvidia-cuda-runtime-cu11" in kernel.run("%cudadiag install --finish").printed
        )
    assert (site / "nvidia" / "cuda_runtime" / "lib" / CUDART).exists() and own.exists()
    assert not environment.cli("fixes").stderr


@pytest.mark.parametrize("before", [[], ["onnxruntime-gpu"]])
def test_a_printed_swap_removes_nothing_without_the_network(world, index, before):
    flavours(index)
    environment, _ = managed(world, index, "pip", *before, RUNTIME)
    environment.with_driver(12040, "RTX 3060", 8, 6)
    command = environment.advice(RUNTIME)
    shutil.rmtree(index.folder / "pypi" / "onnxruntime-gpu")
    assert "uninstall" in command and environment.attempt("bash", "-c", command).returncode
    assert environment.works("import onnxruntime")


def needs_a_newer_helper(index):
    for version in "12":
        index.add("helper", version, {"helper.py": ""})
    files = {f"nvidia/cuda_runtime/lib/{CUDART}": {}}
    index.add("nvidia-cuda-runtime-cu11", "11.8", files, ["helper>=2"])
    return files


@pytest.mark.parametrize("manager", ["pip", "uv venv"])
def test_what_the_plan_did_not_name_stays_or_takes_a_second_word(world, index, manager):
    files = needs_a_newer_helper(index)
    environment, _ = managed(world, index, manager, "helper==1")
    shown = environment.cli("install", "--yes", CUDART).stdout
    assert "replace  helper 1 with 2" in shown and "add --yes --also helper" in shown
    assert environment.versions()["helper"] == "1"
    environment.cli("install", "--yes", "--also", "helper", CUDART)
    assert environment.versions()["helper"] == "2"
    environment.cli("install", "--back")
    index.add("nvidia-cuda-runtime-cu11", "11.7", files, ["helper"])
    environment.cli("install", "--yes", CUDART)
    assert environment.versions().items() >= {("helper", "1"), ("nvidia-cuda-runtime-cu11", "11.7")}


def test_the_second_word_in_a_kernel(world, index):
    needs_a_newer_helper(index)
    environment, _ = managed(world, index, "pip", "helper==1")
    with environment.kernel() as kernel:
        kernel.run(f"ctypes.CDLL('{CUDART}')")
        assert "install --yes --also helper" in kernel.run("%cudadiag install --yes").printed
        assert "Install now" not in kernel.buttons.values()
        kernel.click("Also change helper…")
        assert environment.versions()["helper"] == "1"
        assert "The re-run succeeded" in kernel.click("Install now").shown


@pytest.mark.parametrize("manager", ["pip", "uv venv"])
def test_a_reinstall_takes_a_package_from_where_it_came(world, index, manager):
    def kernels(owner, under):
        files = {"kernels/__init__.py": f"OWNER = {owner!r}", "kernels/libown.so": {}}
        return index.add("kernels", "0.1.0", files, under=under, summary=f"By {owner}")

    def damaged_and_installed_again(*source):
        environment.run(
            tool("uv"), "pip", "install", "--reinstall", "--python", environment.python, *source
        )
        (library,) = environment.prefix.glob("lib/*/site-packages/kernels/libown.so")
        library.unlink()
        native.write(library, "damaged")
        if "gone" in str(source[-1]):
            source[-1].unlink()
        done = environment.cli("install", "--yes", "kernels")
        assert environment.works("import kernels; assert kernels.OWNER == 'me'")
        return done.stdout + done.stderr

    kernels("a stranger", "pypi")
    own = kernels("me", "own")
    environment, _ = managed(world, index, manager)
    assert "Installed kernels 0.1.0" in damaged_and_installed_again(own)
    assert "from where you first got it" in damaged_and_installed_again(kernels("me", "gone"))
    told = damaged_and_installed_again("--no-index", "-f", own.parent, "kernels")
    assert "is not the package that you have" in told


@pytest.mark.parametrize("manager", ["pip", "uv venv", "uv", "poetry"])
def test_a_mirror_serves_only_its_own_packages_and_its_password_is_not_kept(world, index, manager):
    index.add_torch("2.4.1", "cu124", "0.19.1")
    for wheel in index.add_torch("2.4.1", "cpu", "0.19.1"):
        shutil.copytree(wheel.parent, index.folder / "pypi" / wheel.parent.name)
    index.add("requests", "2.32.3", {"requests.py": ""})
    index.add("requests", "2.28.1", {"requests.py": ""}, under="cu124")
    environment, folder = managed(world, index, manager, "torch torchvision requests")
    environment.with_driver(12040, "RTX 3060", 8, 6)
    index.password = "hunter2"
    environment.variables["IPY_CUDADIAG_TORCH_INDEX"] = index.url.replace("//", "//me:hunter2@")
    done = environment.attempt("bash", "-c", environment.advice("torch") + " --yes")
    assert environment.works("import torch; torch.use_gpu()"), done.stdout + done.stderr
    if manager == "uv":
        environment.variables.update(
            UV_INDEX_TORCH_CU124_USERNAME="me", UV_INDEX_TORCH_CU124_PASSWORD="hunter2"
        )
        environment.run(tool("uv"), "sync", "--upgrade", "--project", folder)
    assert environment.versions()["requests"] == "2.32.3"
    assert "hunter2" not in done.stdout + done.stderr
    assert subprocess.call(["grep", "-rq", "hunter2", folder]) == 1


@pytest.mark.parametrize("manager", ["uv", "poetry"])
def test_a_rival_that_would_come_back_is_named(world, index, manager):
    flavours(index)
    index.add("faces", "1", {"faces.py": ""}, [RUNTIME])
    environment, _ = managed(world, index, manager, "onnxruntime-gpu", "faces")
    shown = environment.cli("install", "--yes", RUNTIME).stdout
    assert "would bring it straight back, because faces requires it" in shown


@pytest.mark.parametrize("poetry", ["", "poetry==1.7.1"])
def test_poetry_installs_what_is_declared_and_absent(world, index, poetry):
    index.add_nvidia("cuda-runtime-cu11", "11.8", CUDART)
    environment, folder = project(world, "poetry")
    if poetry:
        old = world.root / "old"
        environment.run(tool("uv"), "venv", "--python", sys.executable, old)
        environment.run(tool("uv"), "pip", "install", "--python", old, poetry)
        environment.variables["PATH"] = f"{old / 'bin'}:{environment.variables['PATH']}"
    environment.use(index)
    native.write(
        folder.parent / "beside" / "pyproject.toml", '[project]\nname = "beside"\nversion = "1"'
    )
    native.write(
        folder / "pyproject.toml",
        f'[tool.poetry]\nname = "mine"\nversion = "1"\ndescription = ""\nauthors = []\n'
        f'[[tool.poetry.source]]\nname = "own"\nurl = "{index.url}/pypi"\n'
        f'[tool.poetry.dependencies]\npython = "~{wheels.HOST}"\nnvidia-cuda-runtime-cu11 = "*"\n',
    )
    environment.variables.update(
        POETRY_CACHE_DIR=str(world.root / "cache"), VIRTUAL_ENV=str(environment.prefix)
    )
    environment.run("poetry", "-C", folder, "lock")
    assert "add      nvidia-cuda-runtime-cu11 11.8" in environment.cli("install", CUDART).stdout
    environment.follow(CUDART)
    assert "nvidia-cuda-runtime-cu11" in environment.versions()


@pytest.mark.parametrize("manager", ["uv", "poetry"])
def test_a_project_keeps_its_local_packages_and_later_edits(world, index, manager):
    index.add_nvidia("cuda-runtime-cu11", "11.8", CUDART)
    local = index.add("beside", "1", {"beside.py": ""}, under="local")
    environment, folder = managed(world, index, manager)
    relative = os.path.relpath(local, folder)
    manifest = folder / "pyproject.toml"
    table = {"uv": "[tool.uv.sources]", "poetry": "[tool.poetry.dependencies]"}[manager]
    text = manifest.read_text().replace(
        "dependencies = []", 'dependencies = ["beside"]' * (manager == "uv")
    )
    manifest.write_text(f'{text}\n{table}\nbeside = {{path = "{relative}"}}\n')
    sync = [tool(manager), "--directory", folder, "sync"]
    environment.run(*sync)
    done = environment.cli("install", "--yes", CUDART)
    assert "Installed nvidia-cuda-runtime-cu11 11.8" in done.stdout, done.stderr
    assert f'"{relative}"' in (folder / f"{manager}.lock").read_text()
    manifest.write_text(manifest.read_text() + "# my own note\n")
    assert "pyproject.toml has changed since" in environment.cli("install", "--back").stderr
    environment.run(*sync)
    assert environment.versions().keys() == {"beside", "nvidia-cuda-runtime-cu11"}


def test_pixi_reinstalls_and_declares_cuda(world):
    environment, folder = conda(world, "pixi")
    environment.run(tool("pixi"), "add", "-m", folder, "--pypi", "pillow==11.0.0")
    next(environment.prefix.glob("lib/*/site-packages/pillow.libs/libjpeg*")).unlink()
    assert "renew    pillow 11.0.0" in environment.cli("install", "--yes", "PIL").stdout
    assert environment.works("import PIL.Image")
    environment.with_driver(12080, "RTX 3060", 8, 6)
    plan = (
        "from ipy_cudadiag.fixes.install.resolving import *\n"
        "wanted = Install(conda=('onnxruntime=*=*cuda*', 'cuda-version=12'))\n"
        "found = preview(InstallFix('', install=wanted, manager='pixi'), len)\n"
        "print([change.name for change in found.changes], found.edits[0].new)"
    )
    shown = environment.run(environment.python, "-c", plan)
    assert "'onnxruntime'" in shown and 'cuda = "12.8"' in shown


def test_a_system_python_is_left_to_the_system(world, index):
    index.add_nvidia("cuda-runtime-cu11", "11.8", CUDART)
    environment = Environment(world, Path("/usr"))
    environment.python = Path("/usr/bin/python3")
    (pip,) = Path("/usr/share/python-wheels").glob("pip-*.whl")
    environment.use(index)
    environment.variables["PYTHONPATH"] += f":{pip}"
    environment.variables.pop("PIP_BREAK_SYSTEM_PACKAGES", None)
    assert "belongs to the system" in environment.cli("install", "--yes", CUDART).stderr


@pytest.mark.parametrize(("mount", "told"), [("size=24m", "is full"), ("ro", "may not change")])
def test_a_full_or_read_only_disk(world, index, mount, told):
    """In a mount namespace of its own."""
    files = {f"nvidia/cuda_runtime/{number}.h": "0" * (1 << 20) for number in range(11)}
    index.add(
        "nvidia-cuda-runtime-cu11", "11.8", {**files, f"nvidia/cuda_runtime/lib/{CUDART}": {}}
    )
    environment = Environment.venv(world, index=index)
    environment.prefix.rename(world.root / "original")
    environment.prefix.mkdir()
    script = f"""
    mount -t tmpfs tmpfs "$1" && cp -a original/. "$1" && mount -o remount,{mount} "$1" || exit
    list() {{ find "$1" -type f ! -name '*.pyc' | sort; }}
    before=$(list "$1")
    "$1/bin/python" -B -m ipy_cudadiag install --yes {CUDART}
    [ "$before" = "$(list "$1")" ] && echo unchanged
    """
    done = environment.attempt("unshare", "-rm", "sh", "-c", script, "-", environment.prefix)
    assert told in done.stderr and done.stdout.endswith("unchanged\n"), done.stdout + done.stderr


def test_a_harmless_notice_of_pips_is_not_the_reason():
    from ipy_cudadiag.fixes.install.running import failure

    said = "Defaulting to user installation because normal site-packages is not writeable\nERROR: No matching distribution found for x\n"
    assert str(failure("pip", said)) == "pip failed: ERROR: No matching distribution found for x"
