"""Imports WARC files in turn and then resolves their revisits, while an indexer follows."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from hashlib import sha1
from io import BytesIO
from pathlib import Path
from shutil import copyfileobj

from spinrag.crawl.run.reparse import reparse
from spinrag.crawl.run.runner import indexer_for
from spinrag.crawl.user_extensions.chain import ExtensionChain
from spinrag.crawl.user_extensions.loading import load_all, with_extensions_loaded
from spinrag.extensions.user.queries import note_on_errors, record_as_applied
from spinrag.fetch.fetcher import run_loop
from spinrag.maintenance.warc_import.pending_revisits import PendingRevisits, open_scratch
from spinrag.maintenance.warc_import.writer import ImportWriter
from spinrag.model.errors import UsageError
from spinrag.model.network.exchange import Exchange
from spinrag.model.options import Options, flag, read_options
from spinrag.model.text import count, one_line
from spinrag.search.index.vector_updates import update_vectors
from spinrag.store import privacy, settings
from spinrag.store.archive import cdxj
from spinrag.store.archive.removal import clean_archive
from spinrag.store.archive.repair import truncate_uncommitted
from spinrag.store.db.database import Database
from spinrag.store.frontier import leases
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls
from spinrag.store.recrawl import runs
from spinrag.warc.files import WarcSource, find_warc_sources
from spinrag.warc.responses import DamagedWarcError, WarcResponse, WarcResponses, new_spool_file
from spinrag.warc.write import format_digest


@dataclass(frozen=True, slots=True)
class Imported:
    """The result of `import`."""

    records: int
    """This counts the responses in the files, including revisits."""
    taken: int
    """This many were stored. The collection had the rest already, or something newer."""
    copied: int
    indexed: int
    """This counts the pages of the whole collection."""
    seconds: float
    damage: tuple[str, ...]
    """These say where reading stopped in each damaged file."""
    notes: tuple[str, ...]


def import_warc(
    location: CollectionLocation,
    files: Sequence[Path],
    archive: bool,
    overrides: Mapping[str, object],
) -> Imported:
    """Import the files. Ctrl-C keeps what was read so far, and is raised again."""
    if not files:
        raise UsageError("name the WARC files to import")
    given = read_options(overrides)
    if others := given.keys() - {"extension"}:
        raise UsageError(f"{flag(min(others))} is an option of crawl; import takes --extension")
    given = {name: load_all(extensions) for name, extensions in given.items()}
    sources = [source for file in dict.fromkeys(files) for source in find_warc_sources(file)]
    stop, ended = threading.Event(), threading.Event()
    with location.create() as db, location.lock("crawl"), ThreadPoolExecutor(2) as threads:
        stored = settings.load_options(db)
        options = with_extensions_loaded(replace(stored, **given), stored, overrides)
        reparse(db, options.selection)  # so old and new pages are read alike
        if given:
            _remember_extensions(db, options)
        run = _Import(db, sources, replace(options, archive=archive), stop)
        follow = indexer_for(location, options)
        reader = threads.submit(lambda: run_loop(run.read()))
        reader.add_done_callback(lambda _: ended.set())
        indexer = threads.submit(follow, ended)
        try:
            indexer.result()
        finally:
            stop.set()
        reader.result()
        update_vectors(location)
        clean_archive(location, db, has_lock=True)
        if privacy.holds_private_content(db):  # the indexer began before that was known
            privacy.make_private(db.folder)
        return run.result()


def _remember_extensions(db: Database, options: Options) -> None:
    """Store the extensions. The next crawl applies them to any pages that were there before."""
    with db.transaction():
        settings.save_options(db, options)
        if not urls.state_counts(db):
            record_as_applied(db, ExtensionChain(options))


class _Import:
    def __init__(
        self, db: Database, sources: list[WarcSource], options: Options, stop: threading.Event
    ) -> None:
        self._db = db
        self._sources = sources
        self._stop = stop
        self._started = time.monotonic()
        with db.transaction():
            leases.unregister_all(db, db.now())
            truncate_uncommitted(db)
            runs.end(db, time.time())
        self._max_size = options.file_bytes + 1  # one more byte shows that a page is too large
        self._writer = ImportWriter(db, options)
        self._records = 0
        self._damage: list[str] = []
        self._unresolved, self._example_url = 0, ""

    async def read(self) -> None:
        with closing(self._writer) as writer, open_scratch(self._db.folder) as pending:
            for source in self._sources:
                try:
                    for response in self._read_responses(source):
                        self._records += 1
                        if response.is_revisit:
                            pending.add(response)
                        else:
                            await writer.add(response.exchange)
                except DamagedWarcError as damage:
                    self._damage.append(one_line(str(damage), 3000))
            writer.commit()
            for exchange, may_archive in self._resolve_revisits(pending):
                await writer.add(exchange, may_archive)
            writer.commit()
        cdxj.refresh(self._db, settings.load_options(self._db).archive_to)

    def _read_responses(self, source: WarcSource) -> Iterator[WarcResponse]:
        for response in WarcResponses(source, self._db.folder, self._max_size):
            if self._stop.is_set():
                response.exchange.payload.close()
                return
            yield response

    def _resolve_revisits(self, pending: PendingRevisits) -> Iterator[tuple[Exchange, bool]]:
        """Yield each revisit with its payload, and whether it may be archived.

        The files are read again from the start, because most cannot seek.
        """
        for source in self._sources:
            with suppress(DamagedWarcError):  # it was reported the first time
                for response in self._read_responses(source) if pending else ():
                    with response.exchange.payload:
                        for revisit in () if response.is_revisit else pending.take(response.names):
                            whole = self._add_payload(revisit.exchange, response.exchange)
                            yield whole, revisit.exchange.status != 304
                    if not pending:
                        break
        for revisit in () if self._stop.is_set() else pending.take_all():
            if exchange := self._resolve_from_store(revisit):
                yield exchange, exchange.size > 0
            else:
                self._unresolved, self._example_url = self._unresolved + 1, revisit.exchange.url

    def _add_payload(self, revisit: Exchange, original: Exchange) -> Exchange:
        payload = new_spool_file(self._db.folder)
        original.payload.seek(0)
        copyfileobj(original.payload, payload)
        source = original if revisit.status in (0, 304) else revisit
        return replace(
            revisit,
            head=source.head,
            status=source.status,
            media_type=source.media_type,
            payload=payload,
            size=original.size,
            digest=original.digest,
            truncated=original.truncated,
            credentialed=revisit.credentialed or (source is original and original.credentialed),
        )

    def _resolve_from_store(self, revisit: WarcResponse) -> Exchange | None:
        """Find the payload among those of earlier imports. A redirect or an error needs none."""
        exchange = replace(revisit.exchange, truncated="")
        if exchange.status in (0, 304):
            return None
        if exchange.status >= 300:
            return exchange
        if (original := urls.by_url(self._db, revisit.names.url)) and original.digest:
            body, _ = urls.source(self._db, original.digest)
            digest = sha1(body).digest()
            labels = (format_digest(digest).lower(), f"sha1:{digest.hex()}")
            if revisit.names.digest.lower() in labels:
                return replace(exchange, payload=BytesIO(body), size=len(body), digest=digest)
        return None

    def result(self) -> Imported:
        notes = []
        if error := self._writer.first_extension_error:
            notes.append(note_on_errors(self._writer.extension_errors, *error))
        if self._unresolved:
            notes.append(
                f"{count(self._unresolved, 'revisit record')} left out, such as that of"
                f" {self._example_url}: name the files with the first captures in the same command"
            )
        return Imported(
            records=self._records,
            taken=self._writer.imported_count,
            copied=self._writer.archived_count,
            indexed=sum(one.count for one in urls.state_counts(self._db) if one.state == "indexed"),
            seconds=round(time.monotonic() - self._started, 3),
            damage=tuple(self._damage),
            notes=tuple(notes),
        )
