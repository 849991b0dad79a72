"""Real environments with toy packages, in which any install can be asked for, killed and undone."""

import hashlib
import io
import json
import os
import re
import subprocess
import sys
import tarfile

from . import native, wheels
from .environments import Environment, tool
from .native import WINDOWS

TOYS = ("arrays", "arrays_extra", "tables")  # the first two are of a like name
SHARED = "namespace/__init__.py"  # every toy wheel has it, as NVIDIA's have nvidia/__init__.py
INSTALL = """
import json, sys
from ipy_cudadiag.api import installing
from ipy_cudadiag.fixes.install import resolving
from ipy_cudadiag.model import FixError, Install, InstallFix

manager, asked, also = json.loads(sys.argv[1])
wanted = Install(**{key: tuple(v) if isinstance(v, list) else v for key, v in asked.items()})
try:
    preview = resolving.preview(InstallFix("", install=wanted, manager=manager), len)
    print("Installed.", *installing.carry_out(preview, also, len)[3:])
except FixError as error:
    sys.exit(str(error))
"""
# On PYTHONPATH, so pip has it too. It acts at the Nth change to a file below WATCHED.
_SABOTEUR = """
import json, os, subprocess, sys

who, left, action, watched = json.loads(os.environ.get("SABOTAGE", '["", 0, 0, ""]'))
is_pip = sys.argv[:2] == ["-m", "install"] and "--dry-run" not in sys.argv
EVENTS = ("os.remove", "os.rename", "os.rmdir", "os.mkdir")

def hook(event, details):
    global left
    writes = event == "open" and isinstance(details[1], str) and details[1][0] in "wx"
    if (writes or event in EVENTS) and watched.lower() in str(details[0]).lower():
        left -= "__pycache__" not in str(details[0])
        if left == 0:
            left = -1
            print("sabotaged", flush=True)
            if action == "interrupt":
                raise KeyboardInterrupt
            if action in ("kill", "orphan") and is_pip:
                os.kill(int(os.environ["INSTALLING"]), 9)
            if action in ("kill", "fail"):
                os._exit(9)
            if action == "orphan":
                with open(os.environ["GATE"]) as gate:
                    gate.read()
            else:
                subprocess.run(action, env={**os.environ, "SABOTAGE": '["", 0, 0, ""]'})

if who == "us" and "INSTALLING" not in os.environ or who == "pip" and is_pip:
    sys.addaudithook(hook)
os.environ.setdefault("INSTALLING", str(os.getpid()))
"""


def toy_files(name, version):
    return {
        f"{name}/__init__.py": f"VERSION = {version}\n",
        f"{name}/only_in_{version}/data.txt": f"{name} {version}",
        f"{name}/big.bin": str(version) * (1 << 20) + "!",
    }


def publish(index, name, version, files=None, requires=()):
    """As a wheel, and as a conda package in the index's stand-in for conda-forge."""
    files = toy_files(name, version) if files is None else files
    wheel = index.add(
        name.replace("_", "-"), str(version), {**files, SHARED: ""}, requires, script=name
    )
    depends = [re.sub("([<>=]+)", r" \1", text) for text in requires]
    record = {"name": name.replace("_", "-"), "version": str(version), "depends": depends}
    record.update(build="0", build_number=0, noarch="generic", subdir="noarch")
    contents = {f"share/{path}": text.encode() for path, text in files.items()}
    paths = [
        {"_path": path, "path_type": "hardlink", "size_in_bytes": len(data), "sha256": _sha(data)}
        for path, data in contents.items()
    ]
    contents["info/paths.json"] = json.dumps({"paths": paths, "paths_version": 1}).encode()
    contents["info/index.json"] = json.dumps(record).encode()
    channel = index.folder / "conda-forge"
    package = native.write(channel / "noarch" / f"{record['name']}-{version}-0.tar.bz2", b"")
    with tarfile.open(package, "w:bz2") as archive:
        for path, data in contents.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    listing = channel / "noarch" / "repodata.json"
    known = json.loads(listing.read_text())["packages"] if listing.exists() else {}
    record.update(size=package.stat().st_size, sha256=_sha(package.read_bytes()))
    listing.write_text(json.dumps({"packages": {**known, package.name: record}}))
    native.write(channel / "linux-64" / "repodata.json", '{"packages": {}}')
    return wheel


def publish_toys(index):
    for name in TOYS:
        for version in (1, 2, 3):
            publish(index, name, version)
    publish(index, "plots", 1, requires=["arrays>=2"])


def _sha(data):
    return hashlib.sha256(data).hexdigest()


