"""Replaces the stored text when the CSS selectors change, and records how far that has got."""

import json
from collections.abc import Mapping, Sequence

from spinrag.model.document import Document, Selection
from spinrag.store import settings
from spinrag.store.compression import compress_all
from spinrag.store.db.database import Database, Row
from spinrag.store.derived import boilerplate

PAGES_AT_A_TIME = 50

# It holds the content selectors, the drop selectors, and the last digest done (null for all).
_SETTING = "selection"


def next_digests(db: Database, selection: Selection) -> list[bytes] | None:
    """Return the next HTML contents to parse with `selection`, or None if all are done."""
    content, drop, reached = settings.get(db, _SETTING) or ((), (), None)
    if Selection(tuple(content), tuple(drop)) != selection:
        reached = ""
    if reached is None:
        return None
    sql = "SELECT digest FROM contents WHERE digest > ? AND filetype = 'html' ORDER BY 1 LIMIT ?"
    rows = db.rows(sql, bytes.fromhex(reached), PAGES_AT_A_TIME)
    return [digest for (digest,) in rows]


def commit(
    db: Database, selection: Selection, digests: Sequence[bytes], changed: Mapping[bytes, Document]
) -> None:
    """Store the changed pages, and record that `digests` are done. No digests means all."""
    texts = compress_all([page.text.encode() for page in changed.values()])
    rows: list[Row] = []
    for (digest, page), text in zip(changed.items(), texts, strict=True):
        head = (page.title, page.description, page.language, page.date)
        rows.append((digest, *head, json.dumps(page.headings), json.dumps(page.meta), text))
    with db.transaction():
        db.with_values(
            """WITH new (digest, title, description, language, date, headings, meta, text)
                 AS ({values})
               UPDATE contents
               SET (title, description, language, date, headings, meta, text) = (new.title,
                   new.description, new.language, new.date, new.headings, new.meta, new.text)
               FROM new WHERE contents.digest = new.digest""",
            rows,
        )
        for log in ("changes", "revisions"):
            db.with_values(
                f"""INSERT INTO {log} (url)
                    SELECT id FROM urls WHERE state = 'indexed' AND content IN ({{values}})""",
                [(digest,) for digest in changed],
            )
        if changed:
            boilerplate.invalidate(db)
        reached = digests[-1].hex() if digests else None
        settings.put(db, _SETTING, [selection.content, selection.drop, reached])
