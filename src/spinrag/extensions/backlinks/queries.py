"""Reading the links of a collection, and queueing the pages that may link to a seed."""

from collections.abc import Iterator, Sequence

from spinrag.crawl.run.seeds import enqueue_first
from spinrag.extensions.backlinks.collect import Referrers, SourcePage
from spinrag.extensions.backlinks.verification import (
    ALIAS,
    LINKED,
    PAGE,
    STATE_NAME,
    WARNINGS,
    Verification,
)
from spinrag.model.job import Via
from spinrag.store import settings
from spinrag.store.compression import decompress_links
from spinrag.store.db.database import Database
from spinrag.store.frontier import requeue
from spinrag.store.write import extension_state

PAGE_ROWS = 200


def public_links(db: Database) -> Iterator[SourcePage]:
    """Yield each URL that was fetched without credentials, with its links."""
    sql = """SELECT urls.id, urls.url, links FROM urls JOIN visits ON visits.id = urls.visit
             WHERE urls.id > ? AND NOT credentialed AND state != 'gone' ORDER BY urls.id"""
    return ((url, decompress_links(links)) for _, url, links in db.walk(sql, size=PAGE_ROWS))


def rejected_pages(db: Database, urls: Sequence[str]) -> Iterator[SourcePage]:
    """Yield those of `urls` that were rejected for lack of a backlink, with their links."""
    for start in range(0, len(urls), PAGE_ROWS):
        rows = db.with_values(
            """SELECT urls.url, links FROM urls JOIN visits ON visits.id = urls.visit
               WHERE urls.url IN ({values}) AND reason = 'no-backlink' AND due IS NULL""",
            [(url,) for url in urls[start : start + PAGE_ROWS]],
        )
        yield from ((url, decompress_links(links)) for url, links in rows)


def is_linked(db: Database, url: str) -> bool:
    return extension_state.get(db, STATE_NAME, LINKED + url) is not None


def enqueue_candidates(db: Database, found: Referrers) -> None:
    for (seed, source), urls in found.pages.items():
        note = f"{source} says that it links to {seed.url}"
        enqueue_first(db, urls, Via.BACKLINK, seed, note)
        db.run(  # An imported page moves to this seed, as the seed of an import follows no link.
            """UPDATE urls SET (seed, parent, via, depth, note) = (?, NULL, 'backlink', 1, ?)
               WHERE url {in_list} AND seed IN (SELECT id FROM seeds WHERE roots = '')""",
            seed.id,
            note,
            urls,
        )
        requeue.requeue_fetched(db, urls)
    parts = {ALIAS + url: str(seed) for url, seed in found.aliases.items()}
    for urls in found.pages.values():
        parts |= {PAGE + url: Verification.UNCHECKED.value for url in urls}
    extension_state.save(db, [(STATE_NAME, *part) for part in parts.items()])
    settings.put(db, WARNINGS, list(found.warnings))
