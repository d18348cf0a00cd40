"""Raises the limit on open files, which on macOS starts at 256 and is too low for our sockets."""

import sys
from contextlib import suppress

OPEN_FILES = 1024  # what Linux gives


def raise_open_file_limit() -> None:
    """Raise the limit, since a socket that cannot be opened would count as the server's failure."""
    if sys.platform != "win32":  # which has no such limit
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < OPEN_FILES:
            most = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
