"""Starts `inside.child`, and then gives way to the sitecustomize that it hides, if there is one.

Any Python may run this, however old, so it uses no newer syntax.
"""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [_entry for _entry in sys.path if os.path.abspath(_entry) != _here]

if sys.version_info[:2] >= (3, 8):  # noqa: UP036
    _before = set(sys.modules)
    # Only this package may come from there: the folder can be another Python's site-packages.
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.dirname(_here))))
    try:
        try:
            __import__("ipy_cudadiag")
        finally:
            del sys.path[0]
        __import__("ipy_cudadiag.inside.child", fromlist=["start"]).start(_before)
    except Exception:
        pass

_this = sys.modules.pop("sitecustomize")
# Where there is none, `site` expects this very ImportError, and says nothing.
__import__("sitecustomize")
