"""Groups the variants of a page, which are its versions and its translations.

Search shows one page of each group, and links to the others. `policy/pages/versions.py` finds the
versions. Translations have URLs that differ only in their language, or name each other in
`<link rel=alternate>`.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spinrag.model.job import Via
from spinrag.model.url import origin_of
from spinrag.policy.pages.translations import SiteLanguages, names_language
from spinrag.policy.pages.version_folders import version_folders
from spinrag.policy.pages.versions import SiteVersions
from spinrag.store.db.database import Database, Row
from spinrag.store.read import urls

PAGE_ROWS = 5_000

# A copy counts too, as a page is often the same in two versions. It must reveal nothing, so it has
# to be as public as the page that stands for it, and on the same host.
_PAGES = """
    SELECT page.url, page.id, shown.id, language, page.content, page.canonical
    FROM urls AS page {sqlite:CROSS} JOIN contents ON digest = page.content
    {sqlite:CROSS} JOIN urls AS shown ON shown.copy_key = page.copy_key
    WHERE page.url > ? AND page.url < ? AND {sqlite:+}page.content IS NOT NULL
      AND shown.state = 'indexed' AND shown.content IS NOT NULL
      AND (page.id = shown.id OR (page.state = 'duplicate' AND page.host = shown.host
           AND NOT (SELECT credentialed FROM visits WHERE visits.id = page.visit)))
    ORDER BY page.url"""


class _Page(NamedTuple):
    url: str
    id: int
    shown: int
    language: str
    digest: bytes
    canonical: str | None


class _Label(NamedTuple):
    shown: int
    version: str = ""
    is_current: bool = True
    language: str = ""


class StoredVariant(NamedTuple):
    """One version or translation of a page. Its variants together are a family."""

    id: int
    shown: int
    """This is the indexed page that has its content. It is the page itself, unless it is a copy."""
    family: int
    """This is the lowest id among the variants of the page."""
    version: str
    is_current: bool
    url: str
    language: str


class _Families:
    """Joins pages into groups, each of which is known by its lowest id (union-find)."""

    def __init__(self) -> None:
        self.parents: dict[int, int] = {}

    def of(self, id: int) -> int:
        while (parent := self.parents.get(id, id)) != id:
            id = parent
        return id

    def join(self, ids: Iterable[int]) -> None:
        if len(members := set(ids)) > 1:
            roots = set(map(self.of, members))
            self.parents.update(dict.fromkeys(members | roots, min(roots)))


def learn(db: Database) -> None:
    """Group the pages that are there now, and log those for which that changes anything."""
    languages, marked_origins = Counter[str](), set[str]()
    ids_by_language: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
    for page in _pages(db):  # only the sites that may have variants are then held in memory
        languages[page.language] += 1
        if page.id == page.shown:
            ids_by_language[page.language].append(page.id)
        if any(version_folders(page.url)) or names_language(page.url, page.language):
            marked_origins.add(origin_of(page.url))
    del languages[""]
    families, labels = _Families(), dict[int, _Label]()
    for origin in marked_origins:
        pages = {page.url: page for page in _pages(db, *urls.range_under(origin))}
        labels.update(_join_by_url(db, pages, families))
    if len(languages) > 1:
        [(commonest, _)] = languages.most_common(1)
        for language in ids_by_language.keys() - {commonest}:
            for id in ids_by_language[language]:
                families.join([id, *_translations(db, id, language)])
    labels.update((id, _Label(id)) for id in families.parents.keys() - labels.keys())
    _save(db, {(id, families.of(label.shown), *label) for id, label in labels.items()})


def _pages(db: Database, start: str = "http", end: str = "httpt") -> Iterator[_Page]:
    """Yield the pages whose URLs lie between two bounds. By default, those are all web pages."""
    return map(_Page._make, db.walk(_PAGES, end, size=PAGE_ROWS, after=start))


def _join_by_url(db: Database, pages: dict[str, _Page], families: _Families) -> dict[int, _Label]:
    """Join the pages whose URLs differ only in version and language, and return their labels."""
    canonicals = {url: page.canonical for url, page in pages.items()}
    site = SiteVersions(canonicals, lambda url: urls.document(db, pages[url].digest))
    versions = {url: version for url in pages if (version := site.of(url))}
    plain_urls = (versions[url].plain_url if url in versions else url for url in pages)
    languages = SiteLanguages(zip(plain_urls, (p.language for p in pages.values()), strict=True))
    labels = {}
    by_plain_url: defaultdict[tuple[str, bool], list[int]] = defaultdict(list)
    for url, page in pages.items():
        label = _Label(page.shown)
        if version := versions.get(url):
            label, url = _Label(page.shown, version.label, version.is_current), version.plain_url
        if translation := languages.of(url):
            label, url = label._replace(language=translation.language), translation.plain_url
        if version or (translation and page.id == page.shown):
            labels[page.id] = label
            by_plain_url[url, bool(version)].append(page.shown)
    for (url, has_version), ids in by_plain_url.items():
        is_unmarked = url in pages and not has_version and pages[url].id not in labels
        families.join([*ids, pages[url].shown] if is_unmarked else ids)
    return {id: one for id, one in labels.items() if one.version or id in families.parents}


def _translations(db: Database, id: int, language: str) -> Iterator[int]:
    """Yield the pages in other languages that this one names as alternates, if they name it too.

    Some themes name the home page of each language on every page.
    """
    if not (alternates := urls.linked_via(db, id, Via.ALTERNATE)):
        return
    [(_, own_url)] = urls.urls(db, [id])
    for other in filter(None, (urls.by_url(db, url) for url in alternates)):
        if other.digest and own_url in urls.linked_via(db, other.id, Via.ALTERNATE):
            for _, _, other_language in urls.titles(db, [other.id]).values():
                if other_language != language:
                    yield other.id


def _save(db: Database, rows: set[Row]) -> None:
    stored = set(db.rows("SELECT * FROM variants"))
    if changed := stored ^ rows:
        with db.shared_transaction("derived"):
            db.with_values(
                "DELETE FROM variants WHERE url IN ({values})", [row[:1] for row in changed]
            )
            db.with_values("INSERT INTO variants {values}", sorted(rows - stored))
            shown = {row[2:3] for row in changed}
            db.with_values("INSERT INTO changes (url) {values}", sorted(shown))


def versions_of(db: Database, ids: Sequence[int]) -> dict[int, dict[str, bool]]:
    """Return the versions that indexed pages stand for, and whether each is the current one."""
    sql = "SELECT shown, version, is_current FROM variants WHERE shown {in_list} AND version != ''"
    versions: defaultdict[int, dict[str, bool]] = defaultdict(dict)
    for id, version, is_current in db.rows(sql, list(ids)):
        versions[id][version] = bool(is_current)
    return versions


def languages(db: Database) -> set[str]:
    """Return the languages that the URLs of translations name."""
    return {code for (code,) in db.rows("SELECT DISTINCT language FROM variants") if code}


def families(db: Database) -> Iterator[Row]:
    """Yield the id of each indexed page that has variants, and that of its family."""
    sql = "SELECT url, family FROM variants WHERE url > ? AND url = shown AND url != family"
    return db.walk(f"{sql} ORDER BY url", size=PAGE_ROWS)


def of_pages(db: Database, ids: Sequence[int], public: bool) -> list[StoredVariant]:
    """Return the pages in the families of `ids`. With `public`, leave out the private ones."""
    rows = db.rows(
        f"""SELECT urls.id, shown, family, version, is_current, urls.url,
                   iif(variants.language = '', contents.language, variants.language)
            FROM variants {{sqlite:CROSS}} JOIN urls ON urls.id = variants.url
            JOIN contents ON digest = urls.content JOIN visits ON visits.id = urls.visit
            WHERE family IN (SELECT family FROM variants WHERE url {{in_list}})
              AND state IN ('indexed', 'duplicate') {"AND NOT credentialed" if public else ""}
            ORDER BY urls.id""",
        list(ids),
    )
    return list(map(StoredVariant._make, rows))
