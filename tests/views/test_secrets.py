"""No secret is kept or shown, and only our own files are deleted."""

from __future__ import annotations

import json
import os
import time

import pytest

import ipy_cudadiag as cd
from ipy_cudadiag import config
from ipy_cudadiag.masking import masked

from ..support import native

ERROR = "CUDA error: no kernel image is available for execution on the device"
NOTE = "('start', {'id': 1})\n"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://ann:p@ss/w0rd@host.org/simple", "https://<hidden>@host.org/simple"),
        ("https://ann@uni.edu:12/3@host/x and a@b", "https://<hidden>@host/x and a@b"),
        ("git+https://s3cr3t@host/repo@v1", "git+https://<hidden>@host/repo@v1"),
        ("proxy ann:p@ss/w0rd@proxy:3128", "proxy <hidden>@proxy:3128"),
        ("https://host.org/t/an-12ab/main/noarch", "https://host.org/t/<hidden>/main/noarch"),
        ("'https://host/a.whl?sig=abc&x=1'", "'https://host/a.whl?<hidden>'"),
        ("login('hf_" + "aB" * 17 + "')", "login('<hidden>')"),
        (
            "gcc -DAPI_TOKEN=abc --password abc -O2",
            "gcc -DAPI_TOKEN=<hidden> --password <hidden> -O2",
        ),
        ("LD_SDK_KEY='a b' x", "LD_SDK_KEY=<hidden> x"),
        ("Authorization: Basic YW5uOnB3", "Authorization: <hidden>"),
    ],
)
def test_a_secret_is_hidden(text: str, shown: str) -> None:
    assert masked(text) == shown == masked(shown)


@pytest.mark.parametrize(
    "text",
    [
        "/home/ann@uni.edu/secret:/data/t/x/token=1/lib:/opt/sk-learn-experiments/hf_downloadedmodels",
        r"C:\Users\ann@uni\my token\a.dll;file://C:/ann@uni/a.whl C:/ann@uni",
        "tokenizers==0.19.1 tokenizers: 0.19 secret==1.0 hf_hub_download_files PWD=/home/ann",
        "libc.so.6:memcpy@GLIBC_2.14 c10::Token::get() ?warp_size@cuda@at@@YAHXZ",
        "[cuda_driver.cpp:load_lib@36] libcuda.so lib not found.",
        "torch @ https://host:8080/whl/torch.whl",
    ],
)
def test_paths_versions_and_symbols_stay_whole(text: str) -> None:
    assert masked(text) == text


@pytest.mark.parametrize(
    "address",
    [
        "https://ann:hush@hush/hush@host.org/simple",
        "https://conda.anaconda.org/t/hush/main",
        f"https://ann:{'hush' * 250}@host.org/simple",
    ],
    ids=["password", "conda", "long"],
)
def test_no_view_shows_a_secret(world, address):
    world.setenv(CC="sshpass -p hush ssh box /opt/bin/gcc-12", LD_PRELOAD=address)
    world.setenv(CXX=native.write(world.root / "my tools" / "g++", ""))
    for line in (f"{ERROR} from {address}", f"{address} says {ERROR}"):
        for report in (cd.diagnose(RuntimeError(line)), cd.explain(f"RuntimeError: {line}")):
            views = [report.to_text(), report.to_markdown(), report._repr_html_()]
            for view in (*views, json.dumps(report.to_dict())):
                assert "hush" not in view and "no kernel image" in view
    context = cd.diagnose(RuntimeError(ERROR)).to_dict()["context"]
    assert context["CC"].startswith("/opt/bin/gcc-12") and context["CXX"] == os.environ["CXX"]


@pytest.mark.slow
def test_a_dead_kernel_leaves_no_secret(world, start_kernel):
    kernel = start_kernel(PATHWAY_LICENSE_KEY="hush", LD_SDK_KEY="hush", XLA_FLAGS="--token=hush")
    kernel.run("%load_ext ipy_cudadiag")
    kernel.run("import os; os.environ['CUDA_LICENCE'] = 'hush'")
    kernel.dies_in("key = 'hush'; os._exit(1)")
    left = b"".join(file.read_bytes() for file in (world.root / "config" / "notes").iterdir())
    assert b"hush" not in left and b"cell 3" in left and b"XLA_FLAGS" in left


@pytest.mark.slow
def test_only_our_own_notes_are_cleared_away(world, start_kernel):
    notes = world.root / "config" / "notes"
    own = ["thesis/a.txt", "run-20240101/a.notes", "a.stack", "a.notes", "2024-01-20240101.notes"]
    expired = ["cudadiag-run-abcdefgh/0123456789ab.notes", "cudadiag-kernel-1-0-01234567.stack"]
    for name in (*own, *expired):
        native.write(notes / name, "text")
    for path in notes.iterdir():
        os.utime(path, (time.time() - 30 * 86400,) * 2)
    for stem in ("1f-0-0123abcd", "run-a_cdefgh/0123456789ab"):  # as earlier releases named them
        native.write(notes / f"{stem}.notes", NOTE)
        native.write(notes / f"{stem}.stack", "\0'key = 1'\n\0")
    start_kernel().run("%load_ext ipy_cudadiag\n%config CudaDiag.crash_notes = False")
    left = {path.relative_to(notes).as_posix() for path in notes.rglob("*")}
    assert left == {*own, "thesis", "run-20240101"}


@pytest.mark.windows
def test_notes_do_not_roam(world):
    roaming, local = world.root / "roaming", world.root / "local"
    world.setenv(IPY_CUDADIAG_HOME="", APPDATA=roaming, LOCALAPPDATA=local)
    earlier = native.write(roaming / "ipy_cudadiag" / "notes" / "1f-0-0123abcd.notes", NOTE)
    assert config.notes_folder() == str(local / "ipy_cudadiag" / "notes")
    assert config.fixes_file() == str(roaming / "ipy_cudadiag" / "fixes.json")
    assert world.cli("run", "-c", "pass").returncode == 0 and not earlier.exists()


@pytest.mark.linux
@pytest.mark.parametrize("load", ["load()", "os.fork() or (load(), os._exit(0)); os.wait()"])
def test_run_gives_no_ok_if_its_notes_could_not_be_written(world, load):
    code = f"""
import contextlib, ctypes, os, resource
def load():
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limit[1]))
    with contextlib.suppress(OSError):
        ctypes.CDLL("libcudart.so.12")
    resource.setrlimit(resource.RLIMIT_FSIZE, limit)
{load}
"""
    done = world.cli("run", "--json", native.write(world.root / "job.py", code))
    assert json.loads(done.stdout)["verdict"] == "cannot tell"
