"""A file of Markdown for each page, in folders that follow its URL."""

import hashlib
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from spinrag.export.cursor import entries
from spinrag.export.markdown import markdown_of, signature
from spinrag.export.output import replacing
from spinrag.export.pages import with_text
from spinrag.export.request import ExportRequest
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.url import split
from spinrag.model.verdict import State
from spinrag.store.db.database import Database
from spinrag.store.privacy import holds_private_content
from spinrag.store.read import export_log
from spinrag.system.permissions import make_folders

MAX_NAME_BYTES = 80
MAX_FOLDER_CHARACTERS = 100  # Windows allows a path 260, and the user's folder needs some

_UNSAFE = re.compile(r"[^\w.-]+")
_PAGE_SUFFIX = re.compile(r"\.(?:x?html?|md|markdown)$", re.IGNORECASE)
_DEVICE = re.compile(r"^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))")  # reserved on Windows


def write(db: Database, request: ExportRequest, folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file, and --format markdown wants a folder as --output")
    is_private = holds_private_content(db)
    make_folders(folder, Path(), is_private)
    prepared: set[Path] = set()
    chosen = entries(db, request) if request.since is None else export_log.after(db, request.since)
    for entry in chosen:
        if page := with_text(db, entry):
            path = _place(folder, page.url)
            make_folders(folder, path.parent.relative_to(folder), is_private)
            is_first = path.parent not in prepared
            prepared.add(path.parent)
            with replacing(path, is_private, removes_stale_drafts=is_first) as file:
                file.write(markdown_of(db, page).encode())
        else:
            _remove(folder, entry.url)
    if request.since is None:  # an earlier export may have written pages that have left since
        for entry in export_log.after(db, 0):
            if entry.verdict.state is not State.INDEXED:
                _remove(folder, entry.url)


def _remove(folder: Path, url: str) -> None:
    """Its file, and the folders that this leaves empty."""
    for path in _paths(folder, url):
        if _is_export_of(url, path):
            path.unlink()
            with suppress(OSError):
                for parent in path.relative_to(folder).parents[:-1]:
                    (folder / parent).rmdir()


def _paths(folder: Path, url: str) -> list[Path]:
    *folders, name = _names(url)
    digest = hashlib.sha256(url.encode()).hexdigest()[:12]
    return [folder.joinpath(*folders, f"{stem}.md") for stem in (name, f"{name}-{digest}")]


def _place(folder: Path, url: str) -> Path:
    """The page's own file of an earlier export, else a free name. The disk is the only memory."""
    paths = _paths(folder, url)
    ours = (path for path in paths if _is_export_of(url, path))
    free = (path for path in paths if not path.exists() and not path.is_symlink())
    if path := next(ours, None) or next(free, None):
        return path
    raise SpinragError(f"{paths[-1]} is not ours, and would be lost; choose another folder")


def _is_export_of(url: str, path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    start = signature(url)
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(start)) == start


def _names(url: str) -> list[str]:
    """Of the folders and, without its suffix, of the file."""
    origin, rest = split(url)
    path, _, query = rest.partition("?")
    *steps, last = path.split("/")
    folders, room = [], MAX_FOLDER_CHARACTERS
    for step in filter(None, (origin.partition("//")[2], *steps)):
        name = _safe(step)
        if (room := room - len(name) - 1) < 0:
            break
        folders.append(name + "_" if name.endswith(".md") else name)  # no file is named so
    return [*folders, _safe(f"{_PAGE_SUFFIX.sub('', last) or 'index'}-{query}")]


def _safe(step: str) -> str:
    """In lower case and one normal form, as some file systems tell neither apart."""
    name = _UNSAFE.sub("-", unicodedata.normalize("NFKC", unquote(step)).casefold())
    name = name.encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip(".-")
    return _DEVICE.sub("_", name) or "_"
