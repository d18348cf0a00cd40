"""Linux namespaces, in which a test has a network or a disk of its own."""

import os
import subprocess

import pytest

from tests.support.cli import require


def unshare(kind: str) -> list[str]:
    """The start of a command that runs in a new namespace of this kind, such as "--net"."""
    command = [require("unshare"), kind, *(["--map-root-user"] if os.geteuid() else [])]
    trial = subprocess.run([*command, "true"], capture_output=True, text=True)
    if trial.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(trial.stderr.strip())
    return command
