name: Test

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  everyday:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, ubuntu-latest]
        python: ["3.12"]
        include:
          - os: windows-latest
            python: "3.8"
            options: --on host  # without the linters, whose releases for 3.8 are old
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install the compiler for Windows test libraries
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y gcc-mingw-w64-x86-64-win32
      - name: Set up the quickstart
        run: python notebooks/start.py --version
      - name: Install into this Python
        run: python install.py
      - name: Ask the installed command
        run: cudadiag run -c "import ctypes"
      - name: Run the everyday tier
        run: python tests/run.py ${{ matrix.options }}
      - name: Run the tests of kernels and child processes
        if: runner.os == 'Windows'
        run: python tests/run.py --on host -- -m "slow and not big"
