"""One run of `mirror`: choose the copies, name their files, and write what has changed."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from spinrag.export.mirror import manifest
from spinrag.export.mirror.bodies import IN_MEMORY_BYTES, MirrorBodies, MirrorBody, gathered
from spinrag.export.mirror.choice import TELLING_BYTES, chosen, media_type_of
from spinrag.export.mirror.layout import FRONT_PAGE, Layout
from spinrag.export.mirror.listings import LISTING_TYPES, front_page, listing_page
from spinrag.export.mirror.manifest import File, Manifest, Wanted
from spinrag.export.mirror.tree import LEDGER, Tree
from spinrag.extract.charset import decode
from spinrag.extract.rewrite.links import REWRITTEN, rewrite
from spinrag.extract.rewrite.requisites import SCRIPT_TYPES
from spinrag.maintenance.verify.preconditions import require_whole_tables
from spinrag.model.errors import DamagedStoreError, SpinragError, UsageError
from spinrag.model.text import count
from spinrag.model.url import origin_of
from spinrag.store.archive import captures
from spinrag.store.archive.captures import Capture
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.store.privacy import holds_private_content
from spinrag.store.settings import load_seeds
from spinrag.system.permissions import make_folders, restrict

_PAGES = ("text/html", "application/xhtml+xml", *LISTING_TYPES)
_LINKING = (*REWRITTEN, *LISTING_TYPES)


@dataclass(frozen=True, slots=True)
class Mirrored:
    front_page: str
    """The path of the file to open."""
    files: int
    """One for each URL."""
    pages: int
    written: int
    """Files that this run made or changed, the front page among them."""
    removed: int
    incomplete: int
    """Files that are cut short, or too large to have their links rewritten."""
    credentialed: int
    """Files that were fetched with credentials."""
    kept: int
    """Files that were left alone, as someone had changed or replaced them."""
    kept_paths: tuple[str, ...]
    """The first of those."""


def mirror(folder: CollectionLocation, db: Database, target: Path) -> Mirrored:
    require_whole_tables(db, "urls", "visits", "warcs", "captures")
    if (first_record := captures.first_record(db)) is None:
        raise SpinragError(f"{folder.name} has no archive: make one with `spinrag crawl --archive`")
    try:
        is_private = holds_private_content(db)
        root = _made(target, folder, is_private)
        with manifest.opened(root / LEDGER) as book:
            # A collection stays the same one when it is moved, or crawled anew in its place.
            place = hashlib.sha256(os.fsencode(folder.path.resolve())).hexdigest()
            if not book.belongs_to({first_record, place}):
                raise SpinragError(f"{target} mirrors another collection; choose another folder")
            return _Run(db, book, Tree(root, book, folder.path, is_private)).result()
    except OSError as error:
        raise SpinragError(
            f"cannot write to {error.filename or target}: {error.strerror}"
        ) from None


def _made(target: Path, folder: CollectionLocation, is_private: bool) -> Path:
    root = Path(os.path.realpath(target))
    if any(path.exists() and path.samefile(folder.path) for path in (root, *root.parents)):
        raise UsageError(f"{target} is within the collection; choose a folder outside it")
    if os.path.lexists(root) and not root.is_dir():
        raise UsageError(f"{target} is a file, and a mirror needs a folder")
    if (root / LEDGER).is_symlink():
        raise SpinragError(f"{target / LEDGER} is a symbolic link; choose another folder")
    make_folders(root, Path(), is_private)
    if is_private:  # the ledger names every URL, and SQLite gives its log the same mode
        if not (root / LEDGER).exists():
            (root / LEDGER).touch(0o600)
        restrict(root / LEDGER)
    return root


class _Run:
    def __init__(self, db: Database, book: Manifest, tree: Tree) -> None:
        self._db = db
        self._ledger = book
        self._tree = tree
        self._layout = Layout(book, tree)
        self._bodies = MirrorBodies(db)
        self._counts: Counter[str] = Counter()
        self._entrances: dict[str, str] = {}
        self._trouble = ""

    def result(self) -> Mirrored:
        self._choose()
        self._layout.settle()
        for url, id, media_type in self._ledger.wanted():
            capture = None if id is None else captures.by_id(self._db, id)
            if capture and (file := self._ledger.file(url)):
                with self._despite_damage(url):
                    self._write(file, capture, media_type)
        front, tree, counts = self._write_front_page(), self._tree, self._counts
        if self._trouble:
            raise SpinragError(
                f"{self._trouble}. That cost {count(counts['unread'], 'URL')}; the rest is in"
                f" {tree.root}"
                + (", with copies made with credentials" if counts["credentialed"] else "")
            )
        return Mirrored(
            *(str(front), counts["files"], counts["pages"], tree.written, tree.removed),
            *(counts["incomplete"], counts["credentialed"], tree.kept, tuple(tree.kept_paths)),
        )

    def _choose(self) -> None:
        self._ledger.want(Wanted(FRONT_PAGE, None, ""))
        for url in captures.urls(self._db):
            choice: Wanted | str | None = Wanted(url, None, "")
            with self._despite_damage(url):
                choice = self._choice(url)
            if isinstance(choice, Wanted):
                self._ledger.want(choice)
            elif choice:
                self._ledger.add_redirect(url, choice)

    def _choice(self, url: str) -> Wanted | str | None:
        if not isinstance(capture := chosen(self._db, url), Capture):
            return capture
        start = self._bodies.start(capture, TELLING_BYTES)
        return Wanted(url, capture.id, media_type_of(capture, start))

    @contextmanager
    def _despite_damage(self, url: str) -> Iterator[None]:
        try:
            yield
        except DamagedStoreError:
            raise
        except SpinragError as error:
            self._trouble = self._trouble or str(error)
            self._counts["unread"] += 1
            earlier = self._ledger.file(url)
            self._counts["missing"] += not earlier or self._tree.is_free(earlier.path)

    def _write(self, file: File, capture: Capture, media_type: str) -> None:
        is_cut = False
        # Where links lead depends on what else is in the mirror.
        if media_type in _LINKING or not self._tree.is_current(file, capture.digest):
            with self._bodies.opened(capture) as body:
                self._tree.write(file, self._content(file, body, media_type), capture.digest)
            is_cut = body.is_cut
        self._counts.update(
            files=1,
            pages=media_type in _PAGES,
            incomplete=is_cut or bool(capture.truncated),
            credentialed=capture.credentialed,
        )
        if media_type in _PAGES:
            known = self._entrances.get(origin := origin_of(file.url), file.url)
            self._entrances[origin] = min(file.url, known, key=len)

    def _content(self, file: File, body: MirrorBody, media_type: str) -> Iterator[bytes]:
        if media_type not in _LINKING and media_type not in SCRIPT_TYPES:
            return body.pieces
        data, is_whole = gathered(body.pieces)
        place = self._layout.placer(file.path)
        if not is_whole:
            body.is_cut |= media_type in _LINKING
        if media_type in LISTING_TYPES:
            return iter([listing_page(media_type, data[:IN_MEMORY_BYTES], file.url, place)])
        if not is_whole:
            return chain([data], body.pieces)
        if media_type in SCRIPT_TYPES:
            return iter([_script(data, body.charset)])
        return iter([rewrite(media_type, data, body.charset, file.url, place)])

    def _write_front_page(self) -> Path:
        """It links to the seeds, and to the shortest URL of each other server that has pages."""
        path_of = self._layout.path_of
        starts = [seed.url for seed in load_seeds(self._db) if path_of(seed.url)]
        seeded = {(path_of(url) or "").partition("/")[0] for url in starts}
        others = sorted(self._entrances.values())
        starts += (url for url in others if (path_of(url) or "").partition("/")[0] not in seeded)
        file = self._ledger.file(FRONT_PAGE)
        assert file
        place = self._layout.placer(file.path)
        self._tree.write(file, [front_page(starts, place, self._counts["missing"])])
        return self._tree.root / file.path


def _script(data: bytes, charset: str) -> bytes:
    """A script takes the encoding of its page, which is now UTF-8."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return decode(data, charset).encode("utf-8-sig", "replace")
    return data
