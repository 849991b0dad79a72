"""Keeps the manual in step with the code."""

import inspect
import json
import re
import shutil
import subprocess

import pytest

import ipy_cudadiag as cd
from ipy_cudadiag.frontends import commands
from ipy_cudadiag.frontends.ipython.extension import CudaDiag
from ipy_cudadiag.model import CODES, Diagnosis

from ..support import wheels
from ..support.world import PROJECT


def page(name):
    return (PROJECT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def test_every_code_is_documented_in_its_order():
    assert re.findall(r"(?m)^\| `([\w-]+)` \|", page("findings")) == list(CODES)


def test_every_command_and_setting_is_documented():
    text = page("commands")
    assert set(re.findall(r"`%%?cudadiag ([a-z]*)", text)) == set(commands.IN_A_KERNEL)
    assert set(re.findall(r"`cudadiag ([a-z]+)", text)) == set(commands.IN_A_SHELL)
    manual = text + page("processes")
    assert [o.flag for c in commands.COMMANDS for o in c.options if o.flag not in manual] == []
    assert set(re.findall(r"\| `CudaDiag\.(\w+)`", text)) == set(
        CudaDiag.class_own_traits(config=True)
    )


def test_every_public_name_and_json_key_is_documented():
    text = page("interface")
    members = [
        name
        for kind in (cd.Report, cd.Finding, cd.Fix)
        for name in (*vars(kind), *getattr(kind, "__annotations__", ()))
    ]
    for name in (*cd.__all__, *members, *cd.Report(Diagnosis()).to_dict()):
        assert name.startswith("_") or re.search(rf"`{name}[`(]", text), name
    assert all(inspect.getdoc(getattr(cd, name)) for name in cd.__all__)


def test_the_documented_file_format_is_the_real_one(world):
    from ipy_cudadiag.fixes import store

    example = json.loads(re.search(r"(?s)```json\n(.*?)```", page("interface"))[1])
    assert example["format"] == store.FORMAT
    ((entry,),) = example["environments"].values()
    assert "add_dll_directory" in store.fix_of(entry).code


def test_the_architecture_page_names_every_layer():
    text = page("architecture")
    layers = {
        path.stem
        for path in (PROJECT / "ipy_cudadiag").iterdir()
        if path.suffix in ("", ".py") and path.name[0] not in "_."
    }
    assert all(f"`{layer}`" in text for layer in layers)
    for path in re.findall(r"`(\w+/[\w/]+\.py)`", text):
        assert (PROJECT / "ipy_cudadiag" / path).exists()


def test_links_lead_somewhere():
    for file in (
        PROJECT / "README.md",
        *PROJECT.glob("docs/*.md"),
        *PROJECT.glob("notebooks/*.ipynb"),
    ):
        for target in re.findall(r"\]\((?!http)([^)#]+)", file.read_text(encoding="utf-8")):
            assert (file.parent / target).exists(), (file, target)


@pytest.mark.host
@pytest.mark.big
@pytest.mark.linux
def test_the_workflow_is_valid_and_runs_the_readmes_commands():
    workflow = PROJECT / ".github" / "workflows" / "test.yml"
    subprocess.run([wheels.CACHE / "managers" / "bin" / "actionlint", workflow], check=True)
    commands = re.findall(r"(?m)^python \S+$", (PROJECT / "README.md").read_text(encoding="utf-8"))
    assert len(commands) == 3 and all(command in workflow.read_text() for command in commands)


def test_the_three_worked_examples_work_when_pasted(world):
    examples = page("architecture").partition("## Three worked examples")[2]
    message, cause, command = re.findall(r"(?s)```\w+\n(.*?)```", examples)[:3]
    copy = shutil.copytree(PROJECT / "ipy_cudadiag", world.root / "ipy_cudadiag")

    def paste(file, below, text):
        source = (copy / file).read_text("utf-8")
        assert below in source
        (copy / file).write_text(source.replace(below, below + text, 1), "utf-8")

    paste("knowledge/causes/compiler.py", "NO_NINJA = BuildCause(\n", message)
    with open(copy / "knowledge/causes/compiler.py", "a", encoding="utf-8") as file:
        file.write(cause)
    paste("frontends/commands.py", "COMMANDS = (\n", command)
    world.paths.insert(0, world.root)
    assert "ninja" in world.cli("explain", stdin=b"ninja: no such tool").stdout.lower()
    shown = world.cli("explain", stdin=b"sh: meson: command not found").stdout
    assert "needs the program meson" in shown and "pip install meson" in shown
    assert "libcuda.so.1" in world.cli("driver").stdout
