"""Inverts the stored links, to tell which pages link to a URL and with what anchor text.

Each block of pages has a transaction of its own. So the work needs little memory, resumes after a
kill, and skips the blocks that have not changed. A link that does not count for ranking is stored
with the negated id of its page.
"""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter

from spinrag.model.job import WEAK, Via
from spinrag.model.url import host_of
from spinrag.store.compression import decompress
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier.queue import HAS_UNDELIVERED_LINKS
from spinrag.store.read.scans import VISITED
from spinrag.store.read.urls import UrlRecord

BLOCK_IDS = 1024  # a block has the pages of this many consecutive URL ids
MAX_ANCHORS = 8  # one block keeps at most this many different anchor texts for a target
MAX_TARGETS_PER_ANCHOR = 6  # a text with more targets on one host, such as "Next", is generic
MAX_HOPS = 5  # a link counts for the page that this many redirects or fewer lead to
PAGE_ROWS = 1000

_SOURCES = "state IN ('indexed', 'fetched', 'redirect')"  # a duplicate adds no new links
_IS_PRIVATE = "(SELECT credentialed FROM visits WHERE visits.id = {}.visit) IS TRUE"
_SET_STAMP = "INSERT INTO blocks VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET stamp = ?2"
_BACKLINKS = "SELECT target, block, sources, anchors FROM backlinks"
_NO_VOTE = {via.value for via in (*WEAK, Via.REDIRECT)}

_quote = json.JSONEncoder().encode  # for a string, this is several times as fast as json.dumps

Anchor = tuple[str, int, int]
"""An anchor has a text, the number of pages that use it, and how many of those are public."""


def invert(db: Database) -> None:
    """Bring the backlinks up to date with the visits."""
    stamps: dict[int, str] = dict(
        db.rows(
            f"""SELECT id / {BLOCK_IDS}, count(*) || ' ' || sum(visit) FROM {VISITED}
                WHERE {_SOURCES} AND visit IS NOT NULL GROUP BY 1"""
        )
    )
    done: dict[int, str] = dict(db.rows("SELECT id, stamp FROM blocks"))
    for block in sorted(stamps.keys() | done.keys()):
        if (stamp := stamps.get(block, "")) != done.get(block):
            # A URL that the block links to may not have a row until its link leaves the inbox.
            may_change = db.value(f"SELECT {HAS_UNDELIVERED_LINKS}")
            rows, has_all_targets = _invert_block(db, block)
            with db.shared_transaction("derived"):
                db.run("DELETE FROM backlinks WHERE block = ?", block)
                db.with_values("INSERT INTO backlinks {values}", rows)
                db.run(
                    _SET_STAMP, block, "unfinished" if may_change and not has_all_targets else stamp
                )


def _invert_block(db: Database, block: int) -> tuple[list[Row], bool]:
    """Return the rows of `backlinks` for a block, and whether all its targets are known URLs."""
    pages = db.rows(
        f"""SELECT urls.id, credentialed, links FROM urls JOIN visits ON visits.id = visit
            WHERE urls.id BETWEEN ? AND ? AND {{sqlite:+}}{_SOURCES}""",
        block * BLOCK_IDS,
        (block + 1) * BLOCK_IDS - 1,
    )
    # Most links occur on many pages, so they are grouped before they are parsed.
    pages_with: defaultdict[bytes, list[str]] = defaultdict(list)
    for id, _, links in pages:
        number = str(id)
        for line in decompress(links).split(b"\n"):
            pages_with[line].append(number)
    pages_with.pop(b"", None)
    private = {str(id) for id, credentialed, _ in pages if credentialed}

    sources: defaultdict[str, list[str]] = defaultdict(list)
    labelled = []
    for line, ids in pages_with.items():
        url, via, text = line.decode().split("\t")
        if via in _NO_VOTE:
            sources[url] += ["-" + id for id in ids]
            continue
        sources[url] += ids
        if text:
            public = len(ids) - len(private.intersection(ids)) if private else len(ids)
            labelled.append((url, text, len(ids), public))
    anchors: defaultdict[str, list[str]] = defaultdict(list)
    for url, text, count, public in sorted(_distinctive(labelled), key=itemgetter(2), reverse=True):
        anchors[url].append(f"[{_quote(text)},{count},{public}]")
    targets = db.with_values(
        "SELECT id, url FROM urls WHERE url IN ({values})", [(url,) for url in sources]
    )
    rows: list[Row] = [
        (id, block, f"[{','.join(sources[url])}]", f"[{','.join(anchors[url][:MAX_ANCHORS])}]")
        for id, url in sorted(targets)
    ]
    return rows, len(rows) == len(sources)


