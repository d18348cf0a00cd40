"""Room for our sockets. macOS starts a process with 256 open files at most."""

import sys
from contextlib import suppress

OPEN_FILES = 1024  # what Linux gives


def allow_open_files() -> None:
    """A socket that cannot be opened would be held against the server."""
    if sys.platform != "win32":  # which has no such limit
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < OPEN_FILES:
            most = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
