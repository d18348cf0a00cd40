"""Chooses which version and translation of a page a hit shows, and lists the others."""

from collections import defaultdict
from dataclasses import dataclass, replace

from spinrag.policy.pages.version_folders import age_of
from spinrag.search.query.builder import QueryBuilder
from spinrag.search.query.combinators import MATCH_ALL, Query, all_of, term_set
from spinrag.search.query.rerank import RankedPage
from spinrag.search.searcher import Searcher
from spinrag.store.db.database import Database
from spinrag.store.derived import variants
from spinrag.store.derived.variants import StoredVariant


@dataclass(frozen=True, slots=True)
class Variant:
    """Another version or translation of the page of a hit."""

    url: str
    version: str
    language: str


@dataclass(frozen=True, slots=True)
class ChosenPage:
    """The page that a hit shows."""

    id: int
    score: float
    copies: tuple[int, ...]
    """These are the ids of its near-duplicates that also match."""
    url: str = ""
    """This is the URL of the chosen version, if the page with this id is only a copy of that."""
    version: str = ""
    variants: tuple[Variant, ...] = ()


def choose_variants(
    db: Database, searcher: Searcher, pages: list[RankedPage], builder: QueryBuilder | None
) -> list[ChosenPage]:
    """Show the current version in the query's language, if it has all the words of the query."""
    stored = variants.of_pages(db, [page.id for page in pages], searcher.public)
    visible = _matching(searcher, MATCH_ALL, stored)
    fitting = _matching(searcher, builder.require_all(), stored) if builder and stored else set()
    families: defaultdict[int, list[StoredVariant]] = defaultdict(list)
    for variant in stored:
        if variant.shown in visible:
            families[variant.family].append(variant)
    family_of = {variant.id: family for family in families.values() for variant in family}
    return [_choose(page, family_of.get(page.id, []), fitting, builder) for page in pages]


def _matching(searcher: Searcher, query: Query | None, among: list[StoredVariant]) -> set[int]:
    if not (among and query):
        return set()
    ids = {variant.shown for variant in among}
    return set(searcher.top_pages(all_of([term_set("id", ids), query]), len(ids)).scores)


def _choose(
    page: RankedPage, family: list[StoredVariant], fitting: set[int], builder: QueryBuilder | None
) -> ChosenPage:
    copies = tuple(sorted(set(page.collapsed).difference(variant.shown for variant in family)))
    chosen = ChosenPage(page.id, page.score, copies)
    if not family:
        return chosen
    named, language = (builder.named_versions, builder.language) if builder else (set(), "")
    best = max(
        (variant for variant in family if variant.shown == page.id or variant.shown in fitting),
        key=lambda v: (
            (v.version in named, v.language == language, v.is_current, v.shown == page.id),
            v.id == v.shown,
        ),
    )
    others = tuple(Variant(v.url, v.version, v.language) for v in _beside(best, family))
    return replace(chosen, id=best.shown, url=best.url, version=best.version, variants=others)


def _beside(shown: StoredVariant, family: list[StoredVariant]) -> list[StoredVariant]:
    """Return the other versions in the same language, and then the translations of this version."""
    others = {(v.version, v.language): v for v in sorted(family, key=lambda v: v.id == v.shown)}
    del others[shown.version, shown.language]
    versions = [v for v in others.values() if v.language == shown.language]
    translations = [v for v in others.values() if v.version == shown.version]
    versions.sort(key=lambda v: (not v.is_current, age_of(v.version)))
    return versions + sorted(translations, key=lambda v: v.language)
