"""The build of a package for the installed torch. That torch stays wherever such a build exists."""

from __future__ import annotations

from typing import Iterator

from ...knowledge import extensions, frameworks, releases
from ...knowledge.extensions import Extension
from ...knowledge.goals import ForTorch, GpuBuild, Torch
from ...knowledge.torch_builds import ON_ITS_INDEX, USUAL_COMPANIONS
from ...machine.metadata import release, satisfies
from ...model import Install
from ...words import dotted
from . import gpu_build, torch
from .choice import Plan
from .facts import Facts

_FROM_SOURCE = ("--no-build-isolation", "--no-cache-dir")


def plans(goal: ForTorch, facts: Facts) -> list[Plan]:
    extension = extensions.of(goal.package)
    back = [
        plan._replace(words=f"{plan.words}, which it was built for")
        for plan in (torch.plans(Torch(goal.built_for), facts) if goal.built_for else ())
        if plan.install
    ]
    if not extension or (facts.tag == "cpu" and "+cu" in goal.built_for):
        return back
    if facts.tag == "cpu" and facts.gpus and extension.name in ON_ITS_INDEX:
        return gpu_build.plans(GpuBuild("torch"), facts)  # it would be the next fault
    if not extensions.pinned(extension.name):
        return [*_unpinned(extension, goal.versions, facts), *back]
    if facts.torch:
        return [*_pinned(extension, facts), *back]
    return back or _for_any_torch(extension, facts)


def _question(name: str, facts: Facts) -> list[Plan]:
    words = f"Which {name} you need depends on your torch and its CUDA, which are not shown."
    return [] if facts.is_examined else [Plan(words, needs_torchs_version=True)]


def _for_any_torch(extension: Extension, facts: Facts) -> list[Plan]:
    name = extension.name
    if frameworks.get(name).on_windows and facts.system != "windows":
        words = f"Install the {name} that your torch pins; torch stays"
        return [Plan(words, Install(("torch",), then="restart"))]
    is_usual = name in USUAL_COMPANIONS and facts.system != "macos"
    anew = gpu_build.plans(GpuBuild(name), facts)[:1] if is_usual else []
    return [*_question(name, facts), *anew]


def _pinned(extension: Extension, facts: Facts) -> Iterator[Plan]:
    on_windows = frameworks.get(extension.name).on_windows
    name = on_windows if on_windows and facts.system == "windows" else extension.name
    pinned = extensions.pinned(name)
    if facts.torch in pinned:
        words = f"Install the {extension.name} that belongs to torch {facts.torch}"
        yield Plan(words, _release(name, pinned[facts.torch], facts))
        if not facts.system and (own := extensions.pinned(on_windows).get(facts.torch)):
            yield Plan("Install", _release(on_windows, own, facts), "this is Windows")
    elif name == on_windows and (newer := _a_newer_torch(name, pinned, facts)):
        yield newer
    elif extension.last or (name != on_windows and facts.torch in releases.TORCH):
        yield _with_the_nearest_torch(extension, pinned, facts)
    else:
        yield Plan(f"No release of {name} is known for torch {facts.torch}.")


def _release(name: str, specifier: str, facts: Facts) -> Install:
    if frameworks.get(name).only_on_linux:  # it pins much else, which has to come with it
        return Install((name + specifier, f"torch=={facts.torch}"), then="restart")
    is_there = facts.tag and extensions.is_on_index(name, facts.torch, facts.tag)
    is_there = is_there and name not in extensions.unseen_on_the_index(facts.torch_cuda)
    others = [
        other + own
        for other in (USUAL_COMPANIONS if name in USUAL_COMPANIONS else ())
        if other != name and (own := extensions.pinned(other).get(facts.torch))
        if not satisfies(facts.versions.get(other, ""), own)
    ]
    source = f"{facts.torch_index}/{facts.tag}" if is_there else ""
    return Install((name + specifier, *others), verb="reinstall", source=source, then="restart")


def _a_newer_torch(name: str, pinned: dict[str, str], facts: Facts) -> Plan | None:
    """In two steps: one command has one index, and torch's does not hold `name`."""
    for version in (v for v in pinned if release(v) > release(facts.torch)):
        if (tag := torch.tag_for(facts, version)) is not None:
            plan = torch.plan(facts, version, tag, {})
            reason = f"No release of {name} is known for torch {facts.torch}."
            return plan._replace(words=f"{plan.words}, which {name} supports", reason=reason)
    return None


def _with_the_nearest_torch(extension: Extension, pinned: dict[str, str], facts: Facts) -> Plan:
    name, newer = extension.name, [v for v in pinned if release(v) > release(facts.torch)]
    reason = f"No release of {name} is known for torch {facts.torch}."
    if extension.last and not newer:
        last = dotted(release(extension.last[1])[:2])
        reason = f"{name} has ended, and its last release is for torch {last}."
    for version in dict.fromkeys([*newer, *reversed(pinned)]):
        if (tag := torch.tag_for(facts, version)) is not None:
            # One command has one index. A package for Linux alone is on PyPI, with a CUDA torch.
            tag = "" if frameworks.get(name).only_on_linux else tag
            plan = torch.plan(facts, version, tag, {name: pinned[version]})
            return plan._replace(words=f"{plan.words}, with its {name}", reason=reason)
    return Plan(f"{reason} No torch that it has a release for suits this Python and GPU.")


def _unpinned(extension: Extension, versions: str, facts: Facts) -> Iterator[Plan]:
    name, have = extension.name, facts.versions.get(extension.name, "").partition("+")[0]
    if extension.keeps_its_version and not (versions or have):
        return
    versions = versions or (f"=={have}" if extension.keeps_its_version else "")
    install = Install((name + versions,), verb="reinstall", then="restart")
    has_wheels = extension.links and "torch" not in facts.from_conda  # conda's has another C++ ABI
    if has_wheels and facts.torch and facts.tag:
        series = dotted(release(facts.torch)[:2])
        page = extension.links.format(torch=facts.torch, series=series, cu=facts.tag)
        # Without --no-index, pip would take PyPI's release if that is newer.
        wheel = install._replace(options=("--no-index", "--find-links", page))
        yield Plan(f"Install the wheel of {name} for torch {facts.torch}+{facts.tag}", wheel)
    elif has_wheels:
        yield from _question(f"wheel of {name}", facts)
    if extension.source:
        yield Plan(
            f"Compile {name} for the installed torch (that takes long, and needs the CUDA Toolkit)",
            install._replace(requirements=(extension.source + versions,), options=_FROM_SOURCE),
            "there is no such wheel" if has_wheels and facts.torch and facts.tag else "",
        )
