"""A page as the index sees it."""

from contextlib import suppress
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from urllib.parse import unquote

import tantivy

from spinrag.model.document import Document
from spinrag.model.url import site_of, split
from spinrag.search.analysis.analyzers import prepared
from spinrag.search.analysis.identifiers import names_in, tokens_of
from spinrag.search.analysis.stem_cache import analysed, stems_of
from spinrag.search.index.facets import tags_of
from spinrag.search.query.filename_queries import name_in_url, name_key
from spinrag.search.signals.near_duplicates import MinHash
from spinrag.store.derived.boilerplate import own_text
from spinrag.store.read.urls import UrlRecord

BULK_SHARE = 0.85  # what fills this much of a page may be its content, however often it is repeated


def fields_of(entry: UrlRecord, page: Document, boilerplate: frozenset[str]) -> tantivy.Document:
    own = own_text(page, boilerplate)
    text, title = prepared(own), prepared(page.title)
    path = prepared(unquote(split(entry.url)[1]))
    others = (h.text for h in page.headings if h.text not in boilerplate and h.text != page.title)
    headings = prepared("\n".join(others))
    tokens = tokens_of(text)
    body = analysed(tokens, page.language)
    labels = {
        name: analysed(tokens_of(value), page.language)
        for name, value in (("title", title), ("url", _telling_part(path)), ("headings", headings))
    }
    label_names = labels["title"].names | labels["headings"].names
    label_names.update(*map(names_in, tokens_of(path)))

    fields = tantivy.Document()
    fields.add_integer("id", entry.id)
    fields.add_integer("day", (day_of(entry, page) or _fetched_on(entry)).toordinal())
    fields.add_bytes("sketch", MinHash.of(page.title, tokens).packed())
    for name in {entry.name or "", name_in_url(entry.url)} - {""}:
        fields.add_text("name", name_key(name))
    for name, value in (
        ("tags", " ".join(tags_of(entry, page))),
        ("names", b" ".join(body.names).decode()),
        ("label_names", b" ".join(label_names).decode()),
        ("words", title),
        ("words", text),
        ("title_words", title),
        ("heading_words", headings),
        ("url_words", f"{site_of(entry.url)} {path}"),
        ("text", body.stems),
        *((name, label.stems) for name, label in labels.items()),
        ("description", stems_of(prepared(page.description), page.language)),
    ):
        fields.add_text(name, value)
    if len(own) < (1 - BULK_SHARE) * len(page.text):
        fields.add_text("repeated", stems_of(prepared(page.text), page.language))
    return fields


def day_of(entry: UrlRecord, page: Document) -> date | None:
    """When the page says that it changed, or else when its server says so."""
    with suppress(ValueError):
        return date.fromisoformat(page.date)
    return _day_in(entry.last_modified or "")


@lru_cache(maxsize=256)  # a site's files were mostly written together
def _day_in(header: str) -> date | None:
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(header).date()
    return None


def _fetched_on(entry: UrlRecord) -> date:
    return datetime.fromtimestamp(entry.fetched_at or 0, UTC).date()


def _telling_part(path: str) -> str:
    for ending in (".html", ".htm", ".php", "/index"):
        path = path.removesuffix(ending)
    return path