def _distinctive(links: list[tuple[str, str, int, int]]) -> list[tuple[str, str, int, int]]:
    """Leave out the links whose text, the second item, is generic on the host of their URL."""
    uses = Counter(map(itemgetter(1), links))
    common = {text for text, count in uses.items() if count > MAX_TARGETS_PER_ANCHOR}
    keys = [(host_of(url), text) if text in common else None for url, text, _, _ in links]
    uses_on_host = Counter(filter(None, keys))
    return [
        link
        for link, key in zip(links, keys, strict=True)
        if not key or uses_on_host[key] <= MAX_TARGETS_PER_ANCHOR
    ]


class InlinkReader:
    """Reads the inlinks of the indexed pages, which have to be asked for in the order of their ids.

    A link to a duplicate or to a redirect counts for the page behind it.
    """

    def __init__(self, db: Database) -> None:
        self._db, self._aliases = db, aliases(db)
        self._rows = deque[Row]()
        self._after: Row | None = (0, 0)
        """This is the key of the last row that was read, or None at the end of the table."""

    def of(self, page: int) -> tuple[set[int], list[Anchor]]:
        """Return the other pages whose links to this one count for ranking, and their anchors."""
        rows = list(self._own_rows(page))
        for alias in self._aliases.get(page, ()):
            rows += self._db.rows(f"{_BACKLINKS} WHERE target = ? ORDER BY block", alias)
        lists = json.loads(f"[{','.join([f'{ids},{texts}' for _, _, ids, texts in rows])}]")
        voters = set(filter((0).__lt__, chain.from_iterable(lists[::2])))
        voters.discard(page)
        return voters, list(chain.from_iterable(lists[1::2]))

    def _own_rows(self, page: int) -> Iterator[Row]:
        rows = self._rows
        while (rows or self._read_on(page)) and rows[0][0] <= page:
            if (row := rows.popleft())[0] == page:
                yield row

    def _read_on(self, page: int) -> bool:
        """Read the next rows, but none for a target before `page`. Return False at the end."""
        if self._after:
            sql = f"{_BACKLINKS} WHERE (target, block) > (?, ?) ORDER BY target, block LIMIT ?"
            self._rows += self._db.rows(sql, *max(self._after, (page, -1)), PAGE_ROWS)
            self._after = self._rows[-1][:2] if self._rows else None
        return bool(self._rows)


def aliases(db: Database) -> dict[int, list[int]]:
    """Return, for each page, the duplicates and the redirects that lead to it.

    A private URL is no alias of a public page, or a public search would reveal where it leads.
    """
    may_reveal = f"(NOT {_IS_PRIVATE.format('alias')} OR {_IS_PRIVATE.format('shown')})"
    steps: dict[int, int] = dict(
        db.rows(
            f"""SELECT alias.id, shown.id FROM urls AS alias JOIN urls AS shown USING (copy_key)
                WHERE alias.state = 'duplicate' AND alias.content IS NOT NULL
                  AND shown.state = 'indexed' AND shown.content IS NOT NULL AND {may_reveal}
                UNION ALL
                SELECT alias.id, shown.id FROM urls AS alias
                JOIN urls AS shown ON shown.url = alias.subject
                WHERE alias.state = 'redirect' AND alias.visit IS NOT NULL AND {may_reveal}"""
        )
    )
    by_page: defaultdict[int, list[int]] = defaultdict(list)
    for id, end in steps.items():
        for _ in range(MAX_HOPS):
            end = steps.get(end, end)
        by_page[end].append(id)
    return by_page


def pages_linking_to(
    db: Database, record: UrlRecord, public: bool = False
) -> tuple[list[int], set[str]]:
    """Return the ids of the pages that link to a URL or its aliases, and all of those URLs.

    With `public`, the content and the redirect target of a private URL are treated as unknown.
    """
    is_hidden = _IS_PRIVATE.format("urls") if public else "FALSE"
    known = f"SELECT id, url FROM urls WHERE NOT {is_hidden}"
    aliases_by_id: dict[int, str] = {record.id: record.url}
    if record.digest and not (public and record.credentialed):
        is_copy = "content IS NOT NULL AND copy_key = (SELECT copy_key FROM urls WHERE id = ?)"
        aliases_by_id.update(db.rows(f"{known} AND {is_copy}", record.id))
    pages: set[int] = set()
    targets = list(aliases_by_id)
    for _ in range(MAX_HOPS):
        rows = db.with_values(
            "SELECT sources FROM backlinks WHERE target IN ({values})", [(id,) for id in targets]
        )
        sources = {id for (ids,) in rows for id in json.loads(ids)}
        redirects = db.with_values(
            known + " AND id IN ({values}) AND {sqlite:+}state = 'redirect'",
            [(-id,) for id in sources if id < 0 and -id not in aliases_by_id],
        )
        pages.update(map(abs, sources))
        aliases_by_id.update(redirects)
        targets = [id for id, _ in redirects]
    return sorted(pages - aliases_by_id.keys()), set(aliases_by_id.values())
