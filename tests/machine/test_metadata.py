"""Requirements, markers and versions."""

import pytest

from ipy_cudadiag.machine import metadata


@pytest.mark.parametrize(
    ("version", "specifier", "holds"),
    [
        ("2.4.0+cpu", "==2.4.0+cu121", False),
        ("2.4.0+cu121", "==2.4.0", True),
        ("2.6.0.dev20241001+cu124", ">=2.4", True),
        ("2.0.0rc1", "!=2.0.0rc1", False),
        ("not a version", ">=1", True),
        ("1.0", "=>1", True),
    ],
)
def test_versions(version, specifier, holds):
    assert metadata.satisfies(version, specifier) is holds


def test_only_the_headers_count_and_a_malformed_line_is_left_out(tmp_path):
    lines = [
        "Name: a",
        "Requires-Dist: B_b[y, x] (<2,>=1) ;",
        ' extra == "gpu" and os_name == "nt"',
        "Requires-Dist: c >>> 1",
        "",
        "Requires-Dist: only-in-the-description",
    ]
    (tmp_path / "METADATA").write_bytes("\r\n".join(lines).replace(";\r\n", ";").encode())
    found = metadata.read(str(tmp_path / "METADATA"))
    (needed,) = found.requires
    assert (str(needed), found.extras) == ("b-b[x,y]>=1,<2", ["gpu"])
    assert needed.applies({"extra": "gpu", "os_name": "nt"})
    assert not needed.applies({"extra": "gpu", "os_name": "posix"})
