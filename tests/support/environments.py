"""Real environments for the closed loop, and a small package index on loopback."""

import base64
import functools
import hashlib
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from . import native, wheels
from .kernel import Kernel
from .native import WINDOWS
from .world import PROJECT

MANAGERS = wheels.CACHE / "managers" / "bin"
_PATH = os.environ["PATH"]
# Runs `cudadiag` with one of the manager's commands spoilt: the Nth of the fetch and the install.
SPOILER = """
import os, signal, sys
from ipy_cudadiag.fixes.install import running
from ipy_cudadiag.frontends import cli
from ipy_cudadiag.model import FixError

how, left, run = sys.argv[1], [int(sys.argv[2])], running.Runner.__call__

def spoilt(self, command, **variables):
    output = run(self, command, **variables)
    left[0] -= str(getattr(self._held, "name", "")).endswith("lock")
    if left[0] == 0:
        print("spoilt", flush=True)
        if how == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        raise KeyboardInterrupt if how == "interrupted" else FixError("It failed.")
    return output

running.Runner.__call__ = spoilt
sys.exit(cli.main(sys.argv[3:]))
"""


def tool(name):
    folders = [MANAGERS, Path(sys.executable).parent, _PATH]
    path = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return path or pytest.skip(f"{name} is not set up; run tests/run.py --all")


class Environment:
    """Its kernel gets IPython and this project from outside, so that it holds only what a test put there."""

    def __init__(self, world, prefix, tools=()):
        self.world, self.prefix = world, prefix
        self.python = prefix / ("Scripts/python.exe" if WINDOWS else "bin/python")
        path = [*(str(Path(tool(name)).parent) for name in tools), os.environ["PATH"]]
        outside = [PROJECT] if WINDOWS else [wheels.folder("kernel"), PROJECT]
        self.variables = world.environment(
            PYTHONPATH=os.pathsep.join(map(str, outside)), PATH=os.pathsep.join(path)
        )

    @classmethod
    def venv(cls, world, *requirements, index=None):
        made = cls(world, world.root / "my env")
        made.run(tool("uv"), "venv", "--seed", "--python", sys.executable, made.prefix)
        if index:
            made.use(index)
        if requirements:
            made.pip("install", *requirements)
        return made

    def use(self, index):
        self.variables.update(
            PIP_INDEX_URL=f"{index.url}/pypi",
            PIP_CONFIG_FILE=os.devnull,
            PIP_FIND_LINKS="",
            PIP_RETRIES="1",
        )
        self.variables.update(
            IPY_CUDADIAG_TORCH_INDEX=index.url, UV_DEFAULT_INDEX=f"{index.url}/pypi"
        )

    def with_driver(self, cuda, *gpu):
        native.driver(self.world.root / "driver", cuda, gpus=[gpu])
        self.variables["LD_LIBRARY_PATH"] = str(self.world.root / "driver")

    def attempt(self, *command, **options):
        words = command[0] if options.get("shell") else list(map(str, command))
        return subprocess.run(
            words,
            env=self.variables,
            cwd=self.world.root,
            input="",
            capture_output=True,
            text=True,
            **options,
        )

    def run(self, *command, **options):
        done = self.attempt(*command, **options)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    def pip(self, *arguments):
        return self.run(self.python, "-m", "pip", *arguments)

    def cli(self, *arguments):
        return self.attempt(self.python, "-m", "ipy_cudadiag", *arguments)

    def advice(self, target):
        report = json.loads(self.cli("check", target, "--json").stdout)
        assert not report["ok"], report
        return next(fix["code"] for fix in report["findings"][0]["fixes"] if fix["code"])

    def follow(self, target):
        """Our own command only shows its plan, until it is agreed to."""
        command = self.advice(target)
        self.run("bash", "-ec", command + " --yes" * ("ipy_cudadiag install" in command))

    def works(self, code):
        return self.attempt(self.python, "-c", code).returncode == 0

    def versions(self):
        names = (
            info.name[: -len(".dist-info")]
            for info in self.prefix.glob("[lL]ib/**/site-packages/*.dist-info")
        )
        return {
            re.sub(r"[_.]", "-", name.partition("-")[0]).lower(): name.partition("-")[2]
            for name in names
        }

    @contextmanager
    def kernel(self):
        kernel = Kernel(self.variables, self.world.root, [str(self.python)])
        try:
            kernel.run("%load_ext ipy_cudadiag\nimport ctypes")
            yield kernel
        finally:
            kernel.close()


