"""Compiles real libraries and programs: with gcc on Linux, with mingw for Windows.

Results are cached by their inputs. Under Wine, the compiler is the host's.
"""

import ctypes
import hashlib
import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from .wheels import CACHE

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version") if WINDOWS else False
MINGW = "" if WINDOWS and not WINE else "x86_64-w64-mingw32-"
_ENVIRONMENT = dict(os.environ)  # before any test puts a stand-in compiler on PATH
EXTENSION = ".pyd" if WINDOWS else ".so"


def name(stem, number=1):
    """The file name of a library on this system."""
    return f"{stem}64_{number}.dll" if WINDOWS else f"lib{stem}.so.{number}"


def _shell(script, folder):
    """Run a compiler; Wine can wait for a host program only through its own call."""
    if not WINE:
        return subprocess.call(script, cwd=folder, shell=True, env=_ENVIRONMENT)
    script = f"cd {shlex.quote(str(folder)[2:].replace(os.sep, '/'))} && {script}"
    argv = (ctypes.c_char_p * 4)(b"/bin/sh", b"-c", script.encode(), None)
    return ctypes.WinDLL("ntdll")["__wine_unix_spawnvp"](argv, 1)


def _build(commands, files):
    """The bytes of `out`, made by running `commands` on `files`."""
    cached = CACHE / "fixtures" / hashlib.sha1(repr((commands, files)).encode()).hexdigest()
    if not cached.exists():
        cached.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cached.parent) as folder:
            folder = Path(folder)
            for file, content in files.items():
                (folder / file).write_bytes(
                    content if isinstance(content, bytes) else content.encode()
                )
            status = _shell(f"({' && '.join(commands)}) >log 2>&1", folder)
            log = (folder / "log").read_text(errors="replace")
            if status in (127, 9009):
                pytest.skip(f"no compiler: {log.strip()}")
            assert status == 0, log
            if not cached.exists():
                os.replace(next(folder.glob("out*")), cached)
    return cached.read_bytes()


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def _as_table(needs):
    """A list of names means that each is asked for the symbol `hello`."""
    return dict(needs) if isinstance(needs, dict) else {need: ["hello"] for need in needs}


def _import_table(needs, delayed):
    """What an import library would contribute, without needing the DLL to make one."""
    lines = []
    for index, (need, symbols) in enumerate([*needs.items(), *delayed.items()]):
        if need in needs:
            lines += [
                ".section .idata$2",
                f".rva look{index}",
                ".long 0, 0",
                f".rva name{index}, slots{index}",
            ]
        else:
            lines += [
                '.section .didat,"dr"',
                ".long 1",
                f".rva name{index}, slots{index}, slots{index}, look{index}",
                ".long 0, 0, 0",
            ]
        entries = [
            f".quad 0x8000000000000000 + {s}"
            if isinstance(s, int)
            else f".rva hint{index}_{n}; .long 0"
            for n, s in enumerate(symbols)
        ]
        for section, label in ((4, "look"), (5, "slots")):
            lines += [
                f".section .idata${section}",
                ".balign 8",
                f"{label}{index}:",
                *entries,
                ".quad 0",
            ]
        lines += [".section .idata$7", f'name{index}: .asciz "{need}"']
        for n, symbol in enumerate(symbols):
            lines += [".balign 2", f'hint{index}_{n}: .short 0; .asciz "{symbol}"']
    return "\n".join([*lines, *(['.section .didat,"dr"', ".fill 32"] if delayed else []), ""])


def _gpu_code(targets, section):
    """Assembly for one container with headers alone: "80 90a" is machine code, "80/8.4" is PTX."""
    data = b"packed.." if targets == "packed" else b""
    for number, suffix, major, minor in re.findall(r"(\d+)([af]?)(?:/(\d)\.(\d))?", targets):
        flags = {"": 0, "a": 0x100000, "f": 0x200000}[suffix]
        version = (int(minor), int(major)) if major else (7, 1)
        data += struct.pack(
            "<H2xIQ8xHHI8xQ16x", 1 if major else 2, 64, 0, *version, int(number), flags
        )
    data = (
        data if targets == "packed" else struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(data)) + data
    )
    return f"{section}\n.byte {','.join(map(str, data))}\n" if targets else ""


