"""A program that stands beside a watched one, in the same process group.

    witness.py SIGNAL...

It starts with those signals blocked. It prints a zero once it is ready, and a byte for each of
them that reaches it. Its input is the id of the watched program; if that input then closes, the
watcher has been killed, and it kills the program too.
"""

import os
import signal
import sys
from contextlib import suppress

if __name__ == "__main__":
    numbers = list(map(int, sys.argv[1:]))
    for number in numbers:
        signal.signal(number, lambda number, _: os.write(1, bytes([number])))
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)
    with suppress(OSError):
        os.write(1, b"\0")
    with suppress(OSError, ValueError):
        os.kill(int(sys.stdin.read()), getattr(signal, "SIGKILL", signal.SIGTERM))
