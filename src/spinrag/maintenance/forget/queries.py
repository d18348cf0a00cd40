"""Removing all that is stored of some URLs. The row of a URL stays, and keeps crawls from it.

The URLs are first gathered in a temporary table, as there may be millions.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spinrag.extensions.focus.link_features import LinkFeatures
from spinrag.maintenance.prune.queries import drop_unused_contents
from spinrag.store import settings
from spinrag.store.archive import removal
from spinrag.store.census.write import server_of
from spinrag.store.db.database import Database, Row
from spinrag.store.derived import boilerplate
from spinrag.store.derived.link_graph import BLOCK_IDS
from spinrag.store.frontier import queue, states
from spinrag.store.write.batch import pick_canonical

PAGE_ROWS = 5_000

_CHOSEN = "(SELECT id FROM chosen)"
_CHOSEN_URLS = f"(SELECT url FROM urls WHERE id IN {_CHOSEN})"
_LISTED = f"urls.parent IN {_CHOSEN} AND name IS NOT NULL AND urls.id NOT IN {_CHOSEN}"
_ONLY_NAMED = f"{_LISTED} AND visit IS NULL AND state = 'indexed'"
_FROM_BEHIND_A_LOGIN = "EXISTS (SELECT 1 FROM visits WHERE url = urls.parent AND credentialed)"


class ForgetExtent(NamedTuple):
    urls: int
    pages: int
    """Those in search."""
    already: int
    """Forgotten before."""
    items: int
    """Other URLs, known only from a listing or a menu among them."""
    captures: int


def begin(db: Database) -> None:
    db.enable_secure_delete()
    db.run("CREATE TEMP TABLE chosen (id BIGINT PRIMARY KEY)")


def known(db: Database) -> Iterator[list[Row]]:
    """Id and URL of every URL, some at a time."""
    return _paged(db, "SELECT id, url FROM urls WHERE TRUE")


def choose(db: Database, ids: Sequence[int]) -> None:
    db.with_values("INSERT INTO chosen {values} ON CONFLICT DO NOTHING", [(id,) for id in ids])


def extent(db: Database) -> ForgetExtent:
    [row] = db.rows(
        f"""SELECT count(*), count(*) FILTER (WHERE findable),
                   count(*) FILTER (WHERE reason = 'forgotten'),
                   (SELECT count(*) FROM urls WHERE {_ONLY_NAMED}),
                   (SELECT count(*) FROM captures
                    WHERE url IN {_CHOSEN_URLS} OR page IN {_CHOSEN})
            FROM urls WHERE id IN {_CHOSEN}"""
    )
    return ForgetExtent(*row)


def urls(db: Database, limit: int) -> list[str]:
    return _urls(db, f"id IN {_CHOSEN}", limit)


def copies(db: Database, limit: int) -> list[str]:
    """The other URLs of which some version is the very same as some version of a chosen one."""
    held = f"SELECT content FROM visits WHERE url IN {_CHOSEN}"
    holders = (
        f"SELECT url FROM {table} WHERE content IN ({held})" for table in ("visits", "pending")
    )
    return _urls(db, f"id IN ({' UNION '.join(holders)}) AND id NOT IN {_CHOSEN}", limit)


def redirected_to(db: Database, limit: int) -> list[str]:
    """The other URLs with text that chosen ones redirect to."""
    targets = f"SELECT subject FROM urls WHERE id IN {_CHOSEN} AND state = 'redirect'"
    return _urls(db, f"url IN ({targets}) AND content IS NOT NULL AND id NOT IN {_CHOSEN}", limit)


def _urls(db: Database, condition: str, limit: int) -> list[str]:
    rows = db.rows(f"SELECT url FROM urls WHERE {condition} ORDER BY id LIMIT ?", limit)
    return [url for (url,) in rows]


def erase(db: Database) -> None:
    """Only for the holder of the crawl lock and of the index lock."""
    with db.transaction(is_alone=True):
        settings.record_forget(db)
        _release_items(db)
        _drop_derived(db)
        for rows in _paged(db, "SELECT id, content FROM chosen JOIN urls USING (id) WHERE TRUE"):
            db.with_values(
                f"UPDATE urls SET {states.FORGET} WHERE id IN ({{values}})",
                [(id,) for id, _ in rows],
            )
            pick_canonical(db, [(digest,) for _, digest in rows if digest])
        for table in ("visits", "checks", "pending", "sitemap_entries"):
            db.run(f"DELETE FROM {table} WHERE url IN {_CHOSEN}")
        db.run(f"UPDATE held_sites SET example = '', detail = '' WHERE example IN {_CHOSEN_URLS}")
        db.run(f"DELETE FROM findings WHERE url IN {_CHOSEN_URLS}")
        _clear_troubles(db)
        _clear_link_contexts(db)
        _drop_topic_model(db)
        drop_unused_contents(db)
        removal.mark_forgotten(db)
        queue.update_all_host_flags(db)


def _clear_troubles(db: Database) -> None:
    """Drop the failed answer that a recrawl keeps as an example, if a chosen URL gave it."""
    for id, trouble in db.rows("SELECT id, trouble FROM recrawls WHERE trouble != ''"):
        url = json.loads(trouble)[0]
        if db.rows("SELECT 1 FROM chosen JOIN urls USING (id) WHERE url = ?", url):
            db.run("UPDATE recrawls SET trouble = '' WHERE id = ?", id)


def _clear_link_contexts(db: Database) -> None:
    """Drop the words around the links of chosen pages, which a focused crawl has stored."""
    for rows in _paged(db, "SELECT id, clues FROM urls WHERE clues != ''"):
        clues = {id: LinkFeatures.parse(line) for id, line in rows}
        pages = list({one.page for one in clues.values()})
        chosen = {id for (id,) in db.rows("SELECT id FROM chosen WHERE id {in_list}", pages)}
        db.with_values(
            """WITH cleared (id, clues) AS ({values})
               UPDATE urls SET clues = cleared.clues, note = ''
               FROM cleared WHERE urls.id = cleared.id""",
            [
                (id, str(one._replace(anchor="", near="")))
                for id, one in clues.items()
                if one.page in chosen
            ],
        )


def _drop_topic_model(db: Database) -> None:
    """Drop the words that a focused crawl has learnt. Its next run learns them anew."""
    if db.run("DELETE FROM strategies WHERE strategy = 'focus' AND key IN ('topic', 'yields')"):
        settings.put(db, "topic", "changing")


def _release_items(db: Database) -> None:
    """What a listing said of its items goes with it, and so does the visit that made them private.

    An item that was only named comes back when the listing does. A file that was read keeps the
    name that its URL gives away, and without a date it is recrawled for itself.
    """
    db.run(
        f"""UPDATE visits SET credentialed = TRUE
            WHERE url IN (SELECT id FROM urls WHERE {_LISTED} AND {_FROM_BEHIND_A_LOGIN})"""
    )
    db.run(f"UPDATE urls SET {states.UNLIST} WHERE {_ONLY_NAMED}")
    db.run(
        f"""UPDATE urls SET name = NULL, type = NULL, listed_size = NULL, listed_time = NULL
            WHERE {_LISTED} AND (state != 'indexed' OR url NOT {{glob:ftp*}}
                                 OR {_FROM_BEHIND_A_LOGIN})"""
    )
    db.run(f"UPDATE urls SET listed_time = NULL WHERE {_LISTED}")


def _drop_derived(db: Database) -> None:
    """The next link pass makes these again. Their stamps go too, as ids of visits are reused."""
    visited = "chosen JOIN urls USING (id) WHERE coalesce(visit, hidden_visit) IS NOT NULL"
    blocks = f"SELECT id / {BLOCK_IDS} FROM {visited}"
    db.run(f"DELETE FROM backlinks WHERE block IN ({blocks})")
    db.run(f"DELETE FROM blocks WHERE id IN ({blocks})")
    db.run(f"INSERT INTO changes (url) SELECT id FROM {visited}")
    was_counted = """kind = 'page' AND EXISTS (
        SELECT 1 FROM visits WHERE visits.url = urls.id AND status BETWEEN 200 AND 299)"""
    for rows in _paged(db, f"SELECT id, url, {was_counted} FROM {visited}"):
        areas = {(area,) for _, url, _ in rows for area in boilerplate.areas_of(url)}
        db.with_values("DELETE FROM boilerplate WHERE area IN ({values})", [*areas])
        db.with_values(
            """WITH lost (origin, pages) AS ({values})
               UPDATE servers SET pages = {greatest}(servers.pages - lost.pages, 0)
               FROM lost WHERE servers.origin = lost.origin""",
            list(Counter(server_of(url) for _, url, is_page in rows if is_page).items()),
        )
    for rows in _paged(db, "SELECT id, samples FROM hosts WHERE samples != '[]'"):
        for host, samples in rows:
            ids = json.loads(samples)
            if gone := {id for (id,) in db.rows("SELECT id FROM chosen WHERE id {in_list}", ids)}:
                kept = json.dumps([id for id in ids if id not in gone])
                db.run("UPDATE hosts SET samples = ? WHERE id = ?", kept, host)


def _paged(db: Database, selection: str) -> Iterator[list[Row]]:
    return db.paged(f"{selection} AND id > ? ORDER BY id", size=PAGE_ROWS)
