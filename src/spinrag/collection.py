"""The Python API. Each command of the command line calls the method of the same name.

Each method imports what it needs, so that a search does not wait for the rest to load.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, overload

from spinrag.model.errors import UsageError
from spinrag.model.figures import Embedded
from spinrag.model.options import read_options
from spinrag.store.location import CollectionLocation
from spinrag.store.read.urls import state_counts

if TYPE_CHECKING:
    from spinrag.crawl.run.modes import CrawlMode
    from spinrag.crawl.run.progress import Progress
    from spinrag.crawl.run.runner import WorkerBackend
    from spinrag.export.chunks import Chunk
    from spinrag.export.formats import Output
    from spinrag.export.mirror.run import MirrorResult
    from spinrag.export.record import ExportRecord
    from spinrag.export.stream.iterators import AsyncPageStream, PageStream
    from spinrag.maintenance.copy_store import Copied
    from spinrag.maintenance.forget.run import Forgotten
    from spinrag.maintenance.prune.run import Pruned
    from spinrag.maintenance.verify.result import Verified
    from spinrag.maintenance.warc_import.run import Imported
    from spinrag.report.census import Census
    from spinrag.report.changes import Changes
    from spinrag.report.page import PageReport
    from spinrag.report.recrawl import Recrawled
    from spinrag.report.status import Status
    from spinrag.report.summary import Summary
    from spinrag.report.url_list import UrlList
    from spinrag.report.why import Explanation
    from spinrag.report.words import Vocabulary, WordUsage
    from spinrag.search.search import Results
    from spinrag.search.semantic.embedder import OnEmbedProgress
    from spinrag.watch.watcher import Watcher

Seeds = str | Iterable[str]
OnProgress = Callable[["Progress"], None] | None


class Collection:
    """A folder that holds what was crawled, and its search index.

        docs = Collection("docs-data")
        docs.crawl("https://example.org/docs/", max_pages=100)
        for hit in docs.search("install").hits:
            print(hit.url)

    It needs no closing, and any thread may use it. Without a path it is $SPINRAG_COLLECTION,
    else ./spinrag-data. With a `database`, a postgresql:// URL, the store is there and the folder
    holds this machine's index. That is $SPINRAG_DATABASE unless it is given; "" means none.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, database: str | None = None
    ) -> None:
        self._location = CollectionLocation(
            path, os.environ.get("SPINRAG_DATABASE") if database is None else database
        )

    def __repr__(self) -> str:
        return f"Collection({self._location.name!r})"

    @property
    def path(self) -> Path:
        return self._location.path

    def crawl(self, *seeds: Seeds, on_progress: OnProgress = None, **options: object) -> "Summary":
        """Crawl from `seeds`, or resume without them. It also works inside a running event loop.

        `options` are the flags of `spinrag crawl`, as in `max_depth=2`; None resets one that the
        collection remembers. Ctrl-C ends the run cleanly, with `ending` "interrupted".
        """
        return self._crawl(seeds, options, threading.Event(), on_progress)

    async def crawl_async(
        self, *seeds: Seeds, on_progress: OnProgress = None, **options: object
    ) -> "Summary":
        """As `crawl`, without blocking the event loop. Cancelling it ends the run cleanly."""
        import asyncio

        stop = threading.Event()
        run = asyncio.ensure_future(
            asyncio.to_thread(self._crawl, seeds, options, stop, on_progress)
        )
        try:
            return await asyncio.shield(run)
        finally:
            stop.set()
            await asyncio.wait([run])

    def stream(
        self, *seeds: Seeds, on_progress: OnProgress = None, **options: object
    ) -> "PageStream":
        """As `crawl`, but yield each indexed page once it is stored, with its Markdown and links.

        The crawl pauses while the loop is behind, and stops when the loop is left. The next call
        first yields the stored pages that no call has yielded, and so none is lost or repeated.
        """
        from spinrag.crawl.run.validate import check_command
        from spinrag.export.stream.iterators import PageStream
        from spinrag.extensions.registry import EXTENSIONS

        urls = _flatten(seeds)
        check_command(urls, options, EXTENSIONS)
        return PageStream(
            self._location, partial(self._crawl, (urls,), options, on_progress=on_progress)
        )

    def stream_async(
        self, *seeds: Seeds, on_progress: OnProgress = None, **options: object
    ) -> "AsyncPageStream":
        """As `stream`, for `async for`. It never blocks the event loop."""
        from spinrag.crawl.run.arguments import check_arguments
        from spinrag.export.stream.iterators import AsyncPageStream

        urls = _flatten(seeds)
        check_arguments(urls, options)  # `check_command` would block while it loads the engine
        return AsyncPageStream(
            self._location, partial(self._crawl, (urls,), options, on_progress=on_progress)
        )

    def cluster_crawl(
        self,
        *seeds: Seeds,
        address: str = "auto",
        on_progress: OnProgress = None,
        **options: object,
    ) -> "Summary":
        """As `crawl`, with the `workers` on the Ray cluster at `address`. It needs a `database`."""
        if not self._location.dsn:
            raise UsageError("the workers of a cluster share a store: give --database URL")
        from spinrag.crawl.workers.ray_backend import connected

        workers = read_options(options).get("workers")
        chosen = {name: value for name, value in options.items() if name != "workers"}
        with connected(address, workers) as cluster:
            return self._crawl(seeds, chosen, threading.Event(), on_progress, cluster=cluster.run)

    def _crawl(
        self,
        seeds: tuple[Seeds, ...],
        options: dict[str, object],
        stop: threading.Event,
        on_progress: OnProgress,
        mode: "CrawlMode | None" = None,
        cluster: "WorkerBackend | None" = None,
        on_ready: Callable[[], None] | None = None,
    ) -> "Summary":
        from spinrag.crawl.run.modes import CrawlMode
        from spinrag.crawl.run.runner import crawl
        from spinrag.extensions.registry import EXTENSIONS
        from spinrag.report.summary import summarise, with_harvest

        urls = _flatten(seeds)
        report, mode = with_harvest(self._location, on_progress), mode or CrawlMode()
        run = crawl(
            self._location, urls, options, stop, report, mode, EXTENSIONS, cluster, on_ready
        )
        with self._location.open() as db:
            return summarise(self._location, db, run)

    def index(
        self,
        include: str | Iterable[str] = (),
        *,
        on_progress: OnProgress = None,
        **options: object,
    ) -> "Summary":
        """Fetch and index what `links_only` noted: all of it, or the URLs that match a regex."""
        from spinrag.crawl.run.modes import IndexMode

        patterns = [include] if isinstance(include, str) else list(include)
        mode = IndexMode(read_options({"include": patterns})["include"])
        self._location.open().close()
        options = options if patterns else {"links_only": None, **options}
        return self._crawl((), options, threading.Event(), on_progress, mode)

    def recrawl(
        self,
        *,
        all: bool = False,
        check_only: bool = False,
        accept: bool = False,
        on_change: str | Sequence[str] | None = None,
        webhook: str | None = None,
        on_progress: OnProgress = None,
        **options: object,
    ) -> "Recrawled":
        """Revisit the pages that are due, or `all` of them. An interrupted recrawl resumes.

        `check_only` reports what it finds to `changes`, and leaves text and index as they are.
        `accept` applies the changes that would be held back as a likely site-wide failure.
        The JSON of the changes goes to the standard input of the command `on_change`, and as a
        POST to the URL `webhook`. What they do not accept is counted in `undelivered`, and is kept.
        """
        from spinrag.watch.destinations import named_destinations
        from spinrag.watch.recrawl import RecrawlRequest, recrawl

        destinations = named_destinations(on_change, webhook)
        request = RecrawlRequest(all, check_only, accept, destinations, options)
        return recrawl(self._location, request, on_progress, threading.Event())

    def watch(
        self,
        *,
        all: bool = False,
        check_only: bool = False,
        on_change: str | Sequence[str] | None = None,
        webhook: str | None = None,
        **options: object,
    ) -> "Watcher":
        """Iterate over the results of one `recrawl` after another, until Ctrl-C or `close`.

        Other commands may write between two runs. A run that fails is logged and tried again.
        """
        from spinrag.watch.destinations import named_destinations
        from spinrag.watch.recrawl import RecrawlRequest
        from spinrag.watch.watcher import Watcher

        destinations = named_destinations(on_change, webhook)
        request = RecrawlRequest(all, check_only, False, destinations, options)
        return Watcher(self._location, request)

    def changes(
        self,
        since: str | datetime | None = None,
        limit: int | None = None,
        *,
        offset: int = 0,
    ) -> "Changes":
        """Return the changes of the latest recrawl, or all `since` a date or an age such as 7d."""
        from spinrag.report.changes import changes

        _check_counts(limit=limit, offset=offset)
        with self._location.open() as db:
            return changes(db, since, limit, offset)

    def forget(self, *patterns: str, dry_run: bool = False) -> "Forgotten":
        """Remove pages from store, index and archive. In a pattern, `*` stands for anything."""
        from spinrag.maintenance.forget.run import forget

        return forget(self._location, patterns, dry_run)

    def prune(
        self,
        *,
        keep_versions: int | None = None,
        older_than: str | float | timedelta | datetime | None = None,
        dry_run: bool = False,
    ) -> "Pruned":
        """Free the space of old visits, versions and captures. Current pages always stay.

        A version is removed if it is not among the newest `keep_versions` of its page, and was
        last seen before `older_than`: a time ago such as "30d" or a number of seconds, or a date.
        With neither argument every version stays, and only repeated answers are removed.
        """
        from spinrag.maintenance.prune.run import prune

        return prune(self._location, keep_versions, older_than, dry_run)

    def copy(self, target: str | os.PathLike[str]) -> "Copied":
        """Copy the collection to an empty folder or postgresql:// URL. This one stays as it is."""
        from spinrag.maintenance.copy_store import copy
        from spinrag.maintenance.verify.preconditions import require_intact_collection
        from spinrag.store.db.postgres.dsn import is_dsn

        require_intact_collection(self._location)
        place = os.fspath(target)
        return copy(
            self._location,
            CollectionLocation(self.path, place) if is_dsn(place) else CollectionLocation(place),
        )

    def mirror(self, target: str | os.PathLike[str]) -> "MirrorResult":
        """Write the archive as a tree of files that browses offline."""
        from spinrag.export.mirror.run import mirror

        with self._location.open() as db:
            self._location.make_folder()  # with a database, this machine may not have one yet
            return mirror(self._location, db, Path(target).expanduser())

    def import_warc(
        self, *files: str | os.PathLike[str], archive: bool = False, **options: object
    ) -> "Imported":
        """Index the pages in WARC files, with no network. `archive` also keeps their copies.

        Of the options of `crawl`, it takes `extensions`.
        """
        from spinrag.maintenance.warc_import.run import import_warc

        paths = [Path(file).expanduser() for file in files]
        return import_warc(self._location, paths, archive, options)

    def embed(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        on_progress: "OnEmbedProgress | None" = None,
    ) -> Embedded:
        """Add vectors, so that searches also go by meaning. It needs the extra `semantic`.

        `model` is a name on Hugging Face or a folder, and the collection remembers it. A run that
        was interrupted goes on. `on_progress` gets the number of URLs done, and the number of all.
        """
        from spinrag.search.semantic.embedder import embed

        return embed(self._location, None if model is None else os.fspath(model), on_progress)

    def search(
        self,
        query: str,
        limit: int = 10,
        offset: int = 0,
        *,
        public: bool = False,
        facets: bool = False,
        correct: bool = True,
        typing: bool = False,
    ) -> "Results":
        """Return the best pages for `query`. This also works while a crawl runs.

        `public` leaves out the pages that were fetched with credentials. `facets` also counts the
        hits for each value of a filter. `correct=False` searches for the words as they are,
        even if they look misspelt. With `typing`, the last word also matches the words that start
        with it, unless a space follows it.
        """
        from spinrag.search.search import SearchRequest, search

        _check_counts(limit=limit, offset=offset)
        request = SearchRequest(query, limit, offset, public, facets, correct, typing)
        with self._location.pooled() as db:
            return search(self._location, db, request)

    def similar(self, url: str, limit: int = 10, *, public: bool = False) -> "Results":
        """Return the pages that are similar to the one at `url`, other than its copies."""
        from spinrag.search.query.more_like_this import similar

        _check_counts(limit=limit)
        with self._location.pooled() as db:
            return similar(self._location, db, url, limit, public)

    def kept_open(self) -> AbstractContextManager[None]:
        """Inside this `with` block searches share their connections, and are a little quicker."""
        return self._location.kept_open()

    def suggest(self, text: str, limit: int = 8, *, public: bool = False) -> list[str]:
        """Return queries that complete the last word of `text`."""
        from spinrag.search.search import suggest

        _check_counts(limit=limit)
        with self._location.pooled() as db:
            return suggest(self._location, db, text, limit, public)

    def show(self, url: str, words: int | None = None) -> "PageReport":
        """Return a page's metadata, text, links and words. `words` limits the list of words."""
        from spinrag.report import page
        from spinrag.search.engines import with_searcher
        from spinrag.search.index.schema import IndexUnavailableError

        _check_counts(words=words)
        with self._location.open() as db:
            report = partial(page.report, db, entry=page.find_url(db, url), limit=words)
            with suppress(IndexUnavailableError):  # only its list of words needs the index
                return with_searcher(self._location, db, report) or report(None)
            return report(None)

    @overload
    def words(self, word: str, *, site: str | None = None, limit: int = 20) -> "WordUsage": ...
    @overload
    def words(
        self, word: None = None, *, site: str | None = None, limit: int = 20
    ) -> "Vocabulary": ...

    def words(
        self, word: str | None = None, *, site: str | None = None, limit: int = 20
    ) -> "Vocabulary | WordUsage":
        """Return the commonest and the most distinctive words, or where one `word` is used."""
        from spinrag.report.words import word_statistics

        _check_counts(limit=limit)
        with self._location.open() as db:
            return word_statistics(self._location, db, word, site, limit)

    def status(self) -> "Status":
        """Count the URLs by state and by reason."""
        from spinrag.report.status import status

        with self._location.open() as db:
            return status(self._location, db)

    def urls(
        self,
        text: str = "",
        *,
        state: str = "",
        reason: str = "",
        host: str = "",
        pattern: str = "",
        limit: int | None = None,
        offset: int = 0,
    ) -> "UrlList":
        """List the URLs that contain `text` and match the filters, with what became of each.

        `pattern` is a trap or a low-yield pattern of `status`. The list is in the order of state,
        reason, host and discovery. `limit` and `offset` choose a part, and leave the counts whole.
        """
        from spinrag.report.url_list import UrlListRequest, url_list

        _check_counts(limit=limit, offset=offset)
        with self._location.open() as db:
            return url_list(db, UrlListRequest(text, state, reason, host, pattern, limit, offset))

    def urls_csv(
        self,
        text: str = "",
        *,
        state: str = "",
        reason: str = "",
        host: str = "",
        pattern: str = "",
        limit: int | None = None,
        offset: int = 0,
    ) -> Iterator[str]:
        """As `urls`, but yield lines of CSV, so that a list of any length takes little memory."""
        from spinrag.report.url_list import UrlListRequest, csv_lines

        _check_counts(limit=limit, offset=offset)
        with self._location.open() as db:
            request = UrlListRequest(text, state, reason, host, pattern, limit, offset)
            yield from csv_lines(db, request)

    def why(self, url: str) -> "Explanation":
        """Explain what became of `url`, by which rule, and which links led to it."""
        from spinrag.report.why import why

        with self._location.open() as db:
            return why(db, url)

    def verify(self, repair: bool = False) -> "Verified":
        """Check the store, the index and the archive, and say what is damaged.

        `repair` keeps all that is intact, and queues the lost pages for the next `recrawl`.
        """
        from spinrag.maintenance.verify.run import verify

        return verify(self._location, repair)

    def census(self, limit: int | None = None) -> "Census":
        """Count and list the servers seen. `limit` shortens the list, but not the counts."""
        from spinrag.report.census import census

        _check_counts(limit=limit)
        with self._location.open() as db:
            return census(db, limit)

    def export(self, all: bool = False, *, since: str | None = None) -> Iterator["ExportRecord"]:
        """Yield a record for each indexed page, or with `all` for every known URL.

        `since` is an earlier export's `cursor`, and selects what changed or was removed after it.
        """
        from spinrag.export.cursor import open_snapshot
        from spinrag.export.record import records
        from spinrag.export.request import ExportRequest

        with self._location.open() as db, open_snapshot(db, ExportRequest(all), since) as request:
            yield from records(db, request)

    def export_to(
        self,
        output: "Output",
        format: str | None = None,
        *,
        all: bool = False,
        chunk_size: int | None = None,
        since: str | None = None,
    ) -> str:
        """Write the pages to a path or a binary file, in a format that `spinrag export` has.

        Without `format`, the path's name chooses it, and else it is jsonl. For markdown, a path is
        a folder that gets a file for each page. Returns the cursor for the next export's `since`.
        """
        from spinrag.export import formats

        return formats.export(self._location, output, format, all, chunk_size, since)

    def chunks(
        self, chunk_size: int | None = None, *, since: str | None = None
    ) -> Iterator["Chunk"]:
        """Yield the pages in sections of at most `chunk_size` characters, for language models."""
        from spinrag.export.chunks import chunks
        from spinrag.export.cursor import open_snapshot
        from spinrag.export.request import CHUNK_CHARACTERS, ExportRequest

        asked = ExportRequest(chunk_size=CHUNK_CHARACTERS if chunk_size is None else chunk_size)
        with self._location.open() as db, open_snapshot(db, asked, since) as request:
            yield from chunks(db, request)

    def markdown(self, url: str, *, heading: str = "") -> str:
        """Return the indexed page at `url` as Markdown. A fragment or `heading` picks a section."""
        from spinrag.export.markdown import markdown_at

        with self._location.open() as db:
            return markdown_at(db, url, heading)

    def reindex(self, **options: object) -> int:
        """Build the index again from the store, fetching nothing. Returns its number of pages.

        `content_selector`, `drop_selector`, `field`, `no_index`, `boost` and `index_to` replace
        what the collection remembers. `ca_cert` and `proxy` are for the connection to OpenSearch.
        """
        from spinrag.maintenance.reindex import reindex
        from spinrag.store.archive.removal import clean_archive

        reindex(self._location, options)
        with self._location.open() as db:
            clean_archive(self._location, db)
            return sum(tally.count for tally in state_counts(db) if tally.state == "indexed")


def _flatten(seeds: tuple[Seeds, ...]) -> list[str]:
    return [url for some in seeds for url in ([some] if isinstance(some, str) else some)]


def _check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < 0:
            raise UsageError(f"{name} cannot be negative")
