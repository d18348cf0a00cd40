"""Builds the fields that an index has for a page, or for a file known only by name."""

from collections.abc import Container
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from spinrag.model.dates import http_day
from spinrag.model.document import Document
from spinrag.model.schemes.registry import scheme_for
from spinrag.model.url import site_of, split
from spinrag.policy.pages.boilerplate import Boilerplate
from spinrag.policy.pages.list_roles import ListRole
from spinrag.search.analysis import definitions
from spinrag.search.analysis.analyzers import prepare_text
from spinrag.search.analysis.flags import flag_tags
from spinrag.search.analysis.identifiers import identifiers_in, tokens_of
from spinrag.search.analysis.stem_cache import analyse, stems_of
from spinrag.search.index.facets import (
    CURRENT_VERSION,
    PRIVATE,
    UNREAD,
    tags_of,
    type_tags,
    url_tags,
    weight_tags,
)
from spinrag.search.query.filename_queries import name_in_url, name_key
from spinrag.search.query.list_queries import list_tags
from spinrag.search.signals.near_duplicates import MinHash
from spinrag.store.derived.learning import PageContext
from spinrag.store.read.listed_files import ListedFile, filetype_of
from spinrag.store.read.urls import UrlRecord

LEAD_CHARACTERS = 500
LEAD_SEARCH_CHARACTERS = 5000  # the first sentences are looked for in so much of a text
MIN_PROSE_SPACES = 7  # a line with fewer is a label or an entry in a table of contents

_EPOCH = date(1970, 1, 1).toordinal()


class IndexDocument(NamedTuple):
    """The values of the fields that `schema.py` describes."""

    id: int
    day: int
    sketch: bytes
    """It is empty for a file that was not parsed."""
    texts: list[tuple[str, str]]
    """Each is the name of a text field and a value. A field may have several."""


def build_page_document(record: UrlRecord, page: Document, context: PageContext) -> IndexDocument:
    """Build the document for a page that was fetched and parsed."""
    boilerplate, list_page = context.boilerplate, context.list_page
    page = list_page.as_searched(page) if list_page else page
    tags = [*tags_of(record, page), *weight_tags(context.weight)]
    tags += (f"version:{version}" for version in context.versions)
    tags += [CURRENT_VERSION] if context.is_current_version else []
    tags += list_tags(list_page.role, page) if list_page else ()
    content = boilerplate.strip(page)
    is_home = split(record.url)[1] == "/" or (list_page and list_page.role is ListRole.HOME)
    # A home page is looked for by the site's name.
    text, title = prepare_text(content), prepare_text(page.whole_title if is_home else page.title)
    path = prepare_text(unquote(split(record.url)[1]))
    others = (h.text for h in page.headings if h.text not in boilerplate.lines)
    headings = prepare_text("\n".join(other for other in others if other != page.title))
    site_name = page.full_title.replace(page.title, " ", 1)
    tags += flag_tags(f"{title} {text}")
    tokens = tokens_of(text)
    body = analyse(tokens, page.language)
    texts = {"title": title, "url": _strip_suffixes(path), "headings": headings}
    labels = {name: analyse(tokens_of(value), page.language) for name, value in texts.items()}
    label_names = labels["title"].names | labels["headings"].names
    label_names.update(*map(identifiers_in, tokens_of(path)))

    day = page_date(record, page) or datetime.fromtimestamp(record.fetched_at or 0, UTC).date()
    fields = [("name", name_key(n)) for n in {record.name or "", name_in_url(record.url)} - {""}]
    fields += (
        ("tags", " ".join(tags)),
        ("names", b" ".join(body.names).decode()),
        ("label_names", b" ".join(label_names).decode()),
        ("defines", " ".join(definitions.index_terms(page, record.url))),
        ("words", title),
        ("words", text),
        ("title_words", title),
        ("heading_words", headings),
        ("url_words", f"{site_of(record.url)} {path}"),
        ("text", body.stems),
        ("lead", labels["title"].stems + stems_of(_first_passage(text), page.language)),
        *((name, label.stems) for name, label in labels.items()),
        ("description", stems_of(prepare_text(f"{page.description} {site_name}"), page.language)),
    )
    if comments := prepare_text(page.comments):
        fields += [("comments", stems_of(comments, page.language)), ("words", comments)]
    if last_resort := prepare_text(_last_resort(page, content, boilerplate)):
        fields.append(("last_resort", stems_of(last_resort, page.language)))
    sketch = MinHash.of(page.title, tokens).to_bytes()
    return IndexDocument(record.id, day.toordinal(), sketch, fields)


def _first_passage(text: str) -> str:
    """Return the first sentences of a text, which tend to say what the page is about."""
    lines = text[:LEAD_SEARCH_CHARACTERS].split("\n")
    prose = [line for line in lines if line.count(" ") >= MIN_PROSE_SPACES]
    passage = " ".join(prose or lines)
    return passage[: max(passage.find(" ", LEAD_CHARACTERS), LEAD_CHARACTERS)]


def _last_resort(page: Document, content: str, boilerplate: Boilerplate) -> str:
    """Return what may have been left out by mistake, so that a search can still find it."""
    lines = [line for line in page.furniture.split("\n") if line not in boilerplate.furniture]
    return "\n".join([*lines, page.text] if boilerplate.is_bulk(page, content) else lines)


def page_date(record: UrlRecord, page: Document, build_days: Container[date] = ()) -> date | None:
    """Return the page's own date, or else that of its Last-Modified, if that is no build's."""
    with suppress(ValueError):
        return date.fromisoformat(page.date)
    day = http_day(record.last_modified or "")
    return None if page.filetype == "html" and day in build_days else day


def _strip_suffixes(path: str) -> str:
    for suffix in (".html", ".htm", ".php", "/index"):
        path = path.removesuffix(suffix)
    return path


def build_file_document(file: ListedFile, weight: float) -> IndexDocument:
    """Build the document for a file that a listing names, and that was not parsed."""
    id, url, name, type, time, credentialed = file
    directory, _, last = url.removesuffix("/").rpartition("/")
    tags, site, path = _directory_fields(directory + "/" if directory.count("/") > 1 else url)
    title = prepare_text(name)
    file_tags = _file_tags(type, filetype_of(url, name, type), credentialed)
    fields = [
        ("tags", " ".join((tags, file_tags, *weight_tags(weight)))),
        ("name", name_key(name)),
        ("title", stems_of(title, "")),
        ("words", title),
        ("title_words", title),
    ]
    if scheme_for(url).has_titled_entries:  # the URL may still end in a file name
        last = unquote(last)
        fields.append(("name", name_key(last)))
        path = f"{path} {prepare_text(last)}"
        title = ""
    fields += [("url", stems_of(path, "")), ("url_words", f"{site} {path} {title}")]
    return IndexDocument(id, _EPOCH + time // 86400, b"", fields)


@lru_cache(maxsize=64)
def _directory_fields(url: str) -> tuple[str, str, str]:
    """Return the tags, the site and the path that all files in a directory share."""
    return " ".join(url_tags(url)), site_of(url), prepare_text(unquote(split(url)[1]))


@lru_cache(maxsize=1024)
def _file_tags(type: str, filetype: str, credentialed: bool) -> str:
    tags = [*type_tags(type, filetype), "lang:", UNREAD]
    return " ".join([*tags, PRIVATE] if credentialed else tags)
