"""Deduplicating identical pages: of the URLs with one content digest, only the best is indexed.

`search/signals/near_duplicates.py` finds the pages that are only nearly the same, and
`crawl/frontier/link_filter.py` drops the URLs that were seen before.
"""

from spinrag.model.job import Via
from spinrag.model.language import is_in_other_language_folder
from spinrag.model.visit import Visit
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier import states

NOT_CANONICAL_RANK = 1_000_000  # behind a canonical URL of any length


def duplicate_rank(url: str, visit: Visit | None) -> int | None:
    """Rank a URL among those with identical content. The lowest rank is shown in search.

    A public URL goes before one behind a login, then the canonical URL, then the shortest, and
    then the one in the directory of the page's language.
    """
    if not (visit and visit.content):
        return None
    is_canonical = any(link.via is Via.CANONICAL and link.url == url for link in visit.links)
    is_misfiled = is_in_other_language_folder(url, visit.content.document.language)
    demotion = 2 * visit.credentialed + (not is_canonical)
    return demotion * NOT_CANONICAL_RANK + 2 * len(url) + is_misfiled


def pick_canonical(db: Database, digests: list[Row]) -> None:
    """Of the URLs that share one of these contents, leave exactly the best one `indexed`."""
    best = "(SELECT id FROM urls AS copy WHERE copy.content = {} ORDER BY rank, url LIMIT 1)"
    db.with_values(
        f"""UPDATE urls {{sqlite:INDEXED BY urls_shown}} SET {states.MARK_DUPLICATE}
            WHERE state = 'indexed' AND content IN ({{values}})
              AND id != {best.format("urls.content")}""",
        digests,
    )
    db.with_values(
        f"""WITH touched (content) AS ({{values}})
            UPDATE urls SET {states.MARK_CANONICAL}
            WHERE id IN (SELECT {best.format("touched.content")} FROM touched)
              AND state = 'duplicate' """,
        digests,
    )
