"""Gives imported URLs their rows in the store.

They all belong to one seed, which names no host and so allows no private address. They lie at its
maximum depth, so a recrawl fetches them again and follows none of their links. A real seed that
leads to one has found a shorter path, so it takes the page over and follows its stored links.
"""

from collections.abc import Sequence
from typing import NamedTuple

from spinrag.model.job import DiscoveredLink, Job, JobKind, Via
from spinrag.model.network.exchange import Exchange
from spinrag.model.options import Options
from spinrag.model.seed import Seed
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.store import settings
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier import queue
from spinrag.store.frontier.queue import LAST_ANSWER
from spinrag.store.frontier.states import REFUSED, VERDICT
from spinrag.store.read import urls
from spinrag.warc.surt import surt

SEED_URL = "warc:imported"
DEPTH = 1000  # further than links lead
SAME_SECONDS = 0.00001  # a date in a WARC file is rounded

LINKED_ONLY = Verdict(State.NOTED, Reason.IMPORTED)


def import_seed(id: int) -> Seed:
    """Return the seed that all imported URLs belong to."""
    return Seed(id, SEED_URL, Options(scope="any", max_depth=DEPTH), (), private=False)


class KnownUrl(NamedTuple):
    id: int
    kind: JobKind
    verdict: Verdict
    fetched_at: float | None
    has_text: bool
    queue_row: Row | None
    """If a crawl has queued the URL, this is the row for `ImportedUrls.requeue`."""


class ImportedUrls:
    """This reads and adds imported URLs. Its user must hold the crawl lock."""

    def __init__(self, db: Database) -> None:
        self._db = db
        with db.transaction():
            seeds = settings.load_seeds(db)
            self.seed = next((seed.id for seed in seeds if seed.url == SEED_URL), len(seeds) + 1)
            if self.seed > len(seeds):
                settings.save_seeds(db, [import_seed(self.seed)])
                verdict = Verdict(State.FETCHED, detail="it stands for the imported WARC files")
                link = DiscoveredLink(SEED_URL, JobKind.PAGE, Via.SEED, 0, self.seed, None, verdict)
                queue.add(db, [link])
        self._root: int = db.value("SELECT id FROM urls WHERE url = ?", SEED_URL)

    def stored(self, url: str) -> KnownUrl | None:
        rows = self._db.rows(
            f"""SELECT id, kind, content IS NOT NULL, due, purpose,
                       (SELECT at FROM visits WHERE id = {LAST_ANSWER}), {VERDICT}
                FROM urls WHERE url = ?""",
            url,
        )
        if not rows:
            return None
        [(id, kind, has_text, due, purpose, at, *verdict)] = rows
        queue_row = None if due is None else (id, due, purpose, url)
        return KnownUrl(id, JobKind(kind), Verdict.from_row(*verdict), at, has_text, queue_row)

    def add_job(self, url: str, kind: JobKind) -> Job:
        """Add a URL. One that a crawl has found keeps its seed and parent, unless refused."""
        sql = f"""INSERT INTO urls (id, url, host, kind, seed, parent, via, depth, redirects,
                                    unproductive, state, reason, detail)
                  VALUES ({{url_id:?1}}, ?1, ?2, ?3, ?4, ?5, 'link', ?6, '', 0,
                          'noted', 'imported', '')
                  ON CONFLICT (url) DO UPDATE
                  SET (seed, parent, via, depth) = (excluded.seed, excluded.parent, 'link', {DEPTH})
                  WHERE {REFUSED} AND urls.state != 'indexed' AND urls.via != 'seed'"""
        self._db.run(sql, url, host_of(url), kind.value, self.seed, self._root, DEPTH)
        id = self._db.value("SELECT id FROM urls WHERE url = ?", url)
        return Job(id, url, kind, Via.LINK, DEPTH, self.seed)

    def new_links(self, links: Sequence[DiscoveredLink]) -> list[DiscoveredLink]:
        """Drop the links to known URLs, so that an import does not change their verdicts."""
        known = urls.states(self._db, [link.url for link in links])
        return [link for link in links if link.url not in known]

    def requeue(self, queued: Sequence[Row]) -> None:
        """Queue again what a crawl had queued, so that the crawl can resume after the import."""
        self._db.with_values(
            """WITH pending (id, due, purpose, url) AS ({values})
               UPDATE urls SET (due, purpose) = (pending.due, pending.purpose)
               FROM pending WHERE urls.id = pending.id""",
            queued,
        )
        queue.update_host_flags(self._db, {host_of(row[-1]) for row in queued})

    def has_capture(self, exchange: Exchange) -> bool:
        sql = """SELECT 1 FROM captures
                 WHERE key = ? AND at BETWEEN ? AND ? AND url = ? AND digest = ?"""
        url, start, end = exchange.url, exchange.at - SAME_SECONDS, exchange.at + SAME_SECONDS
        return bool(self._db.rows(sql, surt(url), start, end, url, exchange.digest))
