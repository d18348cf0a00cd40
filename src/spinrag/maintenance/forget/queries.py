"""Removes all that is stored about some URLs. Their rows stay, so that crawls skip them.

The URLs are first gathered in the temporary table `chosen`, because there may be millions.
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
from spinrag.store.write.duplicates import deduplicate

PAGE_ROWS = 5_000

_CHOSEN = "(SELECT id FROM chosen)"
_CHOSEN_URLS = f"(SELECT url FROM urls WHERE id IN {_CHOSEN})"
_LISTED = f"urls.parent IN {_CHOSEN} AND name IS NOT NULL AND urls.id NOT IN {_CHOSEN}"
_ONLY_NAMED = f"{_LISTED} AND visit IS NULL AND state = 'indexed'"
_HAS_PRIVATE_LISTING = "EXISTS (SELECT 1 FROM visits WHERE url = urls.parent AND credentialed)"


class ForgetExtent(NamedTuple):
    """This counts what forgetting the chosen URLs would remove."""

    urls: int
    pages: int
    """These are in search."""
    already_forgotten: int
    """These were forgotten before."""
    listed_entries: int
    """These are other URLs, known only from a chosen FTP listing or Gopher menu."""
    captures: int


def begin(db: Database) -> None:
    """Create the empty table `chosen`, and have the database overwrite what is deleted."""
    db.enable_secure_delete()
    db.run("CREATE TEMP TABLE chosen (id BIGINT PRIMARY KEY)")


def known_urls(db: Database) -> Iterator[list[Row]]:
    """Yield the id and URL of every row, in batches."""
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


def duplicate_urls(db: Database, limit: int) -> list[str]:
    """Return the other URLs that are copies of a chosen one, or have been."""
    digests = f"SELECT content FROM visits WHERE url IN {_CHOSEN}"
    keys = f"SELECT copy_key FROM urls WHERE id IN {_CHOSEN}"
    sharing = (
        *(f"SELECT url FROM {name} WHERE content IN ({digests})" for name in ("visits", "pending")),
        f"SELECT id FROM urls WHERE copy_key IN ({keys}) AND content IS NOT NULL",
    )
    return _urls(db, f"id IN ({' UNION '.join(sharing)}) AND id NOT IN {_CHOSEN}", limit)


def redirected_to(db: Database, limit: int) -> list[str]:
    """Return the other URLs with text that chosen ones redirect to."""
    targets = f"SELECT subject FROM urls WHERE id IN {_CHOSEN} AND state = 'redirect'"
    return _urls(db, f"url IN ({targets}) AND content IS NOT NULL AND id NOT IN {_CHOSEN}", limit)


def _urls(db: Database, condition: str, limit: int) -> list[str]:
    rows = db.rows(f"SELECT url FROM urls WHERE {condition} ORDER BY id LIMIT ?", limit)
    return [url for (url,) in rows]


def erase(db: Database) -> None:
    """Remove the chosen URLs. The caller must hold the crawl lock and the index lock."""
    with db.transaction(is_alone=True):
        settings.record_forget(db)
        _clear_listed_entries(db)
        _drop_derived(db)
        for rows in _paged(db, "SELECT id, copy_key FROM chosen JOIN urls USING (id) WHERE TRUE"):
            db.with_values(
                f"UPDATE urls SET {states.FORGET} WHERE id IN ({{values}})",
                [(id,) for id, _ in rows],
            )
            deduplicate(db, [], (key for _, key in rows if key))
        for table in "visits checks pending sitemap_entries lists variants streamed".split():
            db.run(f"DELETE FROM {table} WHERE url IN {_CHOSEN}")
        db.run(f"UPDATE held_sites SET example = '', detail = '' WHERE example IN {_CHOSEN_URLS}")
        db.run(f"DELETE FROM findings WHERE url IN {_CHOSEN_URLS}")
        db.run("DELETE FROM outbox WHERE finding NOT IN (SELECT id FROM findings)")
        _clear_failure_examples(db)
        _clear_link_contexts(db)
        _drop_topic_model(db)
        _drop_form_words(db)
        drop_unused_contents(db)
        removal.mark_forgotten(db)
        queue.update_all_host_flags(db)


def _clear_failure_examples(db: Database) -> None:
    """Drop the failed request that a recrawl keeps as an example, if its URL is chosen."""
    for id, trouble in db.rows("SELECT id, trouble FROM recrawls WHERE trouble != ''"):
        url = json.loads(trouble)[0]
        if db.rows("SELECT 1 FROM chosen JOIN urls USING (id) WHERE url = ?", url):
            db.run("UPDATE recrawls SET trouble = '' WHERE id = ?", id)


def _clear_link_contexts(db: Database) -> None:
    """Drop the words around the links of chosen pages, which a focused crawl has stored."""
    for rows in _paged(db, "SELECT id, features FROM urls WHERE features != ''"):
        links = {id: LinkFeatures.parse(line) for id, line in rows}
        chosen = _chosen_among(db, list({link.page for link in links.values()}))
        db.with_values(
            """WITH cleared (id, features) AS ({values})
               UPDATE urls SET features = cleared.features, note = ''
               FROM cleared WHERE urls.id = cleared.id""",
            [
                (id, str(link._replace(anchor="", near="")))
                for id, link in links.items()
                if link.page in chosen
            ],
        )


def _drop_topic_model(db: Database) -> None:
    """Drop the words that a focused crawl has learnt. Its next run learns them anew."""
    if db.count_changed("DELETE FROM extension_state WHERE extension = 'focus' AND key != 'tally'"):
        settings.put(db, "topic", "changing")


def _drop_form_words(db: Database) -> None:
    """Drop the words that --forms has gathered for the search forms of the hosts concerned.

    They do not tell which page they came from. The words of a search result are kept under the
    host of the form, which is that of the result's parent.
    """
    db.run(
        """DELETE FROM extension_host_state
            WHERE extension = 'forms' AND key {glob:words/*} AND host IN (
                SELECT host FROM urls
                WHERE id IN (SELECT id FROM chosen
                             UNION SELECT parent FROM chosen JOIN urls USING (id)))"""
    )


def _clear_listed_entries(db: Database) -> None:
    """Drop what chosen listings said of their entries. Private entries stay private.

    An entry that was only named comes back when its listing does. A file that was read keeps the
    name that its URL reveals, and is recrawled by itself now that it has no listed date.
    """
    db.run(
        f"""UPDATE visits SET credentialed = TRUE
            WHERE url IN (SELECT id FROM urls WHERE {_LISTED} AND {_HAS_PRIVATE_LISTING})"""
    )
    db.run(f"UPDATE urls SET {states.UNLIST} WHERE {_ONLY_NAMED}")
    db.run(
        f"""UPDATE urls SET name = NULL, type = NULL, listed_size = NULL, listed_time = NULL
            WHERE {_LISTED} AND (state != 'indexed' OR url NOT {{glob:ftp*}}
                                 OR {_HAS_PRIVATE_LISTING})"""
    )
    db.run(f"UPDATE urls SET listed_time = NULL WHERE {_LISTED}")


def _drop_derived(db: Database) -> None:
    """Drop what link analysis can rebuild. The stamps go too, because visit ids are reused."""
    visited = "chosen JOIN urls USING (id) WHERE coalesce(visit, hidden_visit) IS NOT NULL"
    blocks = f"SELECT id / {BLOCK_IDS} FROM {visited}"
    db.run(f"DELETE FROM backlinks WHERE block IN ({blocks})")
    db.run(f"DELETE FROM blocks WHERE id IN ({blocks})")
    db.run(f"INSERT INTO changes (url) SELECT id FROM {visited}")
    was_counted = """kind = 'page' AND EXISTS (
        SELECT 1 FROM visits WHERE visits.url = urls.id AND status BETWEEN 200 AND 299)"""
    for rows in _paged(db, f"SELECT id, url, {was_counted} FROM {visited}"):
        areas = {(area,) for _, url, _ in rows for area in boilerplate.sections_of(url)}
        db.with_values("DELETE FROM boilerplate WHERE area IN ({values})", [*areas])
        db.with_values(
            """WITH lost (origin, pages) AS ({values})
               UPDATE servers SET pages = {greatest}(servers.pages - lost.pages, 0)
               FROM lost WHERE servers.origin = lost.origin""",
            list(Counter(server_of(url) for _, url, is_page in rows if is_page).items()),
        )
    sql = "SELECT id, samples FROM hosts WHERE id > ? AND samples != '[]' ORDER BY id"
    for host, samples in db.walk(sql, size=PAGE_ROWS):
        ids = json.loads(samples)
        if gone := _chosen_among(db, ids):
            kept = json.dumps([id for id in ids if id not in gone])
            db.run("UPDATE hosts SET samples = ? WHERE id = ?", kept, host)


def _chosen_among(db: Database, ids: list[int]) -> set[int]:
    return {id for (id,) in db.rows("SELECT id FROM chosen WHERE id {in_list}", ids)}


def _paged(db: Database, selection: str) -> Iterator[list[Row]]:
    return db.paged(f"{selection} AND id > ? ORDER BY id", size=PAGE_ROWS)
