"""Finds the site, version and language of a visitor's page, and the others that there are."""

from dataclasses import dataclass

from spinrag.model.url import site_of, split
from spinrag.policy.pages.version_folders import age_of
from spinrag.search.engines import with_searcher
from spinrag.search.index.facets import tag_for
from spinrag.search.query.combinators import Query, term_set
from spinrag.search.searcher import Searcher
from spinrag.search.site.addresses import SiteAddress, SiteFinder, VisitedPage
from spinrag.store.db.database import Database
from spinrag.store.derived import variants
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls
from spinrag.store.read.urls import UrlRecord

MIN_LANGUAGE_SHARE = 0.05  # of the commonest language's pages; a few pages are always misdetected


@dataclass(frozen=True, slots=True)
class VisitorContext:
    """Where a visitor is. The version and the language are empty if they are not known."""

    address: SiteAddress | None = None
    version: str = ""
    language: str = ""
    sites: tuple[str, ...] = ()
    versions: tuple[str, ...] = ()
    """Those of the visitor's site, the newest first."""
    languages: tuple[str, ...] = ()
    """Those of the visitor's site, the commonest first."""


def visitor_context(
    location: CollectionLocation, db: Database, page: VisitedPage, public: bool
) -> VisitorContext:
    return with_searcher(location, db, lambda s: _context(db, s, page), public) or VisitorContext()


def _context(db: Database, searcher: Searcher, page: VisitedPage) -> VisitorContext:
    sites = tuple(site for site, _ in searcher.count_tags("origin:"))
    own = site_of(page.url) if page.url else ""
    if own and own not in sites and searcher.count(term_set("tags", [f"origin:{own}"])):
        sites += (own,)  # OpenSearch lists only the largest of very many sites
    finder = SiteFinder(db, sites, searcher.public)
    address = finder.address(page) if page.url else None
    within = term_set("tags", [f"origin:{address.site}"]) if address else None
    versions = sorted((name for name, _ in searcher.count_tags("version:", within)), key=age_of)
    languages = _languages(db, searcher, within)
    if stored := address and finder.stored(address, page.url):
        version, language = _version_and_language(db, *stored, searcher.public)
    else:
        folders = split(page.url)[1].split("/") if address else []
        version, language = next((name for name in folders if name in versions), ""), ""
    if language not in languages:
        language = tag_for("lang", page.language).removeprefix("lang:")
    return VisitorContext(address, version, language, sites, tuple(versions), languages)


def _languages(db: Database, searcher: Searcher, within: Query | None) -> tuple[str, ...]:
    """Return the languages that have a fair share of the pages, or that translations have."""
    pages = {code: count for code, count in searcher.count_tags("lang:", within) if code}
    enough = MIN_LANGUAGE_SHARE * max(pages.values(), default=0)
    translated = variants.languages(db)
    return tuple(code for code, count in pages.items() if count >= enough or code in translated)


def _version_and_language(
    db: Database, record: UrlRecord, indexed: UrlRecord, public: bool
) -> tuple[str, str]:
    """A page that is the same in two versions is indexed once, but each URL has its own version."""
    family = {one.id: one for one in variants.of_pages(db, [record.id, indexed.id], public)}
    if variant := family.get(record.id) or family.get(indexed.id):
        return variant.version, variant.language
    return "", urls.page_at(db, indexed).language
