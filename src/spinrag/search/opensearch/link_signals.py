"""Computes anchor text, PageRank and groups, and finds the pages that have others in OpenSearch.

The index itself is the only record of what was sent. So nothing is written to the store, and any
machine can go on where another has stopped.
"""

import json
from array import array
from base64 import b64decode
from collections.abc import Iterator, Sequence
from functools import partial
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from spinrag.search.opensearch.bulk_writer import document_id
from spinrag.search.opensearch.client import OpenSearchClient
from spinrag.search.opensearch.documents import LinkSignals
from spinrag.search.opensearch.mapping import OWN, own
from spinrag.search.opensearch.query_dsl import EVERY_PAGE
from spinrag.search.signals.link_analysis import collect_inlinks, find_originals
from spinrag.search.signals.pagerank import LinkGraph, pagerank
from spinrag.store.db.database import Database
from spinrag.store.derived import link_graph
from spinrag.store.read import scans

PAGERANK_TOLERANCE = 1.1  # a PageRank that is off by this factor changes a score by 0.3%

_NO_ANCHORS = -1


class OutdatedPage(NamedTuple):
    """A page to send again, with the version that the index has of it and its new signals."""

    id: int
    version: int
    signals: LinkSignals


def sent_signals(index: OpenSearchClient, urls: Sequence[str]) -> dict[str, LinkSignals]:
    """Return the signals that the index has for these pages, so that a new version keeps them."""
    fields = ["anchors", "pagerank", "private", own("group")]
    sources = index.sources([*map(document_id, urls)], fields)
    return {
        url: LinkSignals(
            anchors=source.get("anchors", ""),
            pagerank=source.get("pagerank", 1.0),
            group=source.get(OWN, {}).get("group"),
            is_private=source.get("private", True),
        )
        for url, source in zip(urls, sources, strict=True)
    }


class LinkAnalysis:
    """The anchor text and the PageRank of all pages. Memory holds a few numbers for each."""

    def __init__(self, db: Database, scratch: IO[bytes]) -> None:
        """Analyse the links. The anchor text is kept in the empty file `scratch`."""
        link_graph.invert(db)
        self._db = db
        self._size = 1 + scans.max_visited_id(db)
        self._anchors = scratch
        self._offsets = array("q", [_NO_ANCHORS]) * self._size
        with TemporaryFile() as links:
            graph = LinkGraph(links, self._size)
            for page, lines in collect_inlinks(db, graph):
                if lines:
                    self._offsets[page.id] = scratch.tell()
                    scratch.write(json.dumps([lines, bool(page.is_private)]).encode() + b"\n")
            self._ranks = pagerank(graph)

    def signals_of(self, id: int, group: int | None) -> LinkSignals:
        if id >= self._size:  # the crawl has added it since the analysis began
            return LinkSignals(group=group)
        lines, is_private = "", False
        if self._offsets[id] != _NO_ANCHORS:
            self._anchors.seek(self._offsets[id])
            lines, is_private = json.loads(self._anchors.readline())
        return LinkSignals(lines, self._ranks[id], group, is_private)

    def outdated_pages(self, index: OpenSearchClient) -> Iterator[OutdatedPage]:
        """Find the groups among the pages of the index, and yield those with other signals."""
        [pages] = index.count_each([EVERY_PAGE])
        signatures = partial(_signatures, index, self._size)
        originals = find_originals(self._db, signatures, pages, self._size, None)
        has_copies = set(originals) - {0}
        for id, version, sent in index.walk(self._size, "anchors_hash", "pagerank", "group"):
            signals = self.signals_of(id, originals[id] or (id if id in has_copies else None))
            ratio = signals.pagerank / sent["pagerank"]
            is_same = (signals.anchors_hash, signals.group) == (sent["anchors_hash"], sent["group"])
            if not is_same or max(ratio, 1 / ratio) > PAGERANK_TOLERANCE:
                yield OutdatedPage(id, version, signals)


def _signatures(index: OpenSearchClient, size: int) -> Iterator[tuple[int, bytes]]:
    for id, _, values in index.walk(size, "sketch"):
        if values["sketch"]:
            yield id, b64decode(values["sketch"])
