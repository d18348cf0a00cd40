"""Finds the list pages of a collection, and says how search and exports treat each.

`policy/pages/list_pages.py` has the rule. While a crawl runs, a page waits until none of the pages
that it links to is queued, so that it is read only once. It is examined again when its content
changes, or if some of those pages were still queued when a run ended.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple

from spinrag.extract.content.list_links import ListLink, list_links_of
from spinrag.model.document import Document
from spinrag.model.url import split
from spinrag.policy.pages.list_pages import (
    NEARBY_ENTRIES,
    ListContent,
    ListReader,
    Target,
    wording_of,
)
from spinrag.policy.pages.list_roles import ListPage, ListRole, as_listing
from spinrag.store import settings
from spinrag.store.db.database import Database, Row
from spinrag.store.derived import boilerplate
from spinrag.store.document_rows import rough_bytes
from spinrag.store.read import urls
from spinrag.store.read.scans import VISITED, max_visited_id
from spinrag.system.bounded import BoundedCache, cached_up_to

PAGE_ROWS = 200
READ_AHEAD_PAGES = 100
CACHED_BYTES = 32_000_000  # the lists of a site quote the same pages
CACHED_LINKS = 20_000  # they also link to the same pages
TEMPLATE_TITLES = 3  # a sentence on lists with so many different titles is from their template

_LIST_COLUMNS = ("text", "title", "headings", "page_type", "published", "author", "list_links")
_TARGET_COLUMNS = ("text", "title", "description", "page_type", "list_links")

_CANDIDATES = f"""
    SELECT urls.id, urls.url, urls.content,
           (SELECT state = 'queued' FROM urls AS awaited WHERE awaited.id = waits_for)
    FROM {VISITED} LEFT JOIN lists ON lists.url = urls.id
    WHERE urls.id > ? AND visit IS NOT NULL AND {{sqlite:+}}state = 'indexed'
      AND (lists.content IS DISTINCT FROM urls.content OR settled_in IS DISTINCT FROM ?)
      AND urls.id <= ?
      AND EXISTS (SELECT 1 FROM contents {{sqlite:INDEXED BY contents_lists}}
                  WHERE digest = urls.content AND length(list_links) > 0)
    ORDER BY urls.id"""
_TARGETS = """
    WITH link (url) AS ({values})
    SELECT link.url, page.url, iif(page.state = 'queued', page.id, 0), page.content, title
    FROM link {sqlite:CROSS} JOIN urls AS named ON named.url = link.url
    JOIN urls AS page ON page.url = iif(named.state = 'redirect', named.subject, named.url)
    LEFT JOIN contents ON digest = page.content"""


class _Stored(NamedTuple):
    id: int
    host: str
    url: str
    depth: int
    title: str
    own_lines: str
    is_contents: bool
    role: str
    text: str
    edition: str | None
    """This is its version and its language, if the site has several."""


class _Destination(NamedTuple):
    """What the store has at the URL of a link."""

    target: Target | None
    queued_id: int
    """This is the id of the URL if it is still queued, and else 0."""


class Examination(NamedTuple):
    """The result of comparing a page with the pages that it links to."""

    content: ListContent | None
    """It is None if the page is no list, or was not read."""
    waits_for: int | None
    """This is the id of a page that it links to and that is still queued, if there is one."""


class ListExaminer:
    """Compares pages with the stored pages that they link to, as the store first shows those."""

    def __init__(self, db: Database, digests: Mapping[str, bytes] | None = None) -> None:
        """`digests` names, by URL, other contents to go by than the current ones."""
        self._db, self._digests = db, digests or {}
        load = partial(urls.document, db, columns=_TARGET_COLUMNS)
        # The pages that a line may quote stay at hand, however large they are.
        self._load = lru_cache(2 * NEARBY_ENTRIES)(cached_up_to(CACHED_BYTES, rough_bytes, load))
        self._boilerplate = boilerplate.BoilerplateCache(db)
        self._destinations = BoundedCache[str, _Destination](CACHED_LINKS)
        self._read_ahead: dict[str, tuple[Document, Sequence[ListLink]]] = {}

    def load(self, digests: Mapping[str, bytes]) -> None:
        """Read in a few queries what `examine` needs for these pages, which are given by URL."""
        pages = urls.documents(self._db, set(digests.values()), _LIST_COLUMNS)
        self._read_ahead = {
            url: (pages[digest], list_links_of(url, pages[digest]))
            for url, digest in digests.items()
        }
        self._boilerplate.load(digests)
        self._destinations_of(link for _, links in self._read_ahead.values() for link in links)

    def examine(self, url: str, digest: bytes, may_wait: bool = False) -> Examination:
        """With `may_wait`, the page is not read while a page that it links to is queued."""
        if url not in self._read_ahead:
            self.load({url: digest})
        page, links = self._read_ahead.pop(url)
        destinations = self._destinations_of(links)
        queued = [id for _, id in destinations.values() if id]
        waits_for = max(queued, default=None)  # the last to be found tends to be fetched last
        # A page with this one's title is a part or a copy of it, such as a reply's permalink.
        targets = {
            link: target
            for link, (target, _) in destinations.items()
            if target and target.url != url and not (target.title and target.title == page.title)
        }
        if not targets or len(queued) > (0 if may_wait else len(targets)):
            return Examination(None, waits_for)
        repeated = self._boilerplate.for_url(url).lines
        return Examination(ListReader(url, page, links, targets, repeated).read(), waits_for)

    def _destinations_of(self, links: Iterable[ListLink]) -> dict[str, _Destination]:
        known, named = self._destinations, dict.fromkeys(link.url for link in links)
        found = {url: known[url] for url in named if url in known}
        new = [(url,) for url in named if url not in known]
        for link, url, queued_id, digest, title in self._db.with_values(_TARGETS, new):
            if other := self._digests.get(url):
                digest, title = other, self._load(other).title
            target = Target(url, title, partial(self._load, digest)) if digest else None
            found[link] = known[link] = _Destination(target, queued_id)
        return found


def load(db: Database, ids: Sequence[int]) -> dict[int, ListPage]:
    """Return those of `ids` that are list pages."""
    sql = "SELECT url, role, text FROM lists WHERE url {in_list} AND role != ''"
    return {id: ListPage(ListRole(role), text) for id, role, text in db.rows(sql, list(ids))}


def typed(db: Database, id: int, page: Document) -> Document:
    """Return a page with the type of a list, if it is one."""
    return as_listing(page) if page.list_links and load(db, [id]) else page


def only_lists_others(db: Database, id: int) -> bool:
    """Return whether a page is a list without any text of its own."""
    return any(not found.text for found in load(db, [id]).values())


def learn(db: Database, may_wait: bool = False) -> None:
    """Examine the pages that may be lists, and log those whose role this changes.

    With `may_wait`, a page that links to a queued one keeps its role until a later call.
    """
    version = settings.seeds_version(db)  # a wider scope may add the pages that others list
    examiner = ListExaminer(db)
    for batch in db.paged(_CANDIDATES, version, max_visited_id(db), size=PAGE_ROWS):
        examined: list[Row] = []
        waiting: list[Row] = []
        ready = [row[:3] for row in batch if not (may_wait and row[3])]
        for number, (id, url, digest) in enumerate(ready):
            if number % READ_AHEAD_PAGES == 0:
                examiner.load(dict(row[1:] for row in ready[number : number + READ_AHEAD_PAGES]))
            found, waits_for = examiner.examine(url, digest, may_wait)
            own_lines = "\n".join(found.own_lines) if found else None
            is_contents = bool(found and found.is_contents)
            row = (id, digest, None if waits_for else version, waits_for, own_lines, is_contents)
            (waiting if may_wait and waits_for else examined).append(row)
        if not (examined or waiting):
            continue
        with db.shared_transaction("derived"):
            _upsert(db, waiting, "settled_in", "waits_for")
            _upsert(db, examined, "settled_in", "waits_for", "content", "own_lines", "is_contents")
    _save_roles(db, [*_former_lists(db), *_changed_roles(db)])


def _upsert(db: Database, rows: list[Row], *replaced: str) -> None:
    """Add rows to `lists`. Of a row that is there already, only the named columns are replaced."""
    db.with_values(
        f"""WITH new AS ({{values:url, content BLOB, settled_in INTEGER, waits_for INTEGER,
                                 own_lines, is_contents}})
            INSERT INTO lists (url, content, settled_in, waits_for, own_lines, is_contents)
            SELECT * FROM new WHERE TRUE ON CONFLICT (url) DO UPDATE
            SET {", ".join(f"{name} = excluded.{name}" for name in replaced)}""",
        rows,
    )


def invalidate(db: Database) -> None:
    """Make `learn` examine every page again, because the stored texts have changed."""
    db.run("UPDATE lists SET settled_in = NULL")


def invalidate_own_lines(db: Database) -> None:
    """Make `learn` examine again the pages with lines that no other page had, as one now may."""
    db.run("UPDATE lists SET settled_in = NULL WHERE own_lines IS DISTINCT FROM ''")


def _former_lists(db: Database) -> Iterator[Row]:
    """Yield an empty role for each list whose present content is no list."""
    sql = """SELECT lists.url FROM lists JOIN urls ON urls.id = lists.url
             JOIN contents ON digest = urls.content
             WHERE role != '' AND state = 'indexed'
               AND (own_lines IS NULL OR length(list_links) = 0)"""
    return ((id, "", "") for (id,) in db.rows(sql))


def _changed_roles(db: Database) -> Iterator[Row]:
    rows = db.rows(
        """SELECT urls.id, host, urls.url, depth, title, own_lines, is_contents, role, lists.text,
                  version || ' ' || variants.language
           FROM lists {sqlite:CROSS} JOIN urls ON urls.id = lists.url
           LEFT JOIN variants ON variants.url = urls.id
           JOIN contents ON digest = urls.content AND digest = lists.content
           WHERE own_lines IS NOT NULL AND length(list_links) > 0 AND state = 'indexed'
           ORDER BY host, length(urls.url), urls.url"""
    )
    for _, lists in groupby(map(_Stored._make, rows), lambda stored: stored.host):
        for stored, role, text in _roles(list(lists)):
            if (role, text) != (stored.role, stored.text):
                yield stored.id, role, text


def _roles(lists: list[_Stored]) -> Iterator[tuple[_Stored, str, str]]:
    """Yield the role and the own text of each list of a site, given the shortest URL first."""
    titles_by_wording: defaultdict[str, set[str]] = defaultdict(set)
    for stored in lists:
        title = wording_of(stored.title)
        for line in stored.own_lines.split("\n"):
            titles_by_wording[wording_of(line, stored.title)].add(title)
    titles, texts = set[tuple[str | None, str]](), set[tuple[str | None, str]]()
    for stored in lists:
        text = "\n".join(
            line
            for line in stored.own_lines.split("\n")
            if len(titles_by_wording[wording_of(line, stored.title)]) < TEMPLATE_TITLES
        )
        if stored.depth == 0 or split(stored.url)[1] == "/":
            role = None if stored.is_contents else ListRole.HOME  # links alone repeat nothing
        elif text and (stored.edition, text) not in texts:
            role = ListRole.INDEX
        elif stored.is_contents:
            role, text = ListRole.CONTENTS, ""
        else:
            is_first = (stored.edition, stored.title) not in titles
            role, text = ListRole.PLAIN if is_first else ListRole.CONTINUATION, ""
        titles.add((stored.edition, stored.title))
        texts.add((stored.edition, text))
        yield (stored, role.value, text) if role else (stored, "", "")


def _save_roles(db: Database, rows: list[Row]) -> None:
    if not rows:
        return
    with db.shared_transaction("derived"):
        db.with_values(
            """WITH new (url, role, text) AS ({values})
               UPDATE lists SET (role, text) = (new.role, new.text)
               FROM new WHERE lists.url = new.url""",
            rows,
        )
        for log in ("changes", "revisions"):
            db.with_values(f"INSERT INTO {log} (url) {{values}}", [row[:1] for row in rows])
