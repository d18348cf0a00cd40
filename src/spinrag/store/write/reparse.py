"""Which selectors the stored text follows, and replacing that text when they change."""

import json
from collections.abc import Mapping, Sequence

from spinrag.model.document import Document, Selection
from spinrag.store import settings
from spinrag.store.compression import compress_all
from spinrag.store.db.database import Database
from spinrag.store.derived import boilerplate

PAGES_AT_A_TIME = 50

# Content selectors, drop selectors, and the digest up to which they hold: null once for all.
_SETTING = "selection"


def next_digests(db: Database, selection: Selection) -> list[bytes] | None:
    """Some HTML contents that may not follow `selection`. None once it is recorded that all do."""
    content, drop, reached = settings.get(db, _SETTING) or ((), (), None)
    if Selection(tuple(content), tuple(drop)) != selection:
        reached = ""
    if reached is None:
        return None
    rows = db.rows(
        "SELECT digest FROM contents WHERE digest > ? AND filetype = 'html' ORDER BY 1 LIMIT ?",
        *(bytes.fromhex(reached), PAGES_AT_A_TIME),
    )
    return [digest for (digest,) in rows]


def commit(
    db: Database, selection: Selection, digests: Sequence[bytes], changed: Mapping[bytes, Document]
) -> None:
    """Record that `digests` were read, or with none that all were, and store those that changed."""
    texts = compress_all([page.text.encode() for page in changed.values()])
    rows = [
        (
            *(digest, page.title, page.description, page.language, page.date),
            *(json.dumps(page.headings), json.dumps(page.meta), text),
        )
        for (digest, page), text in zip(changed.items(), texts, strict=True)
    ]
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
            boilerplate.forget(db)
        reached = digests[-1].hex() if digests else None
        settings.put(db, _SETTING, [selection.content, selection.drop, reached])
