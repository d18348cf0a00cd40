"""Export the pages and their links as GraphML. A node's id is its URL."""

import re
from collections.abc import Iterator
from functools import lru_cache
from xml.sax.saxutils import escape, quoteattr

from spinrag.export.record import records
from spinrag.export.request import ExportRequest
from spinrag.model.document import Link
from spinrag.model.job import Via
from spinrag.model.text import printable
from spinrag.model.verdict import State
from spinrag.store.db.database import Database
from spinrag.store.read import urls
from spinrag.store.read.redirects import destination, original_of

_NODE_KEYS = dict.fromkeys("url title state reason language filetype".split(), "string")
_NODE_KEYS |= {"status": "int", "depth": "int", "relevance": "double"}
_EDGE_KEYS = {"via": "string", "text": "string"}
_NOT_IN_XML = re.compile("[\ufffe\uffff]")  # XML forbids these, as well as control characters
_CACHED_TARGETS = 20_000  # most links are in the menus of a site


def write(db: Database, request: ExportRequest) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for owner, keys in (("node", _NODE_KEYS), ("edge", _EDGE_KEYS)):
        for name, kind in keys.items():
            yield f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>\n'
    yield '<graph edgedefault="directed">\n'
    for record in records(db, request):
        data = "".join(_data(key, getattr(record, key)) for key in _NODE_KEYS)
        yield f"<node id={_id(record.url)}>{data}</node>\n"
    yield from _edges(db, request.everything)
    yield "</graph>\n</graphml>\n"


def _edges(db: Database, everything: bool) -> Iterator[str]:
    @lru_cache(_CACHED_TARGETS)
    def node_at(url: str) -> urls.UrlRecord | None:
        entry = urls.by_url(db, url)
        return destination(db, entry) if entry and not everything else entry

    for entry in urls.all_records(db, None if everything else State.INDEXED):
        if entry.verdict.state is State.DUPLICATE:
            if original := original_of(db, entry):
                yield _edge(entry.url, original.url, "copy", "")
            continue
        targets: dict[str, Link] = {}
        for link in urls.links(db, entry.id):
            if (everything or link.via is not Via.IMAGE) and (node := node_at(link.url)):
                targets.setdefault(node.url, link)
        targets.pop(entry.url, None)
        for url, link in targets.items():
            yield _edge(entry.url, url, link.via, link.text)


def _edge(source: str, target: str, via: str, text: str) -> str:
    data = _data("via", via) + _data("text", text)
    return f"<edge source={_id(source)} target={_id(target)}>{data}</edge>\n"


def _id(url: str) -> str:
    return quoteattr(printable(url))


def _data(key: str, value: object) -> str:
    if value in (None, ""):
        return ""
    return f'<data key="{key}">{escape(_NOT_IN_XML.sub(" ", printable(str(value))))}</data>'
