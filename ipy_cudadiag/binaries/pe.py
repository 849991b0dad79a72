"""Windows DLLs."""

from __future__ import annotations

import re
import struct
from functools import lru_cache
from typing import Dict, Iterator, Union

from .source import LARGEST_TABLE, Binary, Damaged, Source, Span

Symbol = Union[bytes, int]  # a name or an ordinal
Exports = Dict[Symbol, bytes]  # to the "library.symbol" that it forwards to, or b""

_MACHINES = {0x8664: "x86-64", 0x14C: "32-bit x86", 0xAA64: "ARM64", 0x1C4: "32-bit ARM"}
_EXPORTS, _IMPORTS, _RESOURCES, _SIGNATURE, _LOAD_CONFIG, _DELAYED = 0, 1, 2, 4, 10, 13
_HYBRID_METADATA = 200  # CHPEMetadataPointer, in the load configuration
_VERSION, _MANIFEST = 16, 24


class _Image:
    def __init__(self, source: Source) -> None:
        if source[:2] != b"MZ":
            raise Damaged("is not a Windows library")
        self.source = source
        (start,) = source.unpack("<I", 0x3C)
        source.require(start + 264)
        signature, self.machine, count, optional_size = source.unpack("<4sHH12xH", start)
        magic, *self.toolset, headers_size = source.unpack("<HBB56xI", start + 24)
        if signature != b"PE\0\0" or magic not in (0x10B, 0x20B):
            raise Damaged("is damaged")
        self.wide = magic == 0x20B
        directories = start + 24 + (108 if self.wide else 92)
        listed = min(source.unpack("<I", directories)[0], 16)
        self.directories = list(struct.iter_unpack("<II", source.read(directories + 4, 8 * listed)))
        source.require(headers_size)
        table = source.read(start + 24 + optional_size, 40 * count)
        self.sections = list(struct.iter_unpack("<8s4xIII16x", table))
        for _, _, size, offset in self.sections:
            source.require(offset + size if size else 0)

    def offset(self, address: int) -> int:
        for _, start, size, offset in self.sections:
            if start <= address < start + size:
                return int(offset + address - start)
        raise Damaged("is damaged")

    def directory(self, index: int) -> tuple[int, int]:
        return self.directories[index] if index < len(self.directories) else (0, 0)

    def records(self, address: int, layout: str, limit: int) -> Iterator[tuple[int, ...]]:
        if address:
            start, size = self.offset(address), struct.calcsize(layout)
            for index in range(limit):
                record = self.source.unpack(layout, start + index * size)
                if not any(record):
                    return
                yield record
            raise Damaged("is damaged")

    def string(self, address: int) -> bytes:
        return self.source.string(self.offset(address))

    def imports(self) -> Iterator[tuple[str, int]]:
        """Each imported library, and the address of its list of symbols."""
        for lookup, _, _, name, thunks in self.records(self.directory(_IMPORTS)[0], "<5I", 16384):
            if not name or not thunks:
                return
            if any(self.source.unpack("<I", self.offset(lookup or thunks))):  # else never loaded
                yield self.string(name).decode("latin-1"), lookup or thunks

    def symbols(self, address: int) -> list[Symbol]:
        layout, by_ordinal = ("<Q", 1 << 63) if self.wide else ("<I", 1 << 31)
        entries = [entry for (entry,) in self.records(address, layout, 1 << 17)]
        return [e & 0xFFFF if e & by_ordinal else self.string(e + 2) for e in entries]

    def delayed(self) -> Iterator[str]:
        for uses_addresses, name, *_ in self.records(self.directory(_DELAYED)[0], "<8I", 4096):
            if name and uses_addresses & 1:
                yield self.string(name).decode("latin-1")

    def dependent_flags(self) -> int:
        address, position = self.directory(_LOAD_CONFIG)[0], 78 if self.wide else 54
        if not address or self.source.unpack("<I", self.offset(address))[0] < position + 2:
            return 0
        return int(self.source.unpack("<H", self.offset(address) + position)[0])

    def is_hybrid(self) -> bool:
        """ARM64X: its header says ARM64, and it has code for x86-64 processes too."""
        address = self.directory(_LOAD_CONFIG)[0]
        if self.machine != 0xAA64 or not address:
            return False
        start = self.offset(address)
        has_field = self.source.unpack("<I", start)[0] >= _HYBRID_METADATA + 8
        return has_field and bool(self.source.unpack("<Q", start + _HYBRID_METADATA)[0])

    def resource(self, kind: int) -> bytes:
        """The first resource of a kind. The loader does not need them, so damage is no defect."""
        try:
            root, entry = self.offset(self.directory(_RESOURCES)[0]), 0
            for wanted in (kind, None, None):  # kind, name, language
                count = sum(self.source.unpack("<HH", root + entry + 12))
                table = struct.iter_unpack("<II", self.source.read(root + entry + 16, 8 * count))
                entry = next(to for key, to in table if wanted in (None, key)) & 0x7FFFFFFF
            address, size = self.source.unpack("<II", root + entry)
            return self.source.read(self.offset(address), min(size, 1 << 16))
        except (Damaged, StopIteration):
            return b""

    def version(self) -> str:
        block = self.resource(_VERSION)
        start = block.find(b"\xbd\x04\xef\xfe")
        if start < 0 or len(block) < start + 16:
            return ""
        minor, major, revision, build = struct.unpack_from("<4H", block, start + 8)
        if (major, minor) == (6, 14):  # NVIDIA's fixed prefix: the real one is in the description
            stated = re.search(r"Version (\d+(?:\.\d+)+)", block.decode("utf-16-le", "replace"))
            if stated:
                return stated[1]
        return f"{major}.{minor}.{build}.{revision}" if major or minor else ""

    def exports(self) -> Exports:
        address, size = self.directory(_EXPORTS)
        if not address:
            return {}
        base, count, named, *tables = self.source.unpack("<6I", self.offset(address) + 16)

        def array(table: int, code: str, length: int) -> tuple[int, ...]:
            return self.source.unpack(f"<{length}{code}", self.offset(table)) if length else ()

        if max(count, named) > 1 << 17:
            raise Damaged("is damaged")
        block = self.source.peek(self.offset(address), min(size, LARGEST_TABLE))

        def string(at: int) -> bytes:
            """Linkers put the names into the directory's own block."""
            end = block.find(0, at - address) if at >= address else -1
            return block[at - address : end] if end >= 0 else self.string(at)

        exports: Exports = {
            base + index: string(target) if address <= target < address + size else b""
            for index, target in enumerate(array(tables[0], "I", count))
            if target
        }
        for name, index in zip(array(tables[1], "I", named), array(tables[2], "H", named)):
            exports[string(name)] = exports.get(base + index, b"")
        return exports


