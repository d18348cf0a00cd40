"""Report everything that the collection knows about one page."""

from collections import Counter
from dataclasses import dataclass

from spinrag.extract.html.fields import field_values
from spinrag.model.dates import iso
from spinrag.model.document import Heading
from spinrag.model.errors import SpinragError
from spinrag.model.job import Via
from spinrag.model.url import parse_url
from spinrag.report.listings import PageItem, items_of, verbatim_of
from spinrag.report.versions import Version, versions_of
from spinrag.report.words import idf, pages_with_word, words_on
from spinrag.search.analysis.analyzers import words_of
from spinrag.search.index.page_document import page_date
from spinrag.search.searcher import Searcher
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.derived import boilerplate, link_graph, list_pages
from spinrag.store.read import urls
from spinrag.store.read.redirects import final_url
from spinrag.store.read.urls import UrlRecord

MAX_LINKS_IN = 1000


@dataclass(frozen=True, slots=True)
class PageWord:
    """The statistics of one word on a page."""

    word: str
    count: int
    frequency: float
    """Its share of the page's words."""
    pages: int
    """The number of pages in the collection that have the word."""
    tf_idf: float


@dataclass(frozen=True, slots=True)
class PageLink:
    """A link to or from the page, with the state of the URL at its other end."""

    url: str
    text: str
    state: str


@dataclass(frozen=True, slots=True)
class PageReport:
    """The result of `show`."""

    url: str
    state: str
    reason: str
    title: str
    description: str
    language: str
    filetype: str
    date: str
    published: str | None
    author: str | None
    page_type: str | None
    content_type: str | None
    size: int | None
    status: int | None
    fetched_at: str | None
    meta: dict[str, str]
    fields: dict[str, list[str]]
    """The values of each --field."""
    headings: tuple[Heading, ...]
    text: str
    comments: str
    furniture: str
    """The text of the page that was not taken for its main content, other than navigation."""
    word_count: int
    words: tuple[PageWord, ...]
    """The words with the highest TF-IDF come first."""
    links_out: tuple[PageLink, ...]
    links_in: tuple[PageLink, ...]
    links_in_total: int
    pagerank: float
    """It is 1 for a page that nothing links to."""
    relevance: float | None
    """How relevant the page is to the crawl's topic, from 0 to 1."""
    items: tuple[PageItem, ...]
    """The lines of an FTP listing or of a Gopher menu."""
    listed_in: str
    """The FTP folder or the Gopher menu that lists it, if one does."""
    verbatim: str
    """Plain text from FTP or Gopher, with its spaces and empty lines."""
    versions: tuple[Version, ...]
    """Its cached copies, the newest first."""


def find_url(db: Database, text: str) -> UrlRecord:
    """Look up the URL that the user typed, and follow its redirects."""
    entry = urls.by_typed_url(db, text)
    if entry is None:
        raise SpinragError(f"{parse_url(text)} is not in this collection; `spinrag why` says more")
    return final_url(db, entry)


def report(
    db: Database, reader: Searcher | None, entry: UrlRecord, limit: int | None
) -> PageReport:
    repeated = boilerplate.for_url(db, entry.url)
    page = repeated.own_content(list_pages.typed(db, entry.id, urls.page_at(db, entry)))
    shown = urls.indexed_copy(db, entry.id) or entry
    counts = Counter(words_on(db, entry.url, page))
    sources, names = link_graph.pages_linking_to(db, entry)
    day = page_date(entry, page, repeated.build_days)
    listing = urls.by_id(db, entry.parent) if entry.name is not None and entry.parent else None
    return PageReport(
        url=entry.url,
        state=entry.verdict.state.value,
        reason=entry.verdict.reason.value,
        title=page.title,
        description=page.description,
        language=page.language,
        filetype=page.filetype,
        date=day.isoformat() if day else "",
        published=page.published or None,
        author=page.author or None,
        page_type=page.page_type or None,
        content_type=entry.content_type or None,
        size=entry.size,
        status=entry.status,
        fetched_at=iso(entry.fetched_at) if entry.fetched_at else None,
        meta=dict(page.meta),
        fields=field_values(entry.url, page, settings.load_options(db).field_names),
        headings=page.headings,
        text=page.text,
        comments=page.comments,
        furniture=page.furniture,
        word_count=counts.total(),
        words=_score_words(reader, counts)[:limit] if reader else (),
        links_out=_links_out(db, entry),
        links_in=tuple(_link_in(db, id, names) for id in sources[:MAX_LINKS_IN]),
        links_in_total=len(sources),
        pagerank=_pagerank(reader, shown.id) if reader else 1.0,
        relevance=entry.relevance,
        items=items_of(db, entry, page),
        listed_in=listing.url if listing else "",
        verbatim=verbatim_of(db, entry, page),
        versions=versions_of(db, entry.url),
    )


def _score_words(reader: Searcher, counts: Counter[str]) -> tuple[PageWord, ...]:
    words, total = [], counts.total()
    reader.prefetch_words(part for word in counts for part in words_of(word))
    for word, count in counts.most_common():
        pages = max(1, pages_with_word(reader, word))
        tf_idf = count / total * idf(reader.num_docs, pages)
        words.append(PageWord(word, count, round(count / total, 6), pages, round(tf_idf, 6)))
    return tuple(sorted(words, key=lambda word: -word.tf_idf))


def _links_out(db: Database, entry: UrlRecord) -> tuple[PageLink, ...]:
    links = [link for link in urls.links(db, entry.id) if link.via is not Via.IMAGE]
    states = urls.states(db, [link.url for link in links])
    return tuple(PageLink(link.url, link.text, states.get(link.url, "")) for link in links)


def _link_in(db: Database, id: int, names: set[str]) -> PageLink:
    source = urls.by_id(db, id)
    assert source  # no URL is ever deleted
    return PageLink(source.url, urls.link_text(db, id, names), source.verdict.state.value)


def _pagerank(reader: Searcher, id: int) -> float:
    return round(reader.pageranks([id])[id], 3)
