"""The place of imported URLs in the store.

They all stand under one seed, which names no host and so opens no private address. They lie at its
greatest depth: a recrawl visits them again, and follows none of their links. And any real seed that
leads to one has found a shorter way, so it takes the page over and follows its stored links.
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

LEFT = Verdict(State.NOTED, Reason.IMPORTED)
"""Of a URL that is only linked to."""


class KnownUrl(NamedTuple):
    id: int
    kind: JobKind
    verdict: Verdict
    answered_at: float | None
    has_text: bool
    errand: Row | None
    """When and why a crawl still means to fetch it."""


class Imports:
    """Only for the holder of the crawl lock."""

    def __init__(self, db: Database) -> None:
        self._db = db
        with db.transaction():
            seeds = settings.load_seeds(db)
            self.seed = next((seed.id for seed in seeds if seed.url == SEED_URL), len(seeds) + 1)
            if self.seed > len(seeds):
                reach = Options(scope="any", max_depth=DEPTH)
                settings.save_seeds(db, [Seed(self.seed, SEED_URL, reach, (), private=False)])
                verdict = Verdict(State.FETCHED, detail="it stands for the imported WARC files")
                queue.add(
                    db,
                    [DiscoveredLink(SEED_URL, JobKind.PAGE, Via.SEED, 0, self.seed, None, verdict)],
                )
        self._root: int = db.value("SELECT id FROM urls WHERE url = ?", SEED_URL)

    def stored(self, url: str) -> KnownUrl | None:
        rows = self._db.rows(
            f"""SELECT id, kind, content IS NOT NULL, due, errand,
                       (SELECT at FROM visits WHERE id = {LAST_ANSWER}), {VERDICT}
                FROM urls WHERE url = ?""",
            url,
        )
        for id, kind, has_text, due, errand, at, *columns in rows:
            verdict, pending = Verdict.from_row(*columns), (id, due, errand, url)
            return KnownUrl(
                id, JobKind(kind), verdict, at, has_text, None if due is None else pending
            )
        return None

    def job_for(self, url: str, kind: JobKind) -> Job:
        """A URL keeps the way by which a crawl reached it, unless that crawl refused it."""
        self._db.run(
            f"""INSERT INTO urls (id, url, host, kind, seed, parent, via, depth, trail, barren,
                                  state, reason, detail)
                VALUES ({{url_id:?1}}, ?1, ?2, ?3, ?4, ?5, 'link', ?6, '', 0,
                        'noted', 'imported', '')
                ON CONFLICT (url) DO UPDATE
                SET (seed, parent, via, depth) = (excluded.seed, excluded.parent, 'link', {DEPTH})
                WHERE {REFUSED} AND urls.state != 'indexed' AND urls.via != 'seed'""",
            *(url, host_of(url), kind.value, self.seed, self._root, DEPTH),
        )
        id = self._db.value("SELECT id FROM urls WHERE url = ?", url)
        return Job(id, url, kind, Via.LINK, DEPTH, self.seed)

    def unknown(self, links: Sequence[DiscoveredLink]) -> list[DiscoveredLink]:
        """An imported link leaves the fate of a known URL alone."""
        known = urls.states(self._db, [sighting.url for sighting in links])
        return [sighting for sighting in links if sighting.url not in known]

    def requeue(self, errands: Sequence[Row]) -> None:
        """An import calls off no fetch, or a crawl that was stopped would lose its way on."""
        self._db.with_values(
            """WITH pending (id, due, errand, url) AS ({values})
               UPDATE urls SET (due, errand) = (pending.due, pending.errand)
               FROM pending WHERE urls.id = pending.id""",
            errands,
        )
        queue.update_host_flags(self._db, {host_of(row[-1]) for row in errands})

    def has_copy(self, exchange: Exchange) -> bool:
        return bool(
            self._db.rows(
                """SELECT 1 FROM captures
                   WHERE key = ? AND at BETWEEN ? AND ? AND url = ? AND digest = ?""",
                *(surt(exchange.url), exchange.at - SAME_SECONDS, exchange.at + SAME_SECONDS),
                *(exchange.url, exchange.digest),
            )
        )
