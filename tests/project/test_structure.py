"""The shape of the source, where import-linter cannot see it."""

import re

import pytest

from ipy_cudadiag.knowledge import frameworks

from ..support.world import PROJECT

pytestmark = pytest.mark.host
SOURCE = PROJECT / "ipy_cudadiag"
BELOW_THE_RULES = ("advice", "solver", "evidence", "machine", "loaders", "binaries")


def test_no_other_framework_than_torch_is_named_below_the_rules():
    # Extensions are built against torch, and tensorrt is also one of NVIDIA's libraries.
    names = "|".join(set(frameworks.NAMES) - {"tensorrt", "torch"})
    files = [file for layer in BELOW_THE_RULES for file in (SOURCE / layer).rglob("*.py")]
    named = [
        (file.name, word)
        for file in (*files, SOURCE / "model.py", SOURCE / "disk.py")
        for word in re.findall(
            rf"(?<![a-z])(?:py)?({names})(?![a-z])", file.read_text("utf-8").lower()
        )
    ]
    assert named == []


def test_no_function_is_hard_to_follow():
    from radon.complexity import cc_visit

    blocks = [b for file in SOURCE.rglob("*.py") for b in cc_visit(file.read_text("utf-8"))]
    assert [(block.name, block.complexity) for block in blocks if block.complexity > 15] == []


def test_no_module_imports_itself_through_others():
    import grimp

    graph = grimp.build_graph("ipy_cudadiag", cache_dir=None)
    circular = [
        (module, other)
        for module in graph.modules
        for other in graph.find_modules_directly_imported_by(module)
        if graph.chain_exists(importer=other, imported=module)
    ]
    assert circular == []
