"""Export each page as a Markdown file, in folders that follow its URL."""

import hashlib
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from spinrag.export.cursor import selected_urls
from spinrag.export.markdown import front_matter_prefix, render_markdown
from spinrag.export.output import replace_file
from spinrag.export.pages import PageLoader
from spinrag.export.request import ExportRequest
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.url import split
from spinrag.model.verdict import State
from spinrag.store.db.database import Database
from spinrag.store.derived.list_pages import only_lists_others
from spinrag.store.privacy import holds_private_content
from spinrag.store.read import history
from spinrag.system.permissions import make_folders

MAX_NAME_BYTES = 80
MAX_FOLDER_CHARACTERS = 100  # Windows allows a path 260, and the user's folder needs some

_UNSAFE = re.compile(r"[^\w.-]+")
_ROUTE_MARK = re.compile(r"(?:/index\.html?|/)?#!?/?")  # a hash route continues the path
_PAGE_SUFFIX = re.compile(r"\.(?:x?html?|md|markdown)$", re.IGNORECASE)
_DEVICE = re.compile(r"^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))")  # reserved on Windows


def write(db: Database, request: ExportRequest, folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file, and --format markdown wants a folder as --output")
    is_private = holds_private_content(db)
    make_folders(folder, Path(), is_private)
    loader = PageLoader(db)
    prepared: set[Path] = set()
    chosen = (
        selected_urls(db, request) if request.since is None else history.after(db, request.since)
    )
    for entry in chosen:
        if page := loader.load_with_text(entry):
            path = _choose_path(folder, page.url)
            make_folders(folder, path.parent.relative_to(folder), is_private)
            is_first = path.parent not in prepared
            prepared.add(path.parent)
            with replace_file(path, is_private, removes_stale_drafts=is_first) as file:
                file.write(render_markdown(loader, page).encode())
        else:
            _remove_page(folder, entry.url)
    if request.since is None:  # an earlier export may have written pages that have left since
        for entry in history.after(db, 0):
            if entry.verdict.state is not State.INDEXED or only_lists_others(db, entry.id):
                _remove_page(folder, entry.url)


def _remove_page(folder: Path, url: str) -> None:
    """Remove the page's file, and the folders that this leaves empty."""
    for path in _candidate_paths(folder, url):
        if _is_export_of(url, path):
            path.unlink()
            with suppress(OSError):
                for parent in path.relative_to(folder).parents[:-1]:
                    (folder / parent).rmdir()


def _candidate_paths(folder: Path, url: str) -> list[Path]:
    *folders, name = _path_segments(url)
    digest = hashlib.sha256(url.encode()).hexdigest()[:12]
    return [folder.joinpath(*folders, f"{stem}.md") for stem in (name, f"{name}-{digest}")]


def _choose_path(folder: Path, url: str) -> Path:
    """Return the page's file from an earlier export, or else a free path. No manifest is kept."""
    paths = _candidate_paths(folder, url)
    ours = (path for path in paths if _is_export_of(url, path))
    free = (path for path in paths if not path.exists() and not path.is_symlink())
    if path := next(ours, None) or next(free, None):
        return path
    raise SpinragError(
        f"{paths[-1]} was not made by spinrag, and would be overwritten; choose another folder"
    )


def _is_export_of(url: str, path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    start = front_matter_prefix(url)
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(start)) == start


def _path_segments(url: str) -> list[str]:
    """Return the names of a URL's folders, followed by that of its file without a suffix."""
    origin, rest = split(url)
    path, _, query = _ROUTE_MARK.sub("/", rest).partition("?")
    *steps, last = path.split("/")
    folders, room = [], MAX_FOLDER_CHARACTERS
    for step in filter(None, (origin.partition("//")[2], *steps)):
        name = _sanitize(step)
        if (room := room - len(name) - 1) < 0:
            break
        folders.append(name + "_" if name.endswith(".md") else name)  # so no file collides
    return [*folders, _sanitize(f"{_PAGE_SUFFIX.sub('', last) or 'index'}-{query}")]


def _sanitize(step: str) -> str:
    """Return a safe name. Case and Unicode form are folded, as some file systems ignore them."""
    name = _UNSAFE.sub("-", unicodedata.normalize("NFKC", unquote(step)).casefold())
    name = name.encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip(".-")
    return _DEVICE.sub("_", name) or "_"
