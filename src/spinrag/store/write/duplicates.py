"""Deduplicates pages: of the URLs with one copy key, only the best is indexed.

`policy/pages/copies.py` makes the keys. `search/signals/signature_comparison.py` finds the pages
that are only nearly the same, and `crawl/frontier/link_filter.py` drops URLs that were seen before.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from spinrag.policy.pages.copies import confirms_canonical, copy_facts, copy_key
from spinrag.store.compression import decompress_links
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier import states
from spinrag.store.read import urls
from spinrag.store.write import no_index
from spinrag.store.write.host_access import HostAccess

# A faulty template makes every page name one canonical URL, so only this many are compared with it.
MAX_COMPARED = 100
COMPARED_AT_ONCE = 32  # the texts of this many pairs of pages are in memory together

_NAMING = f"""
    SELECT id, host, content, copy_key FROM (
        SELECT id, host, content, copy_key, FALSE AS is_other, rank FROM urls
        WHERE content IS NOT NULL AND url = ?1
        UNION ALL SELECT * FROM (
            SELECT id, host, content, copy_key, TRUE, rank FROM urls
            WHERE content IS NOT NULL AND canonical = ?1 ORDER BY rank, id LIMIT {MAX_COMPARED}
        ) AS naming
    ) AS pages ORDER BY is_other, rank, id"""
"""This selects the page at a URL, if it has text, followed by the best of those that name it."""
_WRONG_STATES = """
    WITH touched (copy_key) AS ({values}),
         best AS MATERIALIZED (
             SELECT copy_key, (SELECT id FROM urls
                               WHERE copy_key = touched.copy_key AND content IS NOT NULL
                                 AND state IN ('indexed', 'duplicate')
                               ORDER BY rank, url LIMIT 1) AS id
             FROM touched)
    SELECT urls.id, host, best.copy_key, FALSE
    FROM best {sqlite:CROSS} JOIN urls {sqlite:INDEXED BY urls_shown} USING (copy_key)
    WHERE state = 'indexed' AND content IS NOT NULL AND urls.id != best.id
    UNION ALL
    SELECT id, host, best.copy_key, TRUE FROM best {sqlite:CROSS} JOIN urls USING (id)
    WHERE state = 'duplicate'"""
"""This selects the copies whose state has to change, and whether each is the best of its key."""


class _StoredCopy(NamedTuple):
    id: int
    host: str
    digest: bytes
    key: bytes


def copy_keys(db: Database, ids: Sequence[int]) -> dict[int, bytes]:
    """Return the keys of those of `ids` that have text. Call it before they lose or change that."""
    sql = "SELECT id, copy_key FROM urls WHERE id IN ({values}) AND content IS NOT NULL"
    return dict(db.with_values(sql, [(id,) for id in ids]))


def deduplicate(
    db: Database,
    ids: Sequence[int],
    former_keys: Iterable[bytes] = (),
    access: HostAccess | None = None,
) -> None:
    """Choose again which URLs are indexed, after the text of `ids` has come, changed or gone.

    With a worker's `access`, this also deals with the pages that its messages name, and leaves
    copies on other hosts to their owners.
    """
    access = access or HostAccess()
    no_index.apply(db, ids)
    access.check_again(ids, former := set(former_keys))
    _choose(db, {*ids, *access.received.page_ids}, former | access.received.copy_keys, access)


def examine_again(db: Database, ids: Sequence[int]) -> None:
    """Work out the keys and ranks of stored pages anew, and deduplicate them."""
    former_keys, rows = copy_keys(db, ids).values(), []
    for id, url, digest, links, is_private in db.with_values(
        """SELECT urls.id, urls.url, urls.content, links, credentialed
           FROM urls LEFT JOIN visits ON visits.id = urls.visit
           WHERE urls.id IN ({values}) AND urls.content IN (SELECT digest FROM contents)""",
        [(id,) for id in ids],
    ):
        page = urls.document(db, digest)
        rows.append((id, *copy_facts(url, digest, page, decompress_links(links), bool(is_private))))
    db.with_values(
        """WITH new AS ({values:id, rank INTEGER, copy_key BLOB, canonical})
           UPDATE urls SET (rank, copy_key, canonical) = (new.rank, new.copy_key, new.canonical)
           FROM new WHERE urls.id = new.id""",
        rows,
    )
    deduplicate(db, ids, former_keys)


def _choose(db: Database, ids: Collection[int], keys: set[bytes], access: HostAccess) -> None:
    by_canonical: defaultdict[str, list[_StoredCopy]] = defaultdict(list)
    for canonical, *row in db.with_values(
        """SELECT coalesce(canonical, (SELECT canonical FROM urls AS copy
                                       WHERE copy.canonical = urls.url LIMIT 1)),
                  id, host, content, copy_key
           FROM urls WHERE id IN ({values}) AND content IS NOT NULL""",
        [(id,) for id in ids],
    ):
        keys.add((page := _StoredCopy(*row)).key)
        if canonical:
            by_canonical[canonical].append(page)
    keys.update(_join_canonical_pages(db, list(_pairs_to_compare(db, by_canonical)), access))
    _index_best(db, keys, access)


def _pairs_to_compare(
    db: Database, by_canonical: dict[str, list[_StoredCopy]]
) -> Iterator[tuple[_StoredCopy, _StoredCopy]]:
    """Yield each page that has to be compared with its canonical page, together with that page."""
    groups = db.rows_for_each(_NAMING, [(url,) for url in by_canonical])
    for touched, rows in zip(by_canonical.values(), groups, strict=True):
        if rows:  # unless another worker has just removed their text
            best, *others = map(_StoredCopy._make, rows)
            compared = {*touched, *others} if best in touched else set(touched)
            yield from ((page, best) for page in compared if page.id != best.id)


def _join_canonical_pages(
    db: Database, pairs: list[tuple[_StoredCopy, _StoredCopy]], access: HostAccess
) -> Iterator[bytes]:
    """Give pages the key of their canonical page if their content confirms it. Yield the keys."""
    for start in range(0, len(pairs), COMPARED_AT_ONCE):
        some = pairs[start : start + COMPARED_AT_ONCE]
        texts = urls.documents(db, {page.digest for pair in some for page in pair})
        for page, best in some:
            is_copy = confirms_canonical(text := texts[page.digest], texts[best.digest])
            if (key := best.key if is_copy else copy_key(page.digest, text)) == page.key:
                continue
            if access.may_write(page.host):
                db.run("UPDATE urls SET copy_key = ? WHERE id = ?", key, page.id)
                access.check_again((), (page.key, key))
                yield from (page.key, key)
            else:
                access.messages[page.host].page_ids.add(page.id)


def _index_best(db: Database, keys: set[bytes], access: HostAccess) -> None:
    """Of the URLs that share one of these keys, leave exactly the best one `indexed`."""
    best: list[Row] = []
    others: list[Row] = []
    for id, host, key, is_best in db.with_values(_WRONG_STATES, [(key,) for key in keys]):
        if access.may_write(host):
            (best if is_best else others).append((id,))
            access.check_again((), [key])
        else:
            access.messages[host].copy_keys.add(key)
    db.with_values(f"UPDATE urls SET {states.MARK_DUPLICATE} WHERE id IN ({{values}})", others)
    db.with_values(f"UPDATE urls SET {states.MARK_CANONICAL} WHERE id IN ({{values}})", best)
