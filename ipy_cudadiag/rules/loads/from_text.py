"""What the message of a failed load means, when its files cannot be examined."""

from __future__ import annotations

import re
from typing import Iterator, Sequence

from ...disk import basename
from ...evidence import FailedLoad
from ...knowledge import frameworks, nvidia, runtimes
from ...words import listed
from ..cause import Reading
from . import blocked

_ABSENT = "could not be loaded: it is not installed, or not where the load looks."


def read_all(loads: Sequence[FailedLoad]) -> Iterator[tuple[Reading, FailedLoad]]:
    """NVIDIA's libraries that were not found share one reading, and one CUDA version."""
    together = [load for load in loads if _is_absent_nvidia(load)]
    if len(together) > 1:
        yield _several([_file(load) for load in together]), together[0]
    yield from ((read(load), load) for load in loads if len(together) < 2 or load not in together)


def _file(load: FailedLoad) -> str:
    return load.request.error.culprit or load.module or basename(load.request.name)


def _is_absent_nvidia(load: FailedLoad) -> bool:
    return load.request.error.outcome == "not-found" and nvidia.identify(_file(load)) is not None


def _several(files: Sequence[str]) -> Reading:
    known = [each for each in map(nvidia.identify, files) if each]
    cuda = nvidia.describe(nvidia.built_for(files))
    products = listed(cuda if k.component.product == "CUDA" else k.product_title for k in known)
    return Reading(
        "missing",
        f"{len(files)} libraries of {products} could not be loaded: they are not installed, or not "
        "where the load looks.",
        f"Install {products}, unless the machine has them.",
        tuple(files),
        (f"They are {listed(files, 12)}.",),
    )


def read(load: FailedLoad) -> Reading:
    error = load.request.error
    file = _file(load)
    name, culprits = file or "a DLL", (file,) if file else ()
    if error.refusal:
        what, cure = blocked.REFUSALS[error.refusal]
        return Reading("blocked", what.format(name), cure, culprits)
    if error.outcome == "too-old":
        meaning = f"the cuDNN in use is older than version {error.minimum}."
        return Reading("wrong-version", meaning, "Remove the old cuDNN, or update it.")
    if error.outcome == "init":
        meaning = f"the start-up code of {name}, or a library that it needs, failed."
        return Reading("init-failed", meaning, libraries=culprits)
    if error.outcome == "bad-file":
        meaning = f"{name}, or a library that it needs, is damaged or for another processor."
        return Reading("bad-file", meaning, libraries=culprits)
    if error.outcome == "symbol":
        return _symbol(error.message, name)
    if error.outcome == "unknown" and error.code:
        return Reading("unexplained", f"{name} failed to load, with Windows error {error.code}.")
    return _not_found(load, name)


def _symbol(message: str, name: str) -> Reading:
    provider = _provider(message, name)
    culprits = (provider,) if provider else ()
    symbol = message.partition("undefined symbol: ")[2]
    if frameworks.is_host_symbol(symbol) and "libtorch" not in name:
        meaning = f"{name} was built for another torch than the one installed."
        return Reading(
            "package-mismatch", meaning, "Install a build of it for that torch.", culprits
        )
    if runtime := runtimes.of_symbol(symbol):
        return Reading("missing-symbol", f"{name} needs {runtime.what}.", runtime.cure, culprits)
    if runtime := runtimes.identify(provider):
        meaning = f"{provider} is too old for this package."
        return Reading("missing-symbol", meaning, runtime.cure, culprits)
    known = nvidia.provider_of(symbol)
    culprit = provider or (known.component.title if known else f"a library that {name} needs")
    return Reading("missing-symbol", f"the wrong version of {culprit} was loaded.", "", culprits)


def _provider(message: str, name: str) -> str:
    """The library that lacks a symbol, if the message names it."""
    if versioned := re.search(r", version (lib\S+\.so[\d.]*)", message):
        return versioned[1]
    return name if re.search(": version |Could not load symbol", message) else ""


def _not_found(load: FailedLoad, name: str) -> Reading:
    if nvidia.is_driver(name):
        meaning = f"{name} was not found. It comes with the NVIDIA driver."
        cure = "Install the NVIDIA driver; start a container with --gpus all."
        return Reading("driver-missing", meaning, cure, (name,))
    if known := nvidia.identify(name):
        product = known.product_title
        if known.component.product == "CUDA":  # with several names, any version would have done
            product = nvidia.describe(() if load.alternatives else known.eras)
        subject = known.component.title if load.alternatives else name
        cure = f"Install {product}, unless the machine has it."
        return Reading("missing", f"{subject}, part of {product}, {_ABSENT}", cure, (name,))
    if runtime := runtimes.identify(name):
        evidence = (f"It is {runtime.what}.",)
        return Reading("missing", f"{name} {_ABSENT}", runtime.cure, (name,), evidence)
    if load.request.error.culprit:
        return Reading("missing", f"{name} {_ABSENT}", libraries=(name,))
    meaning = f"{name}, or a library that it needs, failed to load; the text does not say which."
    return Reading("unexplained", meaning)
