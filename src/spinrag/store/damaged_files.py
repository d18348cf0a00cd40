"""The folder damaged/ of a collection, where `verify --repair` keeps the files that it replaces."""

import os
import shutil
import time
from itertools import count
from pathlib import Path
from typing import BinaryIO

from spinrag.system.atomic_file import atomic_replace

FOLDER = "damaged"
NEW_STORE = ".store-draft.sqlite"
"""The store that a repair is filling. A kill leaves it behind in the collection's folder."""


def set_aside(collection: Path, file: Path) -> Path:
    """Keep a file that is about to be replaced, and return its new path."""
    kept = _free_path(collection, file.name)
    for earlier in kept.parent.glob(f"*-{file.name}"):
        if earlier.samefile(file):  # a repair that was killed has done it
            return earlier
    try:
        os.link(file, kept)
    except OSError:  # the file system has no hard links
        with file.open("rb") as source:
            kept = save_copy(collection, file.name, source)
        shutil.copymode(file, kept)
    return kept


def save_copy(collection: Path, name: str, source: BinaryIO) -> Path:
    """Keep what `source` holds, such as an object in a bucket, and return the path of the copy."""
    kept = _free_path(collection, name)
    draft = kept.with_name(".draft")
    with draft.open("wb") as file:
        shutil.copyfileobj(source, file)
        file.flush()
        os.fsync(file.fileno())
    atomic_replace(draft, kept)
    return kept


def _free_path(collection: Path, name: str) -> Path:
    folder = collection / FOLDER
    folder.mkdir(mode=0o700, exist_ok=True)
    moment = time.strftime("%Y%m%d%H%M%S", time.gmtime())
    paths = (folder / f"{moment}-{number}-{name}" for number in count(1))
    return next(path for path in paths if not path.exists())


def list_files(collection: Path) -> list[Path]:
    """Return the files that were set aside, and any that a killed repair has left."""
    kept = (path for path in (collection / FOLDER).glob("*") if not path.is_dir())
    return sorted([*kept, *collection.glob(f"{NEW_STORE}*")])