def sections(source: Source) -> dict[bytes, Span]:
    """By name, which has at most eight characters."""
    rows = _Image(source).sections
    return {name.rstrip(b"\0"): Span(offset, size) for name, _, size, offset in rows}


def parse(source: Source, stamp: tuple[int, ...]) -> Binary:
    if source[0x40:0x50] == b"Wine builtin DLL":
        return Binary(source.path, stamp, builtin=True)
    image = _Image(source)
    if image.is_hybrid():  # the loader rewrites its tables for an x86-64 process
        return Binary(source.path, stamp, version=image.version(), builtin=True)
    manifest = image.resource(_MANIFEST).decode("latin-1")
    return Binary(
        source.path,
        stamp,
        machine=_MACHINES.get(image.machine, f"processor type {image.machine:#x}"),
        needs=tuple(dict.fromkeys(name for name, _ in image.imports())),
        version=image.version(),
        delayed=tuple(image.delayed()),
        toolset=tuple(image.toolset),
        dependent_flags=image.dependent_flags(),
        assemblies=tuple(re.findall(r"name=[\"'](Microsoft\.[\w.-]+)", manifest)),
    )


@lru_cache(maxsize=256)
def imported_symbols(binary: Binary) -> dict[str, list[Symbol]] | None:
    """By library; None if the table is damaged."""
    try:
        with Source(binary.path) as source:
            image = _Image(source)
            symbols: dict[str, list[Symbol]] = {}
            for name, address in image.imports():
                symbols.setdefault(name, []).extend(image.symbols(address))
            return symbols
    except Exception:
        return None


@lru_cache(maxsize=24)
def _exports(binary: Binary) -> Exports | None:
    try:
        with Source(binary.path) as source:
            return _Image(source).exports()
    except Exception:
        return None


@lru_cache(maxsize=16384)
def look_up(
    provider: Binary, wanted: tuple[Symbol, ...]
) -> tuple[list[str], dict[str, list[Symbol]]]:
    """The symbols that `provider` lacks, and those that it forwards, by their new library."""
    exports = _exports(provider)
    lacking: list[str] = []
    forwarded: dict[str, list[Symbol]] = {}
    for symbol in wanted if exports is not None else ():
        target = (exports or {}).get(symbol)
        if target is None:
            lacking.append(f"#{symbol}" if isinstance(symbol, int) else symbol.decode("latin-1"))
        elif target:
            library, _, name = target.rpartition(b".")
            by_ordinal = re.fullmatch(rb"#\d{1,5}", name)
            names = forwarded.setdefault(library.decode("latin-1"), [])
            names.append(int(name[1:]) if by_ordinal else name)
    return lacking, forwarded
