"""Keeps an index in OpenSearch in step with the store's change log.

Before any change is sent, a checkpoint that covers it is written to the store and then to the
index. So an index whose checkpoint is ahead of the store's shows that the store was restored from
a backup. The feed then starts a new generation: it sends every page again, and deletes the pages
that are left from earlier generations.

A document's version is its generation followed by its place in the change log. A slow feeder
therefore cannot undo what a quick one did, and a new generation replaces all that came before.

Anchor text and PageRank change without an entry in that log. A page whose links have changed is
sent again under the version that it has, and a page that has changed keeps the signals it had.
"""

import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from tempfile import TemporaryFile

from spinrag.model.errors import SpinragError
from spinrag.model.options import Options
from spinrag.search.index.schema import LAYOUT
from spinrag.search.opensearch import access, feed_state
from spinrag.search.opensearch.bulk_writer import BulkWriter, Operation, document_id
from spinrag.search.opensearch.client import Checkpoint, IndexInfo, OpenSearchClient
from spinrag.search.opensearch.documents import LinkSignals, PageToSend
from spinrag.search.opensearch.feed_state import FeedState, changing_state, load_state, save_state
from spinrag.search.opensearch.link_signals import LinkAnalysis, sent_signals
from spinrag.store import settings
from spinrag.store.db.database import Database, with_retry
from spinrag.store.db.retry import OUTAGE_SECONDS
from spinrag.store.derived.learning import PageContexts
from spinrag.store.read import listed_files, urls

REFRESH_SECONDS = 30  # OpenSearch refreshes more often by itself, but does not say when
LEARNING_GROWTH = 2  # the pages are compared again whenever the change log has grown by this
SEQUENCE_BITS = 44  # of a version; the 19 bits above them hold the generation
MAX_ATTEMPTS = 3  # at one round of feeding, while the index has versions that we did not write

_CHANGES = """SELECT sequence, urls.id, urls.url FROM changes JOIN urls ON urls.id = changes.url
              WHERE sequence > ? AND sequence <= ? ORDER BY sequence"""


def claim(db: Database, options: Options) -> IndexInfo:
    """Make the index this collection's, and describe it. This does not wait for the server."""
    info = _prepare(db, OpenSearchClient(options))
    access.remember(db, options)
    return info


def _prepare(db: Database, index: OpenSearchClient) -> IndexInfo:
    if not (owner := settings.get(db, feed_state.OWNER)):
        with changing_state(db):
            owner = settings.get(db, feed_state.OWNER) or secrets.token_hex(8)
            settings.put(db, feed_state.OWNER, owner)
    info = index.prepare(owner)
    if info.is_new:
        with changing_state(db):
            save_state(db, info, FeedState(1, has_leftovers=False, layout=LAYOUT, is_trusted=True))
    return info


