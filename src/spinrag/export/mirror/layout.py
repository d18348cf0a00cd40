"""Which file each URL gets, and where a link leads. A URL keeps its file from run to run."""

import posixpath
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

from spinrag.crawl.pipeline.redirects import MAX_HOPS
from spinrag.export.mirror import file_names
from spinrag.export.mirror.manifest import Manifest, Wanted
from spinrag.export.mirror.tree import Tree
from spinrag.model.errors import SpinragError
from spinrag.model.schemes.ftp import is_ftp
from spinrag.model.url import is_web, split

FRONT_PAGE = "about:mirror"
"""Stands for the URL of the one file that has none."""

MAX_PATH_CHARACTERS = 200  # Windows allows 260, and the user's folder needs some
NAME_ROOM = 32  # what the deepest folder leaves, for a name with a digest and an extension
REMEMBERED_URLS = 20_000


class _Wish(NamedTuple):
    folder: str
    name: str
    suffix: str
    is_plain: bool
    """Whether the URL itself, opened from disk, would lead to that name."""


class Layout:
    def __init__(self, ledger: Manifest, tree: Tree) -> None:
        self._ledger = ledger
        self._tree = tree
        self._folder_at = lru_cache(REMEMBERED_URLS)(self._claim_folders)
        self.path_of = lru_cache(REMEMBERED_URLS)(self._path_of)

    def settle(self) -> None:
        """Name all that is wanted.

        Scripts build relative URLs, so folders choose first, then plain URLs, then the rest.
        """
        ledger = self._ledger
        for file in ledger.unwanted():
            self._tree.remove(file)
        with ledger.batch():
            for wanted in ledger.wanted():
                if wanted.capture is not None:
                    wish, known = self._wish(wanted), ledger.file(wanted.url)
                    if known and known.suffix != wish.suffix:  # it is of another type now
                        self._tree.remove(known)
            self._claim_file(FRONT_PAGE, _Wish("", "index.html", "", True))
            for is_plain in (True, False):
                for wanted in ledger.wanted():
                    if wanted.capture is not None:
                        if (wish := self._wish(wanted)).is_plain == is_plain:
                            self._claim_file(wanted.url, wish)
        for path in ledger.drop_empty_folders():
            self._tree.remove_folder(path)

    def placer(self, path: str) -> Callable[[str], str]:
        """Gives the href by which the file at `path` leads to a URL."""
        here = posixpath.dirname("/" + path)

        def place(url: str) -> str:
            there = self.path_of(url)
            return quote(posixpath.relpath("/" + there, here), "/@=") if there else url

        return place

    def _path_of(self, url: str) -> str | None:
        for _ in range(MAX_HOPS + 1):
            file = self._ledger.file(url)
            if not file and is_ftp(url):  # a symbolic link may be a file or a folder
                file = self._ledger.file(url[:-1] if url.endswith("/") else url + "/")
            if file or not (url := self._ledger.redirect(url) or ""):
                return file.path if file else None
        return None

    def _wish(self, wanted: Wanted) -> _Wish:
        origin, target = split(wanted.url)
        path, mark, query = target.partition("?") if is_web(origin) else (target, "", "")
        above, _, segment = path.rpartition("/")
        folder, is_whole = self._folder_at(origin, above)
        name = file_names.file_name(segment, query if mark else None)
        suffix = file_names.suffix_for(name, wanted.media_type)
        return _Wish(folder, name + suffix, suffix, is_whole and name + suffix == unquote(segment))

    def _claim_folders(self, origin: str, above: str) -> tuple[str, bool]:
        """The deepest of them that there is room for, and whether that is the last."""
        folder = url = ""
        for step in (origin, *above.split("/")[1:]):
            url += step + "/"
            if (path := self._ledger.folder(url)) is None:
                room = _room_in(folder) - NAME_ROOM
                name = file_names.safe(unquote(step)) if folder else file_names.server_name(origin)
                if room < NAME_ROOM:
                    return folder, False
                path = self._free_path(folder, name, url, room, is_folder=True)
                self._ledger.add_folder(url, path, file_names.key_for(path))
            folder = path
        return folder, True

    def _claim_file(self, url: str, wish: _Wish) -> None:
        if not self._ledger.file(url):
            path = self._free_path(wish.folder, wish.name, url, _room_in(wish.folder))
            self._ledger.add_file(url, path, file_names.key_for(path), wish.suffix)

    def _free_path(
        self, folder: str, name: str, url: str, room: int, is_folder: bool = False
    ) -> str:
        for choice in file_names.choices(name, url, room):
            path = posixpath.join(folder, choice)
            if not self._ledger.is_taken(file_names.key_for(path)):
                if self._tree.is_free(path) or (is_folder and self._tree.is_folder(path)):
                    return path
        raise SpinragError(f"no name is left for {url} in {self._tree.root / folder}")


def _room_in(folder: str) -> int:
    return MAX_PATH_CHARACTERS - file_names.width(folder + "/")
