"""Replaces the stored text after a change of the extractor or the selectors, a batch at a time."""

from collections.abc import Mapping, Sequence

from spinrag.extract.formats import EXTRACTOR_VERSION
from spinrag.model.document import OFFICE_TYPES, Document, Selection
from spinrag.store import document_rows, settings
from spinrag.store.db.database import Database
from spinrag.store.db.fragments import literal_list
from spinrag.store.derived import boilerplate, list_pages
from spinrag.store.write.duplicates import examine_again

PAGES_AT_A_TIME = 50

# It holds the content selectors, the drop selectors, the last digest done (null for all), and
# since format 2 the version of the extractor, followed by the fields.
_SETTING = "selection"
_FILETYPES = literal_list(("html", *OFFICE_TYPES))


def next_contents(db: Database, selection: Selection) -> dict[bytes, str] | None:
    """Return the digests and file types of the next contents to read, or None if all are done."""
    content, drop, reached, *rest = settings.get(db, _SETTING) or ((), (), None)
    stored = Selection(tuple(content), tuple(drop), tuple(rest[1:]))
    if stored != selection or rest[:1] != [EXTRACTOR_VERSION]:
        reached = ""
    if reached is None:
        return None
    sql = f"""SELECT digest, filetype FROM contents WHERE digest > ? AND filetype IN {_FILETYPES}
              ORDER BY 1 LIMIT ?"""
    return dict(db.rows(sql, bytes.fromhex(reached), PAGES_AT_A_TIME))


def commit(
    db: Database, selection: Selection, digests: Sequence[bytes], changed: Mapping[bytes, Document]
) -> None:
    """Store the changed pages, and record that `digests` are done. No digests means all."""
    rows = zip(changed, document_rows.to_rows(list(changed.values())), strict=True)
    columns = ", ".join(document_rows.COLUMNS)
    with db.transaction():
        db.with_values(
            f"""WITH new (digest, {columns}) AS ({{values}})
                UPDATE contents
                SET ({columns}) = ({", ".join(f"new.{name}" for name in document_rows.COLUMNS)})
                FROM new WHERE contents.digest = new.digest""",
            [(digest, *row) for digest, row in rows],
        )
        for log in ("changes", "revisions"):
            db.with_values(
                f"""INSERT INTO {log} (url)
                    SELECT id FROM urls WHERE state = 'indexed' AND content IN ({{values}})""",
                [(digest,) for digest in changed],
            )
        pages = db.with_values(
            "SELECT id FROM urls WHERE content IN ({values})", [(digest,) for digest in changed]
        )
        examine_again(db, [id for (id,) in pages])
        if changed:
            boilerplate.invalidate(db)
            list_pages.invalidate(db)
        reached = digests[-1].hex() if digests else None
        progress = [selection.content, selection.drop, reached, EXTRACTOR_VERSION]
        settings.put(db, _SETTING, [*progress, *selection.fields])
