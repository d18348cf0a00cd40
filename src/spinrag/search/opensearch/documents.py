"""Builds the document that OpenSearch gets for a page. `mapping.py` defines its fields."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from zlib import crc32

from spinrag.model.document import Document, PageType
from spinrag.policy.pages.version_folders import UNVERSIONED
from spinrag.search.analysis.analyzers import NAMES, WORDS, prepare_text
from spinrag.search.analysis.flags import flag_tag
from spinrag.search.analysis.stem_cache import stems_of
from spinrag.search.index.facets import CURRENT_VERSION
from spinrag.search.index.page_document import (
    IndexDocument,
    build_file_document,
    build_page_document,
    page_date,
)
from spinrag.search.opensearch import mapping
from spinrag.search.opensearch.connection import Json
from spinrag.store.derived.learning import PageContext
from spinrag.store.read.listed_files import ListedFile
from spinrag.store.read.urls import UrlRecord

MAX_ANCHOR_CHARACTERS = 20_000

_LONG_TEXTS = ("title", "full_title", "description", "text", "comments", "furniture")


@dataclass(frozen=True, slots=True)
class LinkSignals:
    """What link analysis has found for a page."""

    anchors: str = ""
    """Each line is the text of some links to the page."""
    pagerank: float = 1.0
    group: int | None = None
    """The id that the page shares with its near-duplicates and variants, if it has any."""
    is_private: bool = False
    """True if the page needed a login then. Its anchor text may then come from such pages too."""

    @property
    def anchors_hash(self) -> int:
        return crc32(self.anchors.encode(errors="replace"))


@dataclass(frozen=True, slots=True)
class PageToSend:
    """All that goes into the document of a page."""

    record: UrlRecord
    page: Document
    file: ListedFile | None
    """It is set if the page is a file that is known only by its name."""
    context: PageContext
    signals: LinkSignals

    @property
    def longest_text(self) -> int:
        """The number of characters in the longest of the texts that can be cut."""
        return max(len(getattr(self.page, name)) for name in _LONG_TEXTS)

    def document(self, max_characters: int | None = None) -> Json:
        """Build the document, with each of its texts cut to `max_characters` if that is given."""
        if max_characters is not None:
            return self._cut_to(max_characters).document()
        record, page, context, signals = self.record, self.page, self.context, self.signals
        if signals.is_private and not record.credentialed:
            signals = replace(signals, anchors="")
        repeated = context.boilerplate
        day = page_date(record, page, repeated.build_days)
        return {
            "url": record.url,
            "host": record.host,
            "title": page.title,
            "description": page.description,
            "headings": [h.text for h in page.headings if h.text not in repeated.lines],
            "text": repeated.strip(page),
            "comments": page.comments,
            "language": page.language or None,
            "filetype": page.filetype or None,
            "page_type": PageType.LISTING.value if context.list_page else page.page_type or None,
            "versions": list(context.versions),
            "weight": context.weight,
            "content_type": record.content_type,
            "date": day and day.isoformat(),
            "fetched_at": record.fetched_at and int(record.fetched_at * 1000),
            "size": record.size,
            "depth": record.depth,
            "private": bool(record.credentialed),
            "anchors": signals.anchors,
            "pagerank": signals.pagerank,
            mapping.OWN: self._own_fields(signals),
        }

    def _own_fields(self, signals: LinkSignals) -> Json:
        if self.file:
            fields = build_file_document(self.file, self.context.weight)
        else:
            fields = build_page_document(self.record, self.page, self.context)
        anchors = prepare_text(signals.anchors[:MAX_ANCHOR_CHARACTERS])
        fields.texts.append(("anchor_words", anchors))
        fields.texts.append(("anchor_text", stems_of(anchors, self.page.language)))
        return _searched_fields(fields) | {
            "weight": self.context.weight,
            "pagerank": signals.pagerank,
            "group": signals.group,
            "anchors_hash": signals.anchors_hash,
        }

    def _cut_to(self, limit: int) -> "PageToSend":
        page = self.page
        headings = (h._replace(text=h.text[:limit]) for h in page.headings if h.offset < limit)
        texts: Json = {name: getattr(page, name)[:limit] for name in _LONG_TEXTS}
        return replace(self, page=replace(page, headings=tuple(headings), **texts))


def _searched_fields(document: IndexDocument) -> Json:
    """Split the text of each field into the terms that tantivy would make of it."""
    values: defaultdict[str, list[list[str]]] = defaultdict(list)
    for name, text in document.texts:
        if terms := _terms(name, text):
            values[name].append(terms)
    distinct = {
        name: set().union(*values[name])
        for name in {*mapping.KEYWORD_FIELDS, *mapping.VOCABULARY_MARKS}
    }
    tags = sorted(distinct["tags"])
    return {
        "id": document.id,
        "day": document.day,
        "sketch": b64encode(document.sketch).decode() or None,
        "lead_stems": " ".join(stem for stems in values["lead"] for stem in stems),
        **{
            name: [*map(" ".join, values[name])] or mapping.PLACEHOLDER
            for name in (*mapping.STEM_FIELDS, *mapping.WORD_FIELDS, "all")
        },
        **{name: [*distinct[name]] for name in mapping.KEYWORD_FIELDS},
        **{f"facet_{kind}": _starting_with(f"{kind}:", tags) for kind in mapping.FACETS},
        "filters": _filters(tags),
        **_vocabulary(distinct | {"tags": {*_starting_with(flag_tag(""), tags)}}),
    }


def _terms(field: str, text: str) -> list[str]:
    if field in mapping.WORD_FIELDS:
        return WORDS.analyze(text)
    if field in ("names", "label_names"):
        return NAMES.analyze(text)
    return [text] if field == "name" else text.split()


def _starting_with(start: str | tuple[str, ...], tags: Iterable[str]) -> list[str]:
    return [tag for tag in tags if tag.startswith(start)]


def _filters(tags: list[str]) -> list[str]:
    """Return the filters that find a page, of those that the search page offers."""
    sites = [tag for tag in _starting_with("site:", tags) if "/" not in tag]
    current = [f"version:{UNVERSIONED}"] if CURRENT_VERSION in tags else []
    return [*sites, *_starting_with(("filetype:", "lang:", "version:"), tags), *current]


def _vocabulary(distinct: dict[str, set[str]]) -> dict[str, list[str]]:
    parts: defaultdict[str, list[str]] = defaultdict(list)
    for field, mark in mapping.VOCABULARY_MARKS.items():
        for start, terms in groupby(sorted(distinct[field]), key=itemgetter(0)):
            parts[mapping.vocabulary_field(field, start)] += map(mark.__add__, terms)
    return parts
