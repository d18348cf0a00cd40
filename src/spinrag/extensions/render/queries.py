"""The pages that scripts make."""

from spinrag.model.options import Options
from spinrag.model.visit import NEEDS_SCRIPTS, NOT_RENDERED, RENDERED
from spinrag.store.db.database import Database
from spinrag.store.frontier import states

SAMPLE_PAGES = 20_000  # the latest, so that a summary costs the same at any size


def reopen(db: Database, before: Options, after: Options) -> None:
    """Queue again the pages that a browser would now get, and did not before.

    They are no recrawl's, so that no validator spares them the request.
    """
    if after.render_all and not before.render_all:
        chosen = """kind = 'page' AND urls.url {glob:http*} AND state != 'redirect'
                    AND ({instr}(detail, ?1) != 1 OR {instr}(detail, ?2) > 0) AND EXISTS (
                        SELECT 1 FROM visits WHERE id = urls.visit
                          AND status BETWEEN 200 AND 299 AND content_type {glob:*html*})"""
        marks = [RENDERED, NOT_RENDERED]
    elif after.render and not (before.render or before.render_all):
        chosen, marks = "{instr}(detail, ?) > 0", [NEEDS_SCRIPTS]
    else:
        return
    again = states.queue_again("iif(content IS NULL, '', 'index')")
    db.run(f"UPDATE urls SET {again} WHERE visit IS NOT NULL AND {chosen}", *marks)


def marked(db: Database, mark: str) -> list[tuple[int, int, bool, str, str]]:
    """For each host that has pages with this in their detail, the one with the most first.

    Their number, that of all its pages, whether a seed is one, and the URL and detail of the first.
    """
    return db.rows(
        """SELECT found, pages, has_seed, url, detail
           FROM (SELECT count(*) FILTER (WHERE is_marked) AS found, count(*) AS pages,
                        count(*) FILTER (WHERE is_marked AND depth = 0) > 0 AS has_seed,
                        min(iif(is_marked, id, NULL)) AS first
                 FROM (SELECT id, host, depth, {instr}(detail, ?) > 0 AS is_marked
                       FROM urls {sqlite:INDEXED BY urls_visited}
                       WHERE visit IS NOT NULL AND kind = 'page'
                         AND state IN ('indexed', 'duplicate', 'fetched', 'noted')
                       ORDER BY id DESC LIMIT ?) AS latest
                 GROUP BY host) AS sites
           JOIN urls ON urls.id = first ORDER BY found DESC""",
        *(mark, SAMPLE_PAGES),
    )
