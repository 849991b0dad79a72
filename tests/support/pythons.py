"""The Pythons that run the suite, besides the one that starts it."""

import os
import subprocess
import sys
from contextlib import contextmanager

import wine_kernel

from .wheels import CACHE

_COMMON = ["pytest", "pandas", "cffi", "joblib", "pip", "tomli", "pefile", "charset-normalizer"]
_COMMON += ["hypothesis<6.114"]  # the last for Python 3.8, and pure Python
# Python 3.8 gets IPython 8 and Colab's ipywidgets, with the JupyterLab that can draw those.
_OLD = ["ipython<9", "ipywidgets==7.7.1", "jupyterlab_widgets<2", "ipykernel<7"]
# With widgetsnbextension 3.6.10, nbclassic draws no widget at all.
_OLD_FRONT_ENDS = [
    "jupyterlab<4",
    "notebook<7",
    "widgetsnbextension==3.6.6",
    "spyder-kernels",
    "qtconsole",
    "PyQt5",
]
_PACKAGES = {
    "windows-3.8": [*_OLD, "pywinpty<2.0.14"],
    "windows-3.12": ["ipywidgets", "ipykernel<7"],
    "windows-3.14": ["ipywidgets", "ipykernel"],
    "linux-3.8": [*_OLD, *_OLD_FRONT_ENDS, "pexpect"],
    "linux-3.14": ["ipywidgets", "ipykernel", "pexpect"],
}
# About once in a few thousand tries, Wine 8 fails to start a process, with "internal error".
_START_AGAIN = """
import _winapi

def CreateProcess(*arguments, create=_winapi.CreateProcess):
    try:
        return create(*arguments)
    except OSError as error:
        if error.winerror != 1359:
            raise
    return create(*arguments)

_winapi.CreateProcess = CreateProcess
"""


def executable(name):
    if name == "host":
        return sys.executable
    return CACHE / name / ("python.exe" if "windows" in name else "bin/python")


def command(name):
    return ["wine", str(executable(name))] if "windows" in name else [str(executable(name))]


def to_windows(path):
    """A host path as Wine sees it."""
    return "Z:" + str(path).replace("/", "\\") if str(path).startswith("/") else path


def variables(name):
    if "windows" not in name:
        return {}
    return {
        **wine_kernel.WINE_ENV,
        "IPY_CUDADIAG_CACHE": to_windows(CACHE),
        "PYTHONIOENCODING": "utf-8",
        "LC_ALL": "C.UTF-8",
    }


def create(name):
    system, _, version = name.partition("-")
    packages = [*_COMMON, *_PACKAGES.get(name, ())]
    if system == "windows":
        wine_kernel.create_python(CACHE / name, version, packages)
        (CACHE / name / "Lib" / "site-packages" / "sitecustomize.py").write_text(_START_AGAIN)
    elif system == "linux":
        if not executable(name).exists():
            channel = ("--override-channels", "-c", "conda-forge")
            wine_kernel.run(
                "micromamba", "create", "-y", "-p", CACHE / name, *channel, f"python={version}"
            )
        wine_kernel.run(
            sys.executable, "-m", "uv", "pip", "install", "--python", executable(name), *packages
        )


@contextmanager
def wine_running(needed=True):
    """Keeps Wine's services up, which saves seconds on every process; stops them at the end."""
    if not needed:
        yield
        return
    env = {**os.environ, **variables("windows")}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        ["wine", "cmd"],
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as holder:
        holder.stdout.read(1)
        try:
            yield
        finally:
            holder.stdin.close()
            subprocess.call(["wineserver", "-k"], env=env, **quiet)