class OpenSearchIndexer:
    """Feeds one index. Any number of them may do so at once."""

    def __init__(
        self,
        db: Database,
        options: Options,
        afresh: bool = False,
        retry_seconds: float = OUTAGE_SECONDS,
    ) -> None:
        """With `afresh`, it sends every page again."""
        self._db = db
        self._info = claim(db, options)
        self._index = OpenSearchClient(options, retry_seconds)
        self._writer = BulkWriter(self._index)
        self._outdated = self._state().generation if afresh else 0
        """The latest generation that has to be replaced, whatever the checkpoints say."""
        self._learnt_at = 0 if afresh else self._state().position
        self._refreshed_at = time.monotonic()
        self._has_sent_pages = False
        self._contexts = PageContexts(db)
        self.added = 0

    @property
    def position(self) -> int:
        """The last entry of the change log that the index is known to have."""
        state = self._state()
        return state.position if state.layout == LAYOUT else 0

    @property
    def backlog(self) -> int:
        """The number of changes that the index has yet to get, or a little more."""
        position = self.position  # it is read first, as another feeder may move it on
        return urls.last_change(self._db) - position

    def catch_up(self) -> None:
        """Send the changes that the store has now, if there are any."""
        if urls.last_change(self._db) > self._learnt_at * LEARNING_GROWTH:
            self._learn()
        if self.backlog > 0:
            self._synchronize()
            if time.monotonic() > self._refreshed_at + REFRESH_SECONDS:
                self._refresh()

    def send_changes(self) -> None:
        """Send the changes that the store has now, and make them show in searches."""
        self._synchronize()
        self._refresh()

    def finalize(self, may_wait: bool = False) -> None:
        """Bring the index fully in line with the store, or raise SpinragError.

        `may_wait` says that the crawl goes on, and that this will be called again at its end.
        """
        self._learn(may_wait)
        with_retry(self._send_changes_and_signals)
        self._writer.report_remaining_warnings()

    def _send_changes_and_signals(self) -> None:
        stamp, last_forget = feed_state.analysis_stamp(self._db), settings.last_forget(self._db)
        with_retry(self._write_checkpoint)  # this shows whether all pages have to be sent again
        # Pages that were sent beside another feeder's analysis may have replaced its result.
        if self._state().analysed == stamp and not (self._has_sent_pages or self.backlog):
            self.send_changes()
            return
        with TemporaryFile() as scratch:
            # The links come first, so that the pages which are still to be sent go only once.
            links = LinkAnalysis(self._db, scratch)
            self._synchronize(links)
            self._refresh()
            generation = self._state().generation
            if self._send_signals(links):
                self._update(
                    generation, lambda now: replace(now, analysed=stamp, last_forget=last_forget)
                )
        self._has_sent_pages = False

    def _refresh(self) -> None:
        state = self._state()
        self._index.refresh()
        self._refreshed_at = time.monotonic()
        if state.position > state.refreshed:
            self._update(state.generation, lambda now: replace(now, refreshed=state.position))

    def _send_signals(self, links: LinkAnalysis) -> bool:
        """Send the pages whose links have changed. Return False if one was changed meanwhile."""
        outdated, conflicts = links.outdated_pages(self._index), 0
        while some := list(islice(outdated, urls.PAGE_ROWS)):
            url_of: dict[int, str] = dict(urls.urls(self._db, [page.id for page in some]))
            pages = [(page.version, page.id, url_of[page.id]) for page in some]
            signals = {url_of[page.id]: page.signals for page in some}
            conflicts += len(self._writer.write(self._operations(pages, signals)))
        self._index.refresh()
        return not conflicts

    def _learn(self, may_wait: bool = False) -> None:
        with_retry(lambda: self._contexts.learn(may_wait))
        self._learnt_at = urls.last_change(self._db)

    def _synchronize(self, links: LinkAnalysis | None = None) -> None:
        for _ in range(MAX_ATTEMPTS):
            state = with_retry(self._write_checkpoint)
            if self._send_generation(state, links) and self._delete_leftovers(state):
                return
            self._outdated = state.generation
        raise SpinragError(
            f"{self._index.url} refuses changes, because another program has written later versions"
            " of the pages there (409). Delete that index, and `spinrag reindex` fills it again"
        )

    def _write_checkpoint(self) -> FeedState:
        """Announce the changes that are to be sent, in a new generation if the two sides differ."""
        before = self._state()  # read first, because another feeder may be moving both sides on
        self._info = _prepare(self._db, self._index)
        theirs = self._info.checkpoint
        with changing_state(self._db):
            state = self._state()
            fits = state.layout == LAYOUT and feed_state.agree(before, theirs, state)
            if state.generation <= self._outdated or not fits:
                generation = max(state.generation, theirs.generation) + 1
                # An index that fits the store can be searched while its pages are sent again.
                kept = state if fits else FeedState(layout=LAYOUT)
                state = replace(kept, generation=generation, position=0, has_leftovers=True)
            state = replace(state, announced=max(state.announced, urls.last_change(self._db)))
            save_state(self._db, self._info, state)
        if (ours := Checkpoint(state.generation, state.announced)) != theirs:
            self._index.set_checkpoint(ours)
        return state

    def _send_generation(self, state: FeedState, links: LinkAnalysis | None) -> bool:
        """Return False if the index refuses a change, and the store cannot explain why."""
        for changes in self._db.paged(
            _CHANGES, state.announced, size=urls.PAGE_ROWS, after=state.position
        ):
            self._has_sent_pages = True
            pages = [(_version(state.generation, number), id, url) for number, id, url in changes]
            signals = self._signals_to_keep(state, [url for _, _, url in changes])
            if links:
                for _, id, url in changes:
                    signals[url] = links.signals_of(id, signals.get(url, LinkSignals()).group)
            conflicts = self._writer.write(self._operations(pages, signals))
            if not all(self._has_changed_since(state.generation, one) for one in conflicts):
                return False
            self._record_progress(state.generation, changes[-1][0])
            self.added += len(changes)
        return True

    def _signals_to_keep(self, state: FeedState, pages: list[str]) -> dict[str, LinkSignals]:
        signals = sent_signals(self._index, pages) if state.is_trusted else {}
        if state.last_forget == settings.last_forget(self._db):
            return signals
        # The anchor text may come from a forgotten page. The next analysis sends what is left.
        return {url: replace(old, anchors="") for url, old in signals.items()}

    def _has_changed_since(self, generation: int, operation: Operation) -> bool:
        """Return whether the page has a later change, which another feeder may have sent."""
        latest = self._db.value(
            "SELECT max(sequence) FROM changes WHERE url = (SELECT id FROM urls WHERE url = ?)",
            operation.url,
        )
        return latest is not None and _version(generation, latest) > operation.version

    def _delete_leftovers(self, state: FeedState) -> bool:
        """Delete the pages that this generation has not sent. Return False if it was replaced."""
        if state.has_leftovers:
            first = _version(state.generation, 0)
            for documents in self._index.documents():
                # A conflict means that the page was sent meanwhile. A document whose id is not
                # made from its URL belongs to another program, and stays.
                self._writer.write(
                    Operation(url, first)
                    for id, version, url in documents
                    if version < first and id == document_id(url)
                )
            self._index.refresh()
            self._update(
                state.generation, lambda s: replace(s, has_leftovers=False, is_trusted=True)
            )
        return self._state().generation == state.generation

    def _state(self) -> FeedState:
        return load_state(self._db, self._info)

    def _record_progress(self, generation: int, position: int) -> None:
        self._update(generation, lambda now: replace(now, position=max(now.position, position)))

    def _update(self, generation: int, change: Callable[[FeedState], FeedState]) -> None:
        """Change the stored state, unless another generation has begun."""

        def update() -> None:
            with changing_state(self._db):
                if (state := self._state()).generation == generation:
                    save_state(self._db, self._info, change(state))

        with_retry(update)

    def _operations(
        self, pages: list[tuple[int, int, str]], signals: Mapping[str, LinkSignals]
    ) -> Iterator[Operation]:
        """Yield an operation for each version, id and URL, by what the store has now."""
        found = urls.load_hits(self._db, ids := [id for _, id, _ in pages])
        files = {file.id: file for file in listed_files.name_only_files(self._db, ids)}
        self._contexts.load(list(found))
        for version, id, url in pages:
            page = None
            if id in found and not self._contexts.rules.exclusion_of(url):
                context, kept = self._contexts.of(id, url), signals.get(url, LinkSignals())
                page = PageToSend(*found[id], files.get(id), context, kept)
            yield Operation(url, version, page)


def _version(generation: int, sequence: int) -> int:
    return (generation << SEQUENCE_BITS) + sequence


def remove_forgotten(db: Database, options: Options) -> list[str]:
    """Delete the pages that were just forgotten from the index and its files. Return any notes.

    Raises SpinragError if a search of the index might still find them.
    """
    index, notes = OpenSearchClient(options), []
    traces = "OpenSearch no longer finds these pages, but its files may still hold their text"
    try:
        feeder = OpenSearchIndexer(db, options)
        try:
            written_before = index.last_operations()
        except SpinragError:  # a login may lack the right to monitor, and can still delete
            written_before = {}
        feeder.finalize()
    except SpinragError as error:
        raise SpinragError(
            f"the pages are gone from the store, but OpenSearch may still have them: {error}."
            " Run the same command again when that is fixed"
        ) from None
    try:
        if not index.expunge_deleted(written_before):
            notes.append(f"{traces}, which it keeps for a replica. Run this command again later")
    except SpinragError as error:
        notes.append(f"{traces}: {error}")
    return notes
