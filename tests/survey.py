"""Holds the verdicts on real GPU packages against what the packages really do.

    python tests/run.py --survey [NAME ...]

It downloads about 15 GB, one package at a time, and needs the set-up of `--all`. Each package is
judged on four stand-in machines. What is true is found without the product: by a real import,
by real loads of its libraries, and by cuobjdump.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import wine_kernel

from .support import native, pythons, wheels
from .support.world import PROJECT

BOTH, LINUX, WINDOWS = ("linux", "windows"), ("linux",), ("windows",)
# The import name, the systems, the CUDA major that its makers state (0: a CPU build), what to install.
PACKAGES = [
    ("catboost", BOTH, 11, "catboost"),
    ("taichi", BOTH, 10, "taichi"),
    ("drjit", BOTH, 11, "drjit"),
    ("open3d", LINUX, 12, "open3d"),
    ("implicit", LINUX, 11, "implicit==0.7.2"),
    ("rmm", LINUX, 12, "rmm-cu12"),
    ("pylibcudf", LINUX, 12, "pylibcudf-cu12"),
    ("pylibraft", LINUX, 12, "pylibraft-cu12"),
    ("kvikio", LINUX, 12, "kvikio-cu12"),
    ("cucim", LINUX, 12, "cucim-cu12"),
    ("cvcuda", LINUX, 12, "cvcuda-cu12"),
    ("cuquantum", LINUX, 12, "cuquantum-python-cu12"),
    ("qiskit_aer", LINUX, 12, "qiskit-aer-gpu qiskit<2"),
    ("pennylane_lightning", LINUX, 12, "pennylane-lightning-gpu"),
    ("spconv", BOTH, 12, "spconv-cu124 setuptools<80"),
    ("cumm", BOTH, 11, "cumm-cu118 setuptools<80"),
    ("pycolmap", LINUX, 12, "pycolmap-cuda12"),
    ("astra", LINUX, 12, "astra-toolbox"),
    ("cufinufft", LINUX, 12, "cufinufft"),
    ("onnxruntime_genai", BOTH, 12, "onnxruntime-genai-cuda"),
    ("PyNvVideoCodec", BOTH, 12, "pynvvideocodec"),
    ("gpt4all", BOTH, 11, "gpt4all"),
    ("mlx", LINUX, 12, "mlx[cuda12]"),
    ("openmm", BOTH, 12, "openmm[cuda12]"),
    ("nvmath", BOTH, 12, "nvmath-python[cu12]"),
    ("triton", WINDOWS, 12, "triton-windows"),
    ("paddle", LINUX, 11, "paddlepaddle-gpu==2.6.2 setuptools<80"),
    ("mxnet", LINUX, 11, "mxnet-cu117 numpy<1.24"),
    ("awq_ext", LINUX, 12, "autoawq-kernels"),
    ("xformers", LINUX, 12, "xformers==0.0.28.post3"),
    ("fbgemm_gpu", LINUX, 12, "fbgemm-gpu==1.0.0 torch==2.5.1 numpy"),
    ("torchao", LINUX, 12, "torchao==0.7.0 torch==2.5.1 numpy"),
    ("torchaudio", LINUX, 12, "torchaudio==2.5.1"),
    ("llama_cpp", LINUX, 0, "llama-cpp-python-binary"),
    ("open3d", LINUX, 0, "open3d-cpu"),
    ("onnxruntime", WINDOWS, 0, "onnxruntime-directml"),
    ("sherpa_onnx", BOTH, 0, "sherpa-onnx"),
]
MACHINES = {
    "right": (13020, (8, 6)),
    "old driver": (9020, (7, 0)),
    "old GPU": (13020, (3, 0)),
    "new GPU": (13020, (12, 0)),
}
# With these, an import has loaded its libraries, and then asks more than a stand-in can give.
_NEEDS_A_REAL_DRIVER = "cudaErrorCallRequiresNewerDriver|NVENC-capable"
_AS_SITE = "import site; site.getusersitepackages(); site.addsitedir({0!r}); site.getsitepackages = lambda *_: [{0!r}]\n"
_OURS = """
import json, sys, ipy_cudadiag as cd
report = cd.diagnose(sys.argv[1]).to_dict()
errors = [f for f in report["findings"] if f["severity"] == "error"]
answer = [use["answer"] for use in report["packages"]] or ["not listed"]
print("ANSWER", json.dumps([answer[0], [[f["code"], f["summary"], f["libraries"]] for f in errors]]))
"""
_REALLY = """
import ctypes, json, os, sys
__import__(sys.argv[1])
def loads(name):
    try:
        return bool(ctypes.CDLL(name, winmode=0) if sys.platform == "win32" else ctypes.CDLL(name))
    except OSError:
        return False
