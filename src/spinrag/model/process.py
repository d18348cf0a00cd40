"""Starting one of our own modules as a process.

Unlike multiprocessing, this neither forks a process that has threads nor runs the user's script
a second time.
"""

import os
import subprocess
import sys


def start_module(
    name: str, *arguments: str, stdin: int, stdout: int = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    """The module must end when `stdin` closes, so that it cannot outlive a killed parent."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", name, *arguments],
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "MALLOC_ARENA_MAX": "1"},
        process_group=0,  # Ctrl-C is for the parent, which then winds its children down
    )
