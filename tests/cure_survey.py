"""Makes real import failures afresh, and counts those that one `cudadiag install --yes` cures.

    python tests/run.py --survey -- cures [SEED [COUNT [pip]]]

A failure is an old release of a popular package: either installed today with its requirements
unpinned, or installed as of its own day with one requirement then upgraded. Whether the import
works, and whether any other did before and no longer does, is found without the product.
"""

import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from datetime import datetime, timedelta
from pathlib import Path

from packaging import tags, utils

from .support import wheels
from .support.environments import tool
from .support.world import PROJECT

# A distribution, and after a colon its module if that has another name. None needs torch.
PACKAGES = """
aiobotocore aiohttp albumentations alembic altair apache-libcloud:libcloud arviz astropy
bokeh boto3 bottleneck cartopy category-encoders:category_encoders celery cftime chromadb cmdstanpy
connexion cvxpy dash dask:dask.dataframe datasets datashader dbt-core:dbt.main distributed
elasticsearch emcee fastapi fastparquet featuretools fiona flask
flask-login:flask_login flask-restful:flask_restful flask-restx:flask_restx flask-sqlalchemy:flask_sqlalchemy
flask-wtf:flask_wtf folium gcsfs gensim geopandas google-api-core:google.api_core.operations_v1 gradio
great-expectations:great_expectations gym h5py hdbscan holoviews httpx hyperopt imageio imbalanced-learn:imblearn
imgaug ipykernel jinja2 jupyter-server:jupyter_server langchain librosa lifelines lightgbm lmfit
marshmallow-sqlalchemy:marshmallow_sqlalchemy matplotlib:matplotlib.pyplot missingno mlflow mlxtend mne moto
moviepy nbconvert netcdf4:netCDF4 networkx nibabel nilearn nltk numba numexpr onnx onnxruntime openai
opencv-python-headless:cv2 optuna pandas pandera panel paramiko pint pingouin plotly:plotly.express plotnine
pmdarima prefect pyarrow pydantic-settings:pydantic_settings pymc pyod pyopenssl:OpenSSL pyproj
pywavelets:pywt qiskit rasterio rdkit s3fs scanpy scikit-image:skimage scikit-learn:sklearn
scikit-optimize:skopt scipy:scipy.stats scrapy seaborn selenium:selenium.webdriver shap shapely sktime spacy
sphinx:sphinx.application sqlmodel starlette:starlette.testclient statsmodels:statsmodels.api streamlit sympy
tables tensorboard:tensorboard.program tensorboardx:tensorboardX thinc tokenizers transformers trimesh tsfresh
twine:twine.commands.upload typer umap-learn:umap wandb xarray xgboost yellowbrick zarr
"""
OWN_TAGS = set(tags.sys_tags())
FIRST_DAY, LAST_DAY = datetime(2022, 11, 1), datetime(2024, 6, 1)
IMPORTS = """
import subprocess, sys
from importlib.metadata import packages_distributions
names = [n for n, owners in packages_distributions().items() if n.isidentifier() and n[0] != "_"]
for name in sorted(names):
    if name in sys.argv[1:] or not sys.argv[1:]:
        try:
            __import__(name)
            print("imports:", name)
        except BaseException:
            pass
"""


def old_releases(name):
    request = urllib.request.Request(
        f"https://pypi.org/simple/{name}/",
        headers={"Accept": "application/vnd.pypi.simple.v1+json"},
    )
    found = {}
    with urllib.request.urlopen(request, timeout=60) as page:
        for file in json.load(page)["files"]:
            day = datetime.fromisoformat(file["upload-time"][:19])
            if (
                file["filename"].endswith(".whl")
                and FIRST_DAY < day < LAST_DAY
                and not file["yanked"]
            ):
                _, version, _, its_tags = utils.parse_wheel_filename(file["filename"])
                if its_tags & OWN_TAGS and not version.is_prerelease:
                    found[str(version)] = day
    return sorted(found.items())


