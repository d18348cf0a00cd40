"""Writing a file so that a failed export leaves the old one as it was."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from spinrag.store.drafts import put_in_place


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    if path.is_symlink() or (path.exists() and not path.is_file()):  # such as /dev/stdout
        with path.open("wb") as file:
            yield file
        return
    draft = path.with_name(f".spinrag-{secrets.token_hex(4)}")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
        put_in_place(draft, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