def project(world, manager):
    folder = world.root / "my project"
    text = f'[project]\nname = "mine"\nversion = "1"\nrequires-python = "=={wheels.HOST}.*"\ndependencies = []\n'
    native.write(folder / "pyproject.toml", text + "[tool.poetry]\npackage-mode = false\n")
    environment = Environment(world, folder / ".venv", [manager])
    environment.run(tool("uv"), "venv", "--python", sys.executable, environment.prefix)
    return environment, folder


def pixi_project(world, packages):
    folder = world.root / "my project"
    environment = Environment(world, folder / ".pixi" / "envs" / "default", ["pixi"])
    # Without the map, it asks a server of its own which PyPI names conda's packages have.
    native.write(folder / "map.json", "{}")
    manifest = 'channels = ["conda-forge"]\nplatforms = ["linux-64"]\nconda-pypi-map = {conda-forge = "map.json"}'
    native.write(folder / "pixi.toml", f"[workspace]\n{manifest}\n")
    environment.run(tool("pixi"), "add", "-m", folder, *packages)
    return environment, folder


def _digest(content):
    data = content.encode() if isinstance(content, str) else content
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


class Index:
    """Stand-ins for wheels of gigabytes, and for PyTorch's index. Their libraries really load."""

    def __init__(self, folder):
        self.folder = folder
        self.delay = threading.Event()  # while it is clear, a wheel's download hangs
        self.delay.set()
        self.password = ""  # that all but /pypi asks for
        index = self

        class Handler(http.server.SimpleHTTPRequestHandler):
            def do_GET(self):
                login = base64.b64encode(f"me:{index.password}".encode()).decode()
                is_open = not index.password or self.path.startswith("/pypi")
                if not is_open and self.headers["Authorization"] != f"Basic {login}":
                    return self.send_error(401)
                if self.path.endswith(".whl"):
                    index.delay.wait(60)
                return super().do_GET()

            def log_message(self, *_):
                pass

        self.server = http.server.ThreadingHTTPServer(
            ("127.0.0.1", 0), functools.partial(Handler, directory=folder)
        )
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def close(self):
        self.delay.set()
        self.server.shutdown()
        self.server.server_close()

    def add(self, name, version, files, requires=(), under="pypi", summary="", script=""):
        """`files` maps a path to its text, or to the options of a library."""
        stem = f"{name.replace('-', '_')}-{version}"
        extras = set(re.findall(r'extra == "([\w-]+)"', " ".join(requires)))
        metadata = [
            f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nSummary: {summary}",
            *(f"Provides-Extra: {e}" for e in extras),
            *(f"Requires-Dist: {r}" for r in requires),
        ]
        contents = {path: self._content(path, what) for path, what in files.items()}
        contents[f"{stem}.dist-info/METADATA"] = "\n".join(metadata) + "\n"
        contents[f"{stem}.dist-info/WHEEL"] = (
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        record = f"{stem}.dist-info/RECORD"
        if script:
            points = f"[console_scripts]\n{script} = {script}:main\n"
            contents[f"{stem}.dist-info/entry_points.txt"] = points
        rows = [f"{path},{_digest(content)},\n" for path, content in contents.items()]
        contents[record] = "".join(rows) + f"{record},,\n"
        wheel = native.write(self.folder / under / name / f"{stem}-py3-none-any.whl", b"")
        with zipfile.ZipFile(wheel, "w") as archive:
            for path, content in contents.items():
                archive.writestr(path, content)
        return wheel

    def _content(self, path, what):
        if isinstance(what, str):
            return what
        return native.library(self.folder / "built" / path, **what).read_bytes()

    def add_torch(self, version, tag, vision, needs=()):
        cuda = repr(f"{tag[2:-1]}.{tag[-1]}") if tag != "cpu" else None
        library = "fbgemm.dll" if WINDOWS else "libtorch_global_deps.so"
        files = {
            "torch/version.py": f"__version__ = '{version}+{tag}'\ncuda = {cuda}\nhip = None\n",
            f"torch/lib/{library}": {"needs": list(needs)},
            "torch/__init__.py": f'import ctypes, os  # "*.dll"\nfrom . import version\n'
            f"ctypes.CDLL(os.path.join(__path__[0], 'lib', '{library}'))\n"
            "def use_gpu():\n    assert version.cuda, 'Torch not compiled with CUDA enabled'\n",
        }
        pair = {"torchvision/__init__.py": "import torch\n"}
        return [
            self.add("torch", f"{version}+{tag}", files, under=tag),
            self.add("torchvision", f"{vision}+{tag}", pair, [f"torch=={version}"], under=tag),
        ]

    def add_nvidia(self, name, version, *libraries):
        folder = f"nvidia/{name.replace('-', '_')}/lib"
        return self.add(f"nvidia-{name}", version, {f"{folder}/{file}": {} for file in libraries})
