"""Putting a finished file in the place of one that others may be reading."""

import sys
import time
from contextlib import suppress
from pathlib import Path

PAUSE_SECONDS = 0.02
# Windows refuses while anybody has the old file open or mapped, be it a search or a virus scanner.
RETRIES = 500 if sys.platform == "win32" else 0


def put_in_place(draft: Path, path: Path) -> None:
    for _ in range(RETRIES):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(PAUSE_SECONDS)
    draft.replace(path)