class Subject:
    def __init__(self, folder, manager):
        self.folder, self.python = folder, folder / "env" / "bin" / "python"
        self.variables = {
            **os.environ,
            "UV_CACHE_DIR": str(folder.parent / "cache"),
            "PYTHONPATH": "",
        }
        self.variables["PATH"] = f"{Path(tool('uv')).parent}:{os.environ['PATH']}"
        self.run(tool("uv"), "venv", "--python", sys.executable, folder / "env")
        if manager == "pip":
            self.install("pip")

    def run(self, *command, **more):
        return subprocess.run(
            list(map(str, command)),
            env={**self.variables, **more},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def install(self, *arguments):
        command = [tool("uv"), "pip", "install", "--python", self.python, "--only-binary", ":all:"]
        return self.run(*command, *arguments).returncode == 0

    def error(self, statement):
        done = self.run(self.python, "-c", statement)
        return done.returncode and (done.stdout.strip().rpartition("\n")[2] or "a crash")

    def imports(self):
        return set(re.findall(r"imports: (\w+)", self.run(self.python, "-c", IMPORTS).stdout))

    def requirements(self, name):
        shown = self.run(tool("uv"), "pip", "show", "--python", self.python, name).stdout
        return "".join(re.findall(r"(?m)^Requires: (.*)", shown)).replace(",", " ").split()


def break_it(subject, chance, name, statement):
    """Returns how, if the import now fails."""
    releases = old_releases(name)
    if not releases:
        return None
    version, day = chance.choice(releases)
    how = f"{name}=={version}"
    if chance.random() < 0.5:
        return how if subject.install(how) and subject.error(statement) else None
    as_of = ("--exclude-newer", f"{day + timedelta(days=2):%Y-%m-%d}")
    if not subject.install(how, *as_of) or subject.error(statement):
        return None
    others = subject.requirements(name)
    for other in chance.sample(others, min(len(others), 4)):
        if subject.install("--upgrade-package", other, other) and subject.error(statement):
            return f"{how}, then {other} upgraded"
    return None


def cure(subject, statement):
    before, started = subject.imports(), time.monotonic()
    ours = f"{wheels.folder('kernel')}:{PROJECT}"
    # Our own requirements come last on the path, so that the environment's own copies count.
    start = f"import sys; sys.path += {ours!r}.split(':'); from ipy_cudadiag.frontends.cli import main; sys.exit(main())"
    said = subject.run(subject.python, "-c", start, "install", "--yes", statement).stdout
    seconds = time.monotonic() - started
    size = int("".join(re.findall(r"download of ([\d,]+) MB", said)[:1] or "0").replace(",", ""))
    still = {name for name in before - subject.imports() if subject.error(f"import {name}")}
    return not subject.error(statement), sorted(still), seconds, size, said


def main(seed="1", count="40", manager="uv"):
    chance, results, entries = random.Random(seed), [], PACKAGES.split()
    print("| Failure | Error | Cured | Seconds | MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir=wheels.CACHE) as root:
        for entry in chance.sample(entries, len(entries)) * 3:
            name, _, module = entry.partition(":")
            statement = f"import {module or name}"
            with tempfile.TemporaryDirectory(dir=root) as folder:
                subject = Subject(Path(folder), manager)
                if not (how := break_it(subject, chance, name, statement)):
                    continue
                error = subject.error(statement)[:70].replace("|", " ")
                is_cured, worse, seconds, size, said = cure(subject, statement)
            results.append((is_cured, bool(worse), seconds, size))
            verdict = ("yes" if is_cured else "**no**") + f", **broke {', '.join(worse)}**" * bool(
                worse
            )
            print(f"| {how} | {error} | {verdict} | {seconds:.0f} | {size} |", flush=True)
            if not is_cured or worse:
                print(said[-2500:], file=sys.stderr, flush=True)
            if len(results) == int(count):
                break
    cured, worse, seconds, sizes = zip(*results)
    print(
        f"{sum(cured)} of {len(results)} cured, {sum(worse)} left worse; the median took "
        f"{statistics.median(seconds):.0f} s and {statistics.median(sizes):.0f} MB"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
