"""One import: the files in turn, then the revisits in them, with an indexer behind."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from hashlib import sha1
from io import BytesIO
from pathlib import Path
from shutil import copyfileobj

from spinrag.crawl.run.runner import indexer_for
from spinrag.fetch.fetcher import run_loop
from spinrag.maintenance.warc_import import pending_revisits
from spinrag.maintenance.warc_import.writer import ImportWriter
from spinrag.model.errors import UsageError
from spinrag.model.network.exchange import Exchange
from spinrag.model.text import count, one_line
from spinrag.store import privacy, settings
from spinrag.store.archive import cdxj
from spinrag.store.archive.cleanup import clean_archive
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
    records: int
    """The answers that the files hold, revisits among them."""
    taken: int
    """Those that were news. The collection had the rest already, or something newer."""
    copied: int
    indexed: int
    """Pages in the whole collection."""
    seconds: float
    damage: tuple[str, ...]
    """Where each file broke that could not be read to its end."""
    notes: tuple[str, ...]


def import_warc(location: CollectionLocation, files: Sequence[Path], archive: bool) -> Imported:
    """Ctrl-C keeps what was read, and is raised again."""
    if not files:
        raise UsageError("name the WARC files to import")
    sources = [source for file in dict.fromkeys(files) for source in find_warc_sources(file)]
    stop, ended = threading.Event(), threading.Event()
    with location.create() as db, location.lock("crawl"), ThreadPoolExecutor(2) as threads:
        run = _Import(db, sources, archive, stop)
        follow = indexer_for(location, settings.load_options(db))
        reader = threads.submit(lambda: run_loop(run.read()))
        reader.add_done_callback(lambda _: ended.set())
        indexer = threads.submit(follow, ended)
        try:
            indexer.result()
        finally:
            stop.set()
        reader.result()
        clean_archive(location, db, has_lock=True)
        if privacy.holds_private_content(db):  # the indexer began before that was known
            privacy.make_private(db.folder)
        return run.result()


class _Import:
    def __init__(
        self, db: Database, sources: list[WarcSource], archive: bool, stop: threading.Event
    ) -> None:
        self._db = db
        self._sources = sources
        self._stop = stop
        self._started = time.monotonic()
        with db.transaction():
            leases.unregister_all(db, db.now())
            truncate_uncommitted(db)
            runs.end(db, time.time())
        options = replace(settings.load_options(db), archive=archive)
        self._max_size = options.file_bytes + 1  # the one more shows that a page is too large
        self._intake = ImportWriter(db, options)
        self._records = 0
        self._damage: list[str] = []
        self._orphans, self._orphan = 0, ""

    async def read(self) -> None:
        with closing(self._intake) as intake, pending_revisits.waiting(self._db.folder) as waiting:
            for source in self._sources:
                try:
                    for answer in self._answers(source):
                        self._records += 1
                        if answer.is_revisit:
                            waiting.add(answer)
                        else:
                            await intake.take(answer.exchange)
                except DamagedWarcError as damage:
                    self._damage.append(one_line(str(damage), 3000))
            intake.commit()
            for exchange, may_copy in self._revisited(waiting):
                await intake.take(exchange, may_copy)
            intake.commit()
        cdxj.refresh(self._db, settings.load_options(self._db).archive_to)

    def _answers(self, source: WarcSource) -> Iterator[WarcResponse]:
        for answer in WarcResponses(source, self._db.folder, self._max_size):
            if self._stop.is_set():
                answer.exchange.payload.close()
                return
            yield answer

    def _revisited(
        self, waiting: pending_revisits.PendingRevisits
    ) -> Iterator[tuple[Exchange, bool]]:
        """Each with whether it is fit to be copied. The files are read again, as few can seek."""
        for source in self._sources:
            with suppress(DamagedWarcError):  # it was told the first time
                for answer in self._answers(source) if waiting else ():
                    with answer.exchange.payload:
                        for revisit in () if answer.is_revisit else waiting.take(answer.names):
                            whole = self._completed(revisit.exchange, answer.exchange)
                            yield whole, revisit.exchange.status != 304
                    if not waiting:
                        break
        for revisit in () if self._stop.is_set() else waiting.take_the_rest():
            if exchange := self._from_store(revisit):
                yield exchange, exchange.size > 0
            else:
                self._orphans, self._orphan = self._orphans + 1, revisit.exchange.url

    def _completed(self, revisit: Exchange, original: Exchange) -> Exchange:
        payload = new_spool_file(self._db.folder)
        original.payload.seek(0)
        copyfileobj(original.payload, payload)
        told = original if revisit.status in (0, 304) else revisit
        return replace(
            revisit,
            head=told.head,
            status=told.status,
            media_type=told.media_type,
            payload=payload,
            size=original.size,
            digest=original.digest,
            truncated=original.truncated,
            credentialed=revisit.credentialed or (told is original and original.credentialed),
        )

    def _from_store(self, revisit: WarcResponse) -> Exchange | None:
        """An earlier import may have brought the payload. A redirect or an error needs none."""
        exchange = replace(revisit.exchange, truncated="")
        if exchange.status in (0, 304):
            return None
        if exchange.status >= 300:
            return exchange
        if (original := urls.by_url(self._db, revisit.names.url)) and original.digest:
            body, _ = urls.source(self._db, original.digest)
            digest = sha1(body).digest()
            if revisit.names.digest.lower() in (
                format_digest(digest).lower(),
                f"sha1:{digest.hex()}",
            ):
                return replace(exchange, payload=BytesIO(body), size=len(body), digest=digest)
        return None

    def result(self) -> Imported:
        notes = []
        if self._orphans:
            notes.append(
                f"{count(self._orphans, 'revisit record')} left out, such as that of"
                f" {self._orphan}: name the files with the first captures in the same command"
            )
        tallies, intake = urls.tallies(self._db), self._intake
        return Imported(
            *(self._records, intake.taken, intake.copied),
            indexed=sum(tally.count for tally in tallies if tally.state == "indexed"),
            seconds=round(time.monotonic() - self._started, 3),
            damage=tuple(self._damage),
            notes=tuple(notes),
        )