def snapshot(*folders, known={}):  # noqa: B006
    """The digest of every file, but for bytecode, locks and the records of installs."""
    found = {}
    for parent, inner, files in (entry for folder in folders for entry in os.walk(folder)):
        inner[:] = [n for n in inner if n != "__pycache__" and not n.startswith(".cudadiag-inst")]
        for path in (os.path.join(parent, n) for n in files if not n.endswith((".lock", ".pyc"))):
            info = os.lstat(path)
            state = path, info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns
            if os.path.islink(path):
                found[path] = os.readlink(path)
                continue
            if state not in known or info.st_size < 4096:
                with open(path, "rb") as file:
                    known[state] = _sha(file.read())
            found[path] = known[state]
    return found


class Toys(Environment):
    """`manager` is "pip", "uv" or "conda"."""

    def __init__(self, world, index, manager, prefix=None):
        super().__init__(world, prefix or world.root / "my env", ["uv"] * (manager == "uv"))
        self.manager = manager
        self.on_the_path = native.write(
            world.root / "on the path" / "sitecustomize.py", _SABOTEUR
        ).parent
        self.variables["PYTHONPATH"] = (
            f"{self.on_the_path}{os.pathsep}{self.variables['PYTHONPATH']}"
        )
        self.variables["PYTHONUSERBASE"] = str(world.root / "user")
        self.variables["UV_CACHE_DIR"] = str(world.root / "uv cache")
        self.variables["UV_LINK_MODE"] = "copy"  # or an edit would reach its cache
        if manager == "conda":
            self._create_with_conda(index)
        elif WINDOWS:  # pip and what this project needs come from the base
            self.run(
                sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", self.prefix
            )
        else:
            self.run(
                tool("uv"),
                "venv",
                *["--seed"] * (manager == "pip"),
                "--python",
                sys.executable,
                self.prefix,
            )
        self.use(index)

    def _create_with_conda(self, index):
        self.variables.update(
            CONDA_CHANNELS="conda-forge", CONDA_PKGS_DIRS=str(wheels.CACHE / "conda-packages")
        )
        if bundle := os.environ.get("SSL_CERT_FILE"):
            self.variables["MAMBA_SSL_VERIFY"] = bundle
        self.run(
            tool("micromamba"), "create", "-y", "-p", self.prefix, f"python={wheels.HOST}", "pip"
        )
        self.variables.update(
            CONDA_CHANNEL_ALIAS=index.url,
            MAMBA_CHANNEL_ALIAS=index.url,
            MAMBA_ALWAYS_COPY="true",
            CONDA_PKGS_DIRS=str(self.world.root / "conda cache"),
        )

    def reach_through(self, prefix):
        self.python, self.prefix = prefix / self.python.relative_to(self.prefix), prefix

    @property
    def site(self):
        return self.prefix / ("Lib" if WINDOWS else f"lib/python{wheels.HOST}") / "site-packages"

    def folder_of(self, name):
        return (self.prefix / "share" if self.manager == "conda" else self.site) / name

    def version_of(self, name):
        source = self.folder_of(name) / "__init__.py"
        return source.exists() and int(re.search(r"\d+|$", source.read_text())[0] or 0)

    def users_command(self, verb, *packages):
        """What the user types to install or uninstall."""
        packages = [package.replace("_", "-") for package in packages]
        if self.manager == "conda":
            verb = verb.replace("uninstall", "remove")
            return [tool("micromamba"), verb, "-y", "-p", str(self.prefix), *packages]
        if self.manager == "uv":
            return [tool("uv"), "pip", verb, "--python", str(self.python), *packages]
        return [str(self.python), "-m", "pip", verb, *["-y"] * (verb == "uninstall"), *packages]

    def user_installs(self, *packages):
        self.run(*self.users_command("install", *packages))

    def command(self, *wanted, also=(), manager=None, **more):
        manager, wanted = manager or self.manager, [text.replace("_", "-") for text in wanted]
        asked = {"conda" if manager == "conda" else "requirements": wanted, **more}
        return [str(self.python), "-c", INSTALL, json.dumps([manager, asked, list(also)])]

    def install(self, *wanted, sabotage=None, **more):
        """Returns what it printed."""
        return self.said(self.command(*wanted, **more), sabotage)

    def back(self, *words, sabotage=None):
        return self.said([self.python, "-m", "ipy_cudadiag", "install", "--back", *words], sabotage)

    def said(self, command, sabotage=None):
        return self.start(command, sabotage).communicate("")[0]

    def start(self, command, sabotage=None):
        """`sabotage` is who ("us" or "pip"), at which change, what, and perhaps below which folder."""
        more = {"SABOTAGE": json.dumps([*sabotage, "env"][:4])} if sabotage else {}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        variables = {**self.variables, **more}
        return subprocess.Popen(
            list(map(str, command)), env=variables, cwd=self.world.root, text=True, **pipes
        )

    def notice(self):
        return self.cli("fixes").stderr


def id_in(output):
    found = re.search(r"--back (\d+-[0-9a-f]+)", output)
    return found[1] if found else ""
