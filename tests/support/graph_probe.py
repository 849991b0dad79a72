"""Runs in a fresh process: predicts one load, makes it, and compares. See graphs.py."""

import ctypes
import json
import os
import sys
from contextlib import suppress

import ipy_cudadiag as cd
from ipy_cudadiag.loaders.request import LoadCall, LoadRequest
from ipy_cudadiag.machine import Machine
from ipy_cudadiag.rules.loads import analysis

WINDOWS = sys.platform == "win32"
case, fix_number = json.loads(sys.argv[1]), int(sys.argv[2])
options = {"winmode": case["flags"]} if WINDOWS else {}


def really_bound(name):
    """The loader's own answer."""
    if WINDOWS:
        kernel32, buffer = ctypes.WinDLL("kernel32"), ctypes.create_unicode_buffer(1000)
        kernel32.GetModuleHandleW.restype = ctypes.c_void_p
        kernel32.GetModuleFileNameW(ctypes.c_void_p(kernel32.GetModuleHandleW(name)), buffer, 1000)
        return buffer.value
    link_map = ctypes.POINTER(ctypes.c_char_p)()
    handle = ctypes.c_void_p(ctypes.CDLL(name, os.RTLD_NOLOAD)._handle)
    ctypes.CDLL(None).dlinfo(handle, 2, ctypes.byref(link_map))
    return link_map[1].decode()


def canonical(paths):
    paths = {os.path.normcase(os.path.abspath(path)) for path in paths if path}
    return {path for path in paths if path.startswith(os.path.normcase(case["root"]))}


if WINDOWS:
    for folder in case["added"]:
        os.add_dll_directory(folder)
    if case["dll_directory"]:
        ctypes.windll.kernel32.SetDllDirectoryW(case["dll_directory"])
    if case["restricted"]:
        ctypes.windll.kernel32.SetDefaultDllDirectories(0x1000)
for path in case["preloaded"]:
    with suppress(OSError):
        ctypes.CDLL(path)

machine = Machine.here()
predicted = analysis.diagnose(
    machine, machine.process, [LoadRequest(LoadCall(case["target"], case["flags"]))]
)
problems, fixes, loaded = [], [], True
try:
    ctypes.CDLL(case["target"], **options)
except OSError as error:
    loaded, report = False, cd.diagnose(error)
    if predicted.ok:
        problems.append(f"predicted success, but: {error}")
    if report.ok or report.findings[0].code == "unexplained":
        problems.append(f"not explained: {error}")
    faults = [finding for finding in report.findings if finding.severity == "error"]
    fixes = list(dict.fromkeys(fix for finding in faults for fix in finding.fixes if fix.live))
    for fix in fixes[fix_number : fix_number + 1]:
        try:
            cd.apply(fix)
            ctypes.CDLL(case["target"], **options)
        except (OSError, cd.FixError) as again:
            problems.append(f"the fix {fix.code!r} did not work: {again}")
else:
    if not predicted.ok:
        problems.append(f"it loads, but predicted: {predicted.findings[0].summary}")
    before = canonical(machine.process.loaded)
    new = canonical(Machine.here().process.loaded) - before
    if new != canonical(row.path for row in predicted.libraries) - before:
        problems.append(f"it really loaded {sorted(new)}")
    for row in predicted.libraries[1:] if not problems else ():
        if canonical([row.path]) and canonical([row.path]) != canonical([really_bound(row.name)]):
            problems.append(f"{row.name} is really bound to {really_bound(row.name)}")
print(json.dumps({"loaded": loaded, "fixes": len(fixes), "problems": problems}))
