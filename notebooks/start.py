"""Installs the project into .venv, and opens the quickstart. Arguments go to JupyterLab."""

import subprocess
import sys
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent


def main() -> int:
    folder = PROJECT / ".venv"
    python = str(folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))
    if not any(folder.glob("*/pip*")):
        print(f"Creating {folder}", flush=True)
        venv.create(folder, with_pip=True)
    print("Installing ipy_cudadiag, JupyterLab and NVIDIA's CUDA runtime...", flush=True)
    install = [python, "-m", "pip", "install", "--quiet", "--prefer-binary", ".[demo]"]
    lab = [python, "-m", "jupyterlab", "01_quickstart.ipynb", *sys.argv[1:]]
    try:
        return subprocess.call(install, cwd=PROJECT) or subprocess.call(
            lab, cwd=PROJECT / "notebooks"
        )
    except KeyboardInterrupt:
        return 0


if __name__ == "__main__":
    sys.exit(main())