def dll(
    path,
    needs=(),
    exports=("hello",),
    *,
    code="",
    version="",
    bits=64,
    delayed=(),
    toolset=None,
    dependent_flags=0,
    manifest="",
    gpu="",
):
    """`exports` are lines of a .def file. With `code`, the C runtime is linked too."""
    plain = [export.split()[0] for export in exports if "=" not in export]
    source = (
        "".join(f"int {e}(void) {{ return 42; }}\n" for e in plain if f" {e}(" not in code) + code
    )
    files = {"a.c": source, "a.def": "EXPORTS\n" + "\n".join(exports) + "\n"}
    inputs, commands = "a.c a.def", []
    if bits == 64:
        files["i.s"] = _import_table(_as_table(needs), _as_table(delayed))
        files["i.s"] += _gpu_code(gpu, '.section .nv_fatb,"dr"')
        inputs += " i.s"
    else:  # the 64-bit mingw comes without a linker script for this
        sections = "".join(f"{s} BLOCK(4096) : {{ *({s}) }}\n" for s in (".edata", ".reloc"))
        files["a.ld"] = (
            f"SECTIONS {{ .text __image_base__ + 4096 : {{ *(.text) }}\n{sections} /DISCARD/ : {{ *(*) }} }}"
        )
        inputs += " -T a.ld"
    if dependent_flags:
        files["i.s"] += f'.section .conf,"dr"\n.long 80\n.fill 74\n.short {dependent_flags}\n'
    if version or manifest:
        numbers = ",".join((version or "0").split("."))
        files["a.rc"] = (
            f"1 VERSIONINFO\nFILEVERSION {numbers}\nBEGIN\nEND\n"
            + '2 24 "m.xml"\n' * bool(manifest)
        )
        files["m.xml"] = manifest
        commands.append(f"{MINGW}windres a.rc r.o")
        inputs += " r.o"
    runtime = "" if code else "-nostdlib -Wl,-e,0"
    commands.append(f"{MINGW}gcc -m{bits} -s -shared {runtime} {inputs} -o out.dll")
    data = bytearray(_build(commands, files))
    optional = struct.unpack_from("<I", data, 0x3C)[0] + 24
    if toolset:
        data[optional + 2 : optional + 4] = toolset
    for section, directory in ((b".didat\0\0", 13), (b".conf\0\0\0", 10)):  # binutils fills neither
        if (at := data.find(section, 0, 0x400)) > 0:
            size, address = struct.unpack_from("<II", data, at + 8)
            struct.pack_into("<II", data, optional + 112 + 8 * directory, address, size)
    return write(path, bytes(data))


def _elf(soname, exports, flags="", source="", inputs=None):
    if WINDOWS and not WINE:
        pytest.skip("Windows has no compiler for Linux libraries")
    versions = {}
    for export in exports:
        symbol, _, version = export.partition("@")
        versions.setdefault(version, []).append(symbol)
        source += "" if f" {symbol}(" in source else f"int {symbol}(void) {{ return 42; }}\n"
    versions.pop("", None)
    files = {"a.c": source, **(inputs or {})}
    if versions:
        files["a.map"] = "".join(f"{v} {{ global: {'; '.join(s)}; }};" for v, s in versions.items())
        flags += " -Wl,--version-script=a.map"
    flags += f" {shlex.quote('-Wl,-soname,' + soname)}" if soname else ""
    return _build(
        [f"gcc -s -shared -fPIC -w a.c -Wl,--no-as-needed {' '.join(inputs or ())} {flags} -o out"],
        files,
    )


def so(
    path,
    needs=(),
    exports=("hello",),
    *,
    code="",
    version="",
    bits=64,
    soname=True,
    rpath="",
    runpath="",
    undefined=(),
    weak=(),
    flags="",
    gpu="",
):
    """A symbol may be written `name@VERSION`. With `version`, `path` is a link to the file."""
    path, needs = Path(path), _as_table(needs) if bits == 64 else {}
    stubs = {
        f"need{i}.so": _elf(need, symbols, "-nostdlib")
        for i, (need, symbols) in enumerate(needs.items())
    }
    own = {export.partition("@")[0] for export in exports}
    used = {s.partition("@")[0] for symbols in needs.values() for s in symbols}.union(
        undefined
    ) - own
    source = "".join(f"int {s} ();\n" for s in sorted(used)) + "".join(
        f"int {s} () __attribute__((weak));\n" for s in weak
    )
    source += f"static void *uses[] __attribute__((used)) = {{{', '.join([*sorted(used), *weak, '0'])}}};\n"
    flags += "" if code else " -nostdlib"
    flags += " -m32" if bits == 32 else ""
    for value, tags in ((rpath, "disable"), (runpath, "enable")):
        flags += f" -Wl,--{tags}-new-dtags {shlex.quote(f'-Wl,-rpath,{value}')}" if value else ""
    if gpu:
        stubs["gpu.s"] = _gpu_code(gpu, '.section .note.GNU-stack,""\n.section .nv_fatbin,"a"')
    content = _elf(path.name if soname is True else soname, exports, flags, source + code, stubs)
    if not version:
        return write(path, content)
    real = write(path.with_name(f"{path.name.partition('.so')[0]}.so.{version}"), content)
    path.symlink_to(real.name)
    return path


