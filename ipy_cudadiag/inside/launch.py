"""A program that runs `cudadiag` in a Python where it is not installed."""

import os
import sys

if __name__ == "__main__":
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
    # Only this package may come from there: the folder can be another Python's site-packages.
    sys.path.insert(0, os.path.dirname(os.path.dirname(here)))
    __import__("ipy_cudadiag")
    del sys.path[0]
    sys.exit(__import__("ipy_cudadiag.frontends.cli", fromlist=["main"]).main())
