"""A page as the index sees it."""

from contextlib import suppress
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import unquote

import tantivy

from spinrag.model.document import Document
from spinrag.model.url import site_of, split
from spinrag.search.analysis import AS_DEFAULT, prepared, stemmer
from spinrag.search.copies import Sketch
from spinrag.search.identifiers import names_and_parts, tokens_of, with_parts
from spinrag.search.names import name_in_url, name_key
from spinrag.search.tags import tags_of
from spinrag.store.boilerplate import own_text
from spinrag.store.catalog import Entry

BULK_SHARE = 0.85  # what fills this much of a page may be its content, however often it is repeated


def fields_of(entry: Entry, page: Document, boilerplate: frozenset[str]) -> tantivy.Document:
    own = own_text(page, boilerplate)
    text, title = prepared(own), prepared(page.title)
    path = prepared(unquote(split(entry.url)[1]))
    others = (h.text for h in page.headings if h.text not in boilerplate and h.text != page.title)
    headings = prepared("\n".join(others))
    tokens = tokens_of(text)
    names, parts = names_and_parts(tokens)
    label_names = names_and_parts(tokens_of(f"{title} {path} {headings}"))[0]

    fields = tantivy.Document()
    fields.add_integer("id", entry.id)
    fields.add_integer("day", (day_of(entry, page) or _fetched_on(entry)).toordinal())
    fields.add_bytes("sketch", Sketch.of(page.title, tokens).packed())
    for name in {entry.name or "", name_in_url(entry.url)} - {""}:
        fields.add_text("name", name_key(name))
    for name, value in (
        ("tags", " ".join(tags_of(entry, page))),
        ("names", names),
        ("label_names", label_names),
        ("words", title),
        ("words", text),
        ("title_words", title),
        ("heading_words", headings),
        ("url_words", f"{site_of(entry.url)} {path}"),
    ):
        fields.add_text(name, value)
    for name, value in (
        ("text", f"{text}\n{parts}"),
        ("title", with_parts(title)),
        ("url", with_parts(_telling_part(path))),
        ("headings", with_parts(headings)),
        ("description", prepared(page.description)),
    ):
        add_stems(fields, name, value, page.language)
    if len(own) < (1 - BULK_SHARE) * len(page.text):
        add_stems(fields, "repeated", prepared(page.text), page.language)
    return fields


def add_stems(fields: tantivy.Document, name: str, text: str, language: str) -> None:
    """A field has one analyzer. Other languages come ready-made, at twice the cost."""
    if language in AS_DEFAULT:
        fields.add_text(name, text)
    else:
        fields.add_pre_tokenized_text(name, stemmer(language).pre_tokenize(text))


def day_of(entry: Entry, page: Document) -> date | None:
    """When the page says that it changed, or else when its server says so."""
    with suppress(ValueError):
        return date.fromisoformat(page.date)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(entry.last_modified or "").date()
    return None


def _fetched_on(entry: Entry) -> date:
    return datetime.fromtimestamp(entry.fetched_at or 0, UTC).date()


def _telling_part(path: str) -> str:
    for ending in (".html", ".htm", ".php", "/index"):
        path = path.removesuffix(ending)
    return path