library = dll if WINDOWS else so


def program(path, code):
    path = Path(f"{path}.exe" if WINDOWS else path)
    compiler = f"{MINGW}gcc" if WINDOWS else "gcc"
    write(path, _build([f"{compiler} -s -w a.c -o out"], {"a.c": f"#include <stdio.h>\n{code}"}))
    path.chmod(0o755)
    return path


def printing(path, text, status=0):
    """A stand-in for a tool: it prints `text`."""
    literal = ",".join(str(byte) for byte in text.encode())
    return program(
        path, f"char t[] = {{{literal},0}}; int main() {{ fputs(t, stdout); return {status}; }}"
    )


def extension(folder, module, needs=(), **options):
    """A real extension module. It uses only the stable ABI, so it needs no Python headers."""
    create = '((void *(*)(void *))GetProcAddress(LoadLibraryA("python3.dll"), "PyModuleDef_Init"))'
    header = "#include <windows.h>\n" if WINDOWS else "void *PyModuleDef_Init(void *);\n"
    code = f"""{header}
    static struct {{ long long references; void *type, *init; long long index; void *copy;
        const char *name, *doc; long long size; void *rest[5]; }} d = {{1, 0, 0, 0, 0, "{module}"}};
    void * PyInit_{module}(void) {{ return {create if WINDOWS else "PyModuleDef_Init"}(&d); }}
    """
    return library(
        Path(folder) / (module + EXTENSION), needs, [f"PyInit_{module}"], code=code, **options
    )


def on_load(body):
    """C for a library whose initialiser runs `body`."""
    if WINDOWS:
        main = "BOOL WINAPI DllMain(HINSTANCE h, DWORD why, void *r) { if (why == 1) { %s } return 1; }"
        return "#include <windows.h>\n#include <stdio.h>\n" + main % body
    return f"#include <stdio.h>\n__attribute__((constructor)) static void start(void) {{ {body} }}"


def loads_later(file, message, then="return 1;"):
    """C for a function `work` that loads a library by name, as cuDNN does."""
    load = f'LoadLibraryA("{file}")' if WINDOWS else f'dlopen("{file}", RTLD_NOW)'
    return f"""#include <{"windows" if WINDOWS else "dlfcn"}.h>
    #include <stdio.h>
    #include <stdlib.h>
    int work(void) {{
        if ({load}) return 0;
        char m[] = "{message}\\n";
        {"DWORD n; WriteFile(GetStdHandle(STD_ERROR_HANDLE), m, sizeof m - 1, &n, 0);" if WINDOWS else "fputs(m, stderr);"}
        {then}
    }}"""


def driver(
    folder, cuda=12040, status=0, gpus=(("Stand-in GPU", 8, 6),), start="", more=(), make=library
):
    """A stand-in for NVIDIA's driver library. The functions in `more` only fail."""
    rows = "".join(f'{{"{gpu}", {major}, {minor}}},' for gpu, major, minor in gpus)
    code = f"""#include <string.h>
    static struct {{ char *name; int major, minor; }} g[] = {{{rows} {{0}}}};
    int cuInit(int flags) {{ {start} return {status}; }}
    int cuDriverGetVersion(int *v) {{ *v = {cuda}; return 0; }}
    int cuDeviceGetCount(int *n) {{ *n = {len(gpus)}; return 0; }}
    int cuDeviceGet(int *d, int i) {{ *d = i; return 0; }}
    int cuDeviceGetName(char *n, int size, int d) {{ strcpy(n, g[d].name); return 0; }}
    int cuDeviceGetAttribute(int *v, int a, int d) {{ *v = a == 75 ? g[d].major : g[d].minor; return 0; }}
    """
    exports = "hello cuInit cuDriverGetVersion cuDeviceGetCount cuDeviceGet cuDeviceGetName cuDeviceGetAttribute"
    file = Path(folder) / ("nvcuda.dll" if make is dll else "libcuda.so.1")
    return make(file, (), list(dict.fromkeys([*exports.split(), *more])), code=code)


def link_or_copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    if not target.exists():
        try:
            os.link(source, target)
        except OSError:
            shutil.copyfile(source, target)
