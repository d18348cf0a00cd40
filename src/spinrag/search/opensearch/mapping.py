"""Defines the fields of an index in OpenSearch.

The fields at the top level are for other programs. The object `spinrag` has those of the folder's
index (`index/schema.py`), and our own searches read nothing else. We analyse their text ourselves,
so they rank as in the folder and need only the built-in analyzer `whitespace`. That is why they
can be added to an index that exists, whoever made it.
"""

from zlib import crc32

from spinrag.search.opensearch.connection import Json

OWN = "spinrag"

STEM_FIELDS = (
    *("text", "title", "lead", "url", "headings", "description", "comments", "last_resort"),
    "anchor_text",
)
WORD_FIELDS = ("words", "title_words", "heading_words", "url_words", "anchor_words")
KEYWORD_FIELDS = ("names", "label_names", "tags", "defines", "name")
FACETS = ("origin", "filetype", "lang", "version")

PLACEHOLDER = "_"
"""A text field with no terms gets this one, which no query has.

Lucene's BM25 counts only the pages that have a field, and tantivy's counts all pages. The field
`all` has nothing else, so this term finds every page of ours.
"""

VOCABULARY_PARTS = 32
VOCABULARY_MARKS = {
    "words": "w",
    "title_words": "t",
    "heading_words": "h",
    "url_words": "u",
    "names": "n",
    "defines": "d",
    "tags": "f",
}
"""In the vocabulary, each term of these fields has the field's mark before it."""


def own(field: str) -> str:
    """Return the full name of one of our fields."""
    return f"{OWN}.{field}"


def vocabulary_field(field: str, term: str) -> str:
    """Name the part of a page's vocabulary that has the terms which start like `term`.

    OpenSearch can list terms only from doc values, page by page. Dividing them by their first
    character lets the completion of a word read a small part of them.
    """
    start = (VOCABULARY_MARKS[field] + term[:1]).encode(errors="replace")
    return f"vocabulary_{crc32(start) % VOCABULARY_PARTS}"


_KEYWORD = {"type": "keyword", "ignore_above": 4096}
_DOC_VALUES = _KEYWORD | {"index": False}
_ANALYSED = {"type": "text", "analyzer": "whitespace", "similarity": "BM25"}
_NOT_IN_SOURCE: Json = {
    **dict.fromkeys((*STEM_FIELDS, "all"), _ANALYSED | {"index_options": "freqs"}),
    **dict.fromkeys(WORD_FIELDS, _ANALYSED),
    **dict.fromkeys(KEYWORD_FIELDS, _KEYWORD | {"doc_values": False}),
    **{f"facet_{kind}": _KEYWORD for kind in FACETS},
    **{f"vocabulary_{part}": _DOC_VALUES for part in range(VOCABULARY_PARTS)},
    **dict.fromkeys(("filters", "sketch", "lead_stems"), _DOC_VALUES),
}
ADDED_FIELDS: Json = {
    "anchors": {"type": "text"},
    "pagerank": {"type": "float"},
    OWN: {
        "properties": {
            **_NOT_IN_SOURCE,
            **{name: {"type": "long"} for name in ("id", "day", "group", "anchors_hash")},
            **{name: {"type": "float"} for name in ("weight", "pagerank")},
        }
    },
}
"""An index that lacks one of these is given it."""

_WORDS = {"type": "text", "analyzer": "words"}
_STEMMED = _WORDS | {"fields": {"english": {"type": "text", "analyzer": "english"}}}
DEFINITION = {
    "settings": {
        "index.query.default_field": ["title", "headings", "description", "text", "url.words"],
        "analysis": {
            "analyzer": {
                "words": {"tokenizer": "standard", "filter": ["lowercase", "asciifolding"]}
            }
        },
    },
    "mappings": {
        "dynamic": False,
        "_source": {"excludes": [*map(own, _NOT_IN_SOURCE)]},
        "properties": {
            **ADDED_FIELDS,
            "url": _KEYWORD | {"fields": {"words": {"type": "text", "analyzer": "simple"}}},
            **dict.fromkeys(("host", "language", "filetype", "content_type"), _KEYWORD),
            **dict.fromkeys(("page_type", "versions"), _KEYWORD),
            "weight": {"type": "float"},
            **dict.fromkeys(("title", "text", "comments"), _STEMMED),
            **dict.fromkeys(("headings", "description", "anchors"), _WORDS),
            **{name: {"type": "date"} for name in ("date", "fetched_at")},
            **{name: {"type": "long"} for name in ("size", "depth")},
            "private": {"type": "boolean"},
        },
    },
}
