"""Requirements, markers and versions, against the `packaging` library."""

from importlib import metadata as installed

import pytest
from packaging.markers import default_environment
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from ipy_cudadiag.machine import metadata

MORE = [
    'a[x, y] (>=1,<2) ; (platform_system == "Linux" or os_name == "nt") and extra == "With_CUDA"',
    "b~=1.2 ; 'linux' in sys_platform and python_version < '3.10' or extra == 'test'",
    'c ; sys_platform not in "win32 cygwin" and python_full_version >= "3.8.1"',
]


@pytest.mark.parametrize("extra", ["", "test", "with-cuda"])
def test_every_requirement_of_this_environment(extra):
    lines = [line for found in installed.distributions() for line in found.requires or ()]
    assert len(lines) > 50
    environment = {**default_environment(), "extra": extra}
    for line in (*MORE, *lines):
        ours, theirs = metadata.requirement(line), Requirement(line)
        assert (ours.name, set(ours.extras)) == (metadata.normalise(theirs.name), theirs.extras)
        assert theirs.url or SpecifierSet(ours.specifier) == theirs.specifier
        assert ours.applies(environment) == (
            not theirs.marker or theirs.marker.evaluate(environment)
        ), line


@pytest.mark.parametrize(
    "specifier",
    ["", "==2.4", "==2.*", "!=2.4.*", "~=2.4", "~=2.4.0", ">=1.19,<2.4.1", "<=2.4", ">2"],
)
def test_versions(specifier):
    for version in ("1.18.1", "2", "2.4", "2.4.0+cu121", "2.4.1", "2.10", "3.0"):
        assert metadata.satisfies(version, specifier) == SpecifierSet(specifier).contains(
            version
        ), version
