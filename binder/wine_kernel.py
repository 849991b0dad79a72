"""Set up a real Windows Python under Wine. Binder and the tests both use this.

``python binder/wine_kernel.py`` installs it as the Jupyter kernel ``windows``, for every Jupyter
of this user. It needs ``wine`` and ``micromamba``, and no root.
"""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Sequence

PROJECT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("IPY_CUDADIAG_CACHE") or Path.home() / ".cache" / "ipy_cudadiag")
TITLE = "Windows Python (Wine)"
WINE_ENV = {
    "WINEPREFIX": str(CACHE / "wineprefix"),
    "WINEDEBUG": "-all",
    # No Mono, Gecko or crash dialog. Microsoft's own C runtimes: numpy 2 aborts on Wine's.
    "WINEDLLOVERRIDES": "mscoree=;mshtml=;winedbg.exe=;"
    "ucrtbase,msvcp140,vcruntime140,vcruntime140_1,vcomp140=n,b",
}


def missing_tools() -> list[str]:
    return [tool for tool in ("wine", "micromamba") if not shutil.which(tool)]


def run(*command: object, env: dict[str, str] | None = None) -> None:
    """Run quietly; show the output only if the command fails."""
    with tempfile.TemporaryFile() as log:  # not a pipe: Wine's services would hold it open
        words = [str(word) for word in command]
        status = subprocess.call(words, env={**os.environ, **(env or {})}, stdout=log, stderr=log)
        if status:
            log.seek(0)
            raise RuntimeError(f"{' '.join(words)} failed:\n{log.read().decode(errors='replace')}")


def create_prefix() -> None:
    ready = Path(WINE_ENV["WINEPREFIX"]) / "ready"
    if not ready.exists():
        ready.parent.mkdir(parents=True, exist_ok=True)
        run("wine", "wineboot", "-i", env=WINE_ENV)
        run("wine", "winecfg", "-v", "win10", env=WINE_ENV)
        ready.touch()


def uv() -> list[str]:
    """Unlike pip, it picks a package's requirements as the other system would."""
    if importlib.util.find_spec("uv"):
        return [sys.executable, "-m", "uv"]
    own = CACHE / "uv"
    if not (own / "bin" / "uv").exists():
        channel = ("--override-channels", "-c", "conda-forge")
        run("micromamba", "create", "-y", "-p", own, *channel, "uv")
    return [str(own / "bin" / "uv")]


def install(target: Path, version: str, packages: Sequence[str]) -> None:
    """Unpack the Windows wheels of `packages` for Python `version` into `target`."""
    run(
        *(*uv(), "pip", "install", "--python", sys.executable),
        *("--python-platform", "windows", "--python-version", version, "--target", target),
        *packages,
        env={"UV_HTTP_TIMEOUT": "600"},
    )


def create_python(folder: Path, version: str, packages: Sequence[str]) -> Path:
    """Return the python.exe in `folder`, creating it first if it is not there."""
    create_prefix()
    ready = folder / "ready"
    if not ready.exists():
        shutil.rmtree(folder, ignore_errors=True)
        run(
            *("micromamba", "create", "-y", "-p", folder, "--platform", "win-64"),
            *("--override-channels", "-c", "conda-forge", f"python={version}"),
        )
        shutil.rmtree(folder / "lib", ignore_errors=True)  # clashes with Lib
        # From 3.12, `platform` asks WMI if it can, and Wine 8 aborts on that query.
        (folder / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)
        ready.touch()
    install(folder / "Lib" / "site-packages", version, packages)
    return folder / "python.exe"


def write_kernelspec(folder: Path, argv: Sequence[str], title: str, env: dict[str, str]) -> None:
    spec = {
        "argv": [*argv, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": title,
        "language": "python",
        "env": env,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "kernel.json").write_text(json.dumps(spec, indent=1), encoding="utf-8")


def launcher(python: Path) -> list[str]:
    """The command that starts `python`, whatever its output is connected to.

    Windows Python dies at start-up under Wine if its output is a plain file, as it is when
    Jupyter logs to one, so the output goes through a pipe.
    """
    return ["sh", "-c", 'wine "$0" "$@" 2>&1 | cat >&2', str(python)]


def main() -> int:
    if missing_tools():
        print(f"No Windows kernel: {' and '.join(missing_tools())} not found.", file=sys.stderr)
        return 1
    print("Setting up Wine and a Windows Python. That takes a few minutes.", flush=True)
    packages = ["ipykernel<7", "nvidia-cuda-runtime-cu12==12.9.79", str(PROJECT)]
    packages += ["--reinstall-package", "ipy_cudadiag"]
    python = create_python(CACHE / "windows-kernel", "3.12", packages)
    check = subprocess.run(  # install no kernel that this Wine cannot start
        ["wine", str(python), "-c", "import ipykernel, ipy_cudadiag; print('ready')"],
        env={**os.environ, **WINE_ENV},
        input=b"",
        capture_output=True,
    )
    if b"ready" not in check.stdout:
        print(f"No Windows kernel: {check.stderr.decode(errors='replace')}", file=sys.stderr)
        return 1
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "jupyter"
    folder = Path(os.environ.get("JUPYTER_DATA_DIR") or data) / "kernels" / "windows"
    write_kernelspec(folder, launcher(python), TITLE, WINE_ENV)
    print(f'Installed the kernel "{TITLE}" in {folder}. Reload JupyterLab to see it.')
    return 0


if __name__ == "__main__":
    sys.exit(main())
