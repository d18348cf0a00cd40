"""Linux namespaces, in which a test has a network or a disk of its own."""

import os
import subprocess

from tests.support.cli import require, skip_or_fail


def unshare(kind: str) -> list[str]:
    """Return the start of a command that runs in a new namespace of a kind such as "--net"."""
    command = [require("unshare"), kind, *(["--map-root-user"] if os.geteuid() else [])]
    trial = subprocess.run([*command, "true"], capture_output=True, text=True)
    if trial.returncode:
        skip_or_fail(trial.stderr.strip())
    return command
