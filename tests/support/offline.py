"""Cut a benchmark off from the internet, which real pages link to and a crawler might follow."""

import fcntl
import os
import socket
import struct
import sys
from pathlib import Path
from typing import NoReturn

from tests.support import programs
from tests.support.programs import BenchError, run_main

# Holds the name of the namespace that was left, which tells the second start from the first.
_LEFT_NAMESPACE = "SPINRAG_BENCH_LEFT_NAMESPACE"

# From netdevice(7).
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 0x1
_IFREQ = struct.Struct("16sH22x")


def enter() -> None:
    """Move into a network namespace that has loopback only.

    The program starts again from the top, inside the namespace, where this call returns.
    So whatever comes before it must be harmless to repeat.
    """
    if sys.platform != "linux":
        raise BenchError("The benchmarks run in a network namespace, which only Linux has.")
    current = str(Path("/proc/self/ns/net").readlink())
    if os.environ.get(_LEFT_NAMESPACE, current) == current:
        _restart_outside(current)
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, _IFREQ.pack(b"lo", _IFF_UP))


def _restart_outside(namespace: str) -> NoReturn:
    unshare = [programs.find("unshare"), "-n" if os.geteuid() == 0 else "-rn"]
    try:
        programs.output([*unshare, "true"])
    except BenchError as error:
        raise BenchError(
            f"{error}\nThe benchmarks need a network namespace, to keep the crawlers off the "
            "internet. Run them as root (in a container, with CAP_SYS_ADMIN), or on a system "
            "that allows unprivileged user namespaces."
        ) from None
    # No proxy can be reached from in there, and the crawlers must not try.
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    environment[_LEFT_NAMESPACE] = namespace
    sys.stdout.flush()
    os.execve(unshare[0], [*unshare, sys.executable, *sys.orig_argv[1:]], environment)


def main() -> None:
    """`python -m tests.support.offline ARGUMENTS` runs Python with those, offline."""
    enter()
    os.execv(sys.executable, [sys.executable, *sys.argv[1:]])


if __name__ == "__main__":
    run_main(main)
