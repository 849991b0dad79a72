"""The readers, on compiled files. Windows files are read on every system."""

import os
import random
import struct
from pathlib import Path

import pefile
import pytest

from ipy_cudadiag import binaries
from ipy_cudadiag.binaries import elf, pe

from ..support import native, wheels

ROUNDS = int(os.environ.get("IPY_CUDADIAG_FUZZ", "500"))


def read(path):
    return binaries.read(str(path), "windows" if str(path).endswith((".dll", ".pyd")) else "linux")


def test_a_dll_gives_its_imports_version_and_toolset(tmp_path):
    needs = {"b.dll": ["one", 7], "with space.dll": ["two"]}
    binary = read(
        native.dll(
            tmp_path / "a.dll", needs, version="1.2.3.4", delayed=["late.dll"], toolset=(14, 42)
        )
    )
    assert (binary.needs, binary.delayed) == (("b.dll", "with space.dll"), ("late.dll",))
    assert (binary.version, binary.toolset, binary.machine) == ("1.2.3.4", (14, 42), "x86-64")
    assert pe.imported_symbols(binary) == {"b.dll": [b"one", 7], "with space.dll": [b"two"]}


def test_no_import_is_lost_behind_thousands_of_symbols(tmp_path):
    needs = {"big.dll": [f"f{n}" for n in range(9000)], "last.dll": ["x" * 4000]}
    binary = read(native.dll(tmp_path / "a.dll", needs))
    assert binary.needs == ("big.dll", "last.dll")
    assert pe.imported_symbols(binary)["last.dll"] == [b"x" * 4000]


def as_pefile_reads_it(path):
    whole = pefile.PE(data=path.read_bytes())
    imports = {
        entry.dll.decode(): [symbol.name or symbol.ordinal for symbol in entry.imports]
        for entry in whole.DIRECTORY_ENTRY_IMPORT
    }
    return imports, tuple(symbol.name for symbol in whole.DIRECTORY_ENTRY_EXPORT.symbols)


def test_our_walk_of_the_tables_agrees_with_pefiles_where_that_is_right(tmp_path):
    path = native.dll(tmp_path / "a.dll", {"b.dll": ["one", 7], "c.dll": ["two"]}, ["hello", "x"])
    imports, exports = as_pefile_reads_it(path)
    assert pe.imported_symbols(read(path)) == imports
    assert len(exports) == 2 and pe.look_up(read(path), (*exports, b"no")) == (["no"], {})
    needs = {"big.dll": [f"f{n}" for n in range(9000)], "with space.dll": ["x"]}
    path = native.dll(tmp_path / "d.dll", needs, ["hello"])
    assert tuple(as_pefile_reads_it(path)[0]) != read(path).needs == tuple(needs)


@pytest.mark.windows
@pytest.mark.wheels("torch240")
def test_torch_python_has_all_its_imports():
    assert len(read(wheels.folder("torch240") / "torch" / "lib" / "torch_python.dll").needs) == 19


@pytest.mark.linux
def test_a_shared_object_is_read_without_its_sections(tmp_path):
    path = native.so(
        tmp_path / "liba.so.1", {"libb.so": ["f@V2"]}, ["g@A1"], runpath="$ORIGIN:/x", weak=["w"]
    )
    data = bytearray(path.read_bytes())
    struct.pack_into("<Q", data, 0x28, 0)
    struct.pack_into("<HH", data, 0x3C, 0, 0)
    binary = read(native.write(path, bytes(data)))
    assert (binary.soname, binary.needs, binary.runpath) == (
        "liba.so.1",
        ("libb.so",),
        ("$ORIGIN", "/x"),
    )
    assert binary.needed_versions == (("libb.so", "V2"),) and "A1" in binary.defined_versions
    assert elf.references(binary) == (elf.Reference(b"f", "V2", "libb.so"),)


def test_a_replaced_file_is_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr("ipy_cudadiag.disk.settled", lambda stamp: True)
    path = native.dll(tmp_path / "a.dll", ["one.dll"])
    assert read(path) is read(path)
    native.dll(path, ["two.dll"])
    os.utime(path, (1, 1))
    assert read(path).needs == ("two.dll",)


def _sample(folder, kind):
    """A file, and how much of it a loader needs."""
    if kind == "pe":
        path = native.dll(
            folder / "a.dll",
            {"b.dll": ["x", 3]},
            ["hello", "f=b.x"],
            version="1.2",
            delayed=["c.dll"],
        )
        return path, path.stat().st_size
    path = native.so(
        folder / "liba.so",
        {"libb.so": ["f@V2"]},
        ["g@A1"],
        rpath="/x",
        flags="-Wl,-z,noseparate-code,-z,norelro",
    )
    data = path.read_bytes()
    segments = struct.iter_unpack("<IIQQQQQQ", data[64 : 64 + 56 * data[56]])
    return path, max(offset + size for kind, _, offset, _, _, size, _, _ in segments if kind == 1)


@pytest.mark.parametrize("kind", ["pe", pytest.param("elf", marks=pytest.mark.linux)])
def test_damaged_files_raise_nothing_and_truncated_ones_are_never_healthy(tmp_path, kind):
    path, needed = _sample(tmp_path, kind)
    original, rng, outcomes = path.read_bytes(), random.Random(1), set()
    content = [at for at, byte in enumerate(original) if byte]
    for _ in range(ROUNDS):
        data, truncated = bytearray(original), rng.random() < 0.25
        if truncated:
            del data[rng.randrange(needed) :]
        for _ in range(0 if truncated else rng.choice([1, 2, 8, 40])):
            at = rng.choice(content)
            patch = rng.choice(
                [bytes([rng.randrange(256)]), b"\xff" * 4, b"\0" * 4, b"\xff\xff\xff\x7f"]
            )
            data[at : at + len(patch)] = patch
        Path(path).write_bytes(data)
        binary = read(path)
        assert binary.defect or not truncated
        outcomes.add(bool(binary.defect))
        if not binary.defect and kind == "pe":
            pe.imported_symbols(binary)
            pe.look_up(binary, (b"hello", b"f", 1))
        elif not binary.defect:
            elf.unresolved((binary,), (binary,))
    assert outcomes == {True, False}


@pytest.mark.linux
def test_a_symbol_of_any_length_is_found_by_its_hash(world):
    names = [f"Z{'x_9' * length}" for length in (0, 170, 171, 2000)]
    provider = binaries.read(str(native.so(world.root / "liblong.so", exports=names)), "linux")
    wanted = {elf.Reference(name.encode()) for name in names}
    assert elf.defined(provider, {*wanted, elf.Reference(b"absent")}) == wanted
