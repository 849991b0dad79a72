"""The hook says nothing about errors that have nothing to do with native libraries or the GPU."""

import ast
import builtins
import os
import re
import sys
import types
import warnings
from importlib.util import find_spec
from pathlib import Path

import pytest

import ipy_cudadiag as cd

from ..support import cases
from ..support.world import codes

BIG_PACKAGES = ("IPython", "pandas", "tornado", "_pytest", "pip", "mypy")
# distutils tells of failed builds, which are ours to explain.
LEFT_OUT = re.compile(r"[\\/](tests?|site-packages|idle_test|distutils)[\\/]")


def raised_literals(folder):
    """The module, the exception's name and the message of every `raise` that has a literal."""
    for file in sorted(folder.rglob("*.py")):
        relative = file.relative_to(folder.parent)
        if LEFT_OUT.search(str(relative)) or b"raise " not in (source := file.read_bytes()):
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            nodes = ast.walk(ast.parse(source))
        module = relative.parts[folder == Path(os.__file__).parent].partition(".")[0]
        for call in (n.exc for n in nodes if isinstance(n, ast.Raise)):
            parts = [getattr(n, "value", None) for n in ast.walk(call or ast.Pass())]
            if words := " ".join(part for part in parts if isinstance(part, str)):
                yield module, getattr(getattr(call, "func", None), "id", ""), words


def raised_in(module, kind, words):
    kind = getattr(builtins, kind, None)
    is_plain = isinstance(kind, type) and issubclass(kind, Exception)
    try:
        error = kind(words) if is_plain else RuntimeError(words)
    except TypeError:  # it takes more arguments
        error = RuntimeError(words)
    try:
        exec("def fail(error): raise error\nfail(error)", {"__name__": module, "error": error})
    except Exception:
        error.__traceback__ = error.__traceback__.tb_next
    return error


@pytest.fixture
def hook(shell, world, capsys):
    """What the hook prints after an error, in a kernel that has imported a CPU-only torch."""
    world.torch(cuda=None)
    world.with_driver()
    world.monkeypatch.setitem(sys.modules, "torch", types.ModuleType("torch"))
    extension = shell.magics_manager.registry["CudaDiag"]
    extension.early_warning = False

    def after(error):
        extension.after_cell(types.SimpleNamespace(error_in_exec=error))
        return capsys.readouterr().out

    return after


@pytest.mark.host
@pytest.mark.slow
def test_every_literal_message_of_other_software(hook):
    folders = [Path(os.__file__).parent, *(Path(find_spec(n).origin).parent for n in BIG_PACKAGES)]
    messages = {found for folder in folders for found in raised_literals(folder)}
    assert len(messages) > 5000
    heard = [
        (module, words)
        for module, kind, words in sorted(messages)
        if hook(raised_in("__main__", kind, words)) or hook(raised_in(module, kind, words))
    ]
    assert heard == []


@pytest.mark.portable
def test_the_cases_that_are_not_ours(hook):
    texts = [t for case in cases.read_all() if case.name.startswith("not-") for t in case.inputs]
    assert len(texts) >= 62
    for text in texts:
        kind, words = [
            ("", text),
            *re.findall(r"(?m)^(?:\w+\.)*(\w+(?:Error|Exception)): (.*)", text),
        ][-1]
        assert hook(raised_in("__main__", kind, words)) == "", text


@pytest.mark.parametrize("module", ["__main__", "json"])
def test_ordinary_english_counts_only_from_the_package_that_raises_it(hook, module):
    for words in ("job failed while running on cpu queue 3", "No GPU found", "GPU is lost"):
        assert hook(raised_in(module, "RuntimeError", words)) == ""
    through_torch = {"__name__": "torch", "error": raised_in(module, "", "No GPU found")}
    with pytest.raises(RuntimeError) as caught:
        exec("raise error", through_torch)
    assert hook(caught.value) == ""
    assert "CPU-only" in hook(raised_in("torch", "RuntimeError", "No GPU found"))


def test_a_native_message_needs_no_frame_but_its_package(world):
    error = raised_in("__main__", "RuntimeError", "CUDA error: no kernel image is available")
    world.state["modules"] = frozenset()
    world.state["loaded"] = ()
    assert codes(cd.diagnose(error)) == ["not-recognised"]
    world.state["modules"] = frozenset({"torch"})
    assert codes(cd.diagnose(error)) == ["gpu-unsupported"]


def test_an_error_without_a_cue_imports_no_rule(world):
    code = """
import sys
from IPython import InteractiveShell
shell = InteractiveShell.instance()
shell.run_cell("%load_ext ipy_cudadiag")
shell.run_cell("raise RuntimeError('x')")
print([name for name in sys.modules if name.startswith("ipy_cudadiag.")], file=sys.stderr)
"""
    imported = ast.literal_eval(world.run("-c", code).stderr.splitlines()[-1])
    assert "ipy_cudadiag.evidence.text" in imported
    assert [name for name in imported if name.split(".")[1] in ("rules", "machine")] == []
