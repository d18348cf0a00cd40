"""Keeping one visit for all the requests in a row that find a URL unchanged."""

from collections.abc import Sequence

from spinrag.store.db.database import Database, Row

_PREVIOUS = """urls {sqlite:CROSS} JOIN checks ON checks.url = urls.id
               {sqlite:CROSS} JOIN visits AS previous ON previous.id = checks.visit
               WHERE urls.id IN ({values}) AND checks.visit > urls.visit
                 AND previous.content IS NULL
                 AND EXISTS (SELECT 1 FROM visits AS later
                             WHERE later.url = urls.id AND later.id > previous.id)"""


def drop_superseded(db: Database, ids: Sequence[Row]) -> None:
    """Delete the previous confirmation of URLs that have just been confirmed again.

    Call it after the new visits are written, and before `checks` points to them.
    """
    # A confirmation may have made the first copy of a page. The page's own visit remembers that.
    db.with_values(
        f"""UPDATE visits SET archived = TRUE WHERE NOT archived AND (id, size) IN (
                SELECT urls.visit, previous.size FROM {_PREVIOUS}
                   AND previous.archived AND previous.status BETWEEN 200 AND 299)""",
        ids,
    )
    db.with_values(f"DELETE FROM visits WHERE id IN (SELECT previous.id FROM {_PREVIOUS})", ids)