print("ANSWER", json.dumps([name for name in sys.argv[2:] if not loads(name)]), flush=True)
os._exit(0)
"""


def run(system, site, driver, script, *arguments):
    env = {key: value for key, value in os.environ.items() if not re.match("CUDA|LD_", key)}
    env.update(PYTHONPATH=f"{site}:{PROJECT}", LD_LIBRARY_PATH=str(driver), PATH="/usr/bin:/bin")
    python = [sys.executable, "-S"]
    if system == "windows":
        python, path = pythons.command("windows-3.12"), map(pythons.to_windows, (site, PROJECT))
        env.update(pythons.variables("windows"), PYTHONPATH=";".join(path), KMP_AFFINITY="disabled")
        system_folder = Path(env["WINEPREFIX"]) / "drive_c" / "windows" / "system32"
        shutil.copy(driver / "nvcuda.dll", system_folder)
    start = _AS_SITE.format(pythons.to_windows(site) if system == "windows" else str(site))
    try:
        command = [*python, "-c", start + script, *arguments]
        done = subprocess.run(
            command, env=env, input=b"", capture_output=True, cwd=driver, timeout=900
        )
    finally:
        if system == "windows":
            (system_folder / "nvcuda.dll").unlink()
    answer = re.search(r"ANSWER (.*)", done.stdout.decode(errors="replace"))
    return json.loads(answer[1]) if answer else done.stderr.decode(errors="replace")[-300:]


def libraries(site):
    files = [file for file in site.rglob("*") if re.search(r"\.(dll|pyd|so[.\d]*)$", file.name)]
    return [
        file for file in files if file.is_file() and "nvidia" not in file.relative_to(site).parts
    ]


def stand_in(system, folder, site, cuda, capability):
    """It has every function that the package imports from the driver, and each of them fails."""
    wanted = set()
    lister = ["nm", "-Du"] if system == "linux" else ["x86_64-w64-mingw32-objdump", "-p"]
    for file in libraries(site):
        listing = subprocess.run([*lister, file], capture_output=True, text=True).stdout
        wanted.update(re.findall(r"(?: U |\d  )(cu[A-Z]\w+)", listing))
    make = native.dll if system == "windows" else native.so
    native.driver(
        folder, cuda, gpus=[("Stand-in GPU", *capability)], more=sorted(wanted), make=make
    )
    return folder


def has_code(site, module, capability):
    """By cuobjdump, in the package's file with the most GPU code. None if it lists no code."""
    entries = []
    for file in libraries(site):
        top = file.relative_to(site).parts[0].lower()
        if module.lower().replace("pylib", "") in top and not re.match(
            r"(lib)?(cu(blas|fft|dnn|rand|s)|nv)", file.name
        ):
            listing = subprocess.run(
                [wheels.OLD_CUOBJDUMP, "-lelf", "-lptx", file], capture_output=True, text=True
            )
            entries = max(
                entries, re.findall(r"sm_(\d+)([af]?)\.(cubin|ptx)", listing.stdout), key=len
            )
    gpu = capability[0] * 10 + capability[1]
    runs = (
        int(number) == gpu
        if suffix == "a"
        else int(number) <= gpu and (kind == "ptx" or int(number) // 10 == gpu // 10)
        for number, suffix, kind in entries
    )
    return any(runs) if entries else None


def survey(module, system, cuda, site, work):
    """For each machine: our answer, and whether it is right."""
    for name, (driver_cuda, capability) in MACHINES.items():
        driver = stand_in(system, work / name, site, driver_cuda, capability)
        result = run(system, site, driver, _OURS, module)
        assert isinstance(result, list), result
        answer, errors = result
        blamed = [
            file
            for code, _, files in errors
            if code in ("missing", "not-searched", "wrong-version")
            for file in files
        ]
        if name == "right":
            unloadable = run(system, site, driver, _REALLY, module, *blamed)
            if re.search(_NEEDS_A_REAL_DRIVER, str(unloadable)):
                unloadable = []
        code = has_code(site, module, capability)
        too_old = driver_cuda // 1000 < cuda or (capability < (3, 5) and code is None)
        works = unloadable == [] and cuda and not too_old and code is not False
        wrong = (answer == "can use the GPU" and not works) or (bool(errors) and works and code)
        wrong = wrong or (bool(errors) and works and name == "right")
        details = f"{[summary for _, summary, _ in errors][:2]} {unloadable!r} code={code}"
        print(
            f"  {module} {system} {name}: {answer}{' WRONG' * bool(wrong)} {details}",
            file=sys.stderr,
        )
        yield answer, bool(wrong)


def main(names):
    print(f"| Package | System | {' | '.join(MACHINES)} |\n|{'---|' * (len(MACHINES) + 2)}")
    totals = Counter()
    for module, systems, cuda, requirements in PACKAGES:
        for system in systems if not names or module in names else ():
            with tempfile.TemporaryDirectory(dir=wheels.CACHE) as folder:
                site, work = Path(folder) / "site-packages", Path(folder)
                options = ["--cache-dir", str(work / "cache"), *requirements.split()]
                try:
                    if system == "windows":
                        wine_kernel.install(site, "3.12", options)
                    else:
                        wine_kernel.run(
                            sys.executable,
                            "-m",
                            "uv",
                            "pip",
                            "install",
                            "--python",
                            sys.executable,
                            "--target",
                            site,
                            *options,
                        )
                except RuntimeError as error:
                    print(
                        f"  {module} {system} could not be installed: {str(error)[-300:]}",
                        file=sys.stderr,
                    )
                    continue
                results = list(survey(module, system, cuda, site, work))
            cells = [
                answer.replace(" use the GPU", "") + " **wrong**" * wrong
                for answer, wrong in results
            ]
            totals.update("wrong" if wrong else answer for answer, wrong in results)
            print(
                f"| {requirements.split()[0]} | {system.title()} | {' | '.join(cells)} |",
                flush=True,
            )
    print(dict(totals))
    return bool(totals["wrong"])


if __name__ == "__main__":
    with pythons.wine_running():
        sys.exit(main(sys.argv[1:]))
