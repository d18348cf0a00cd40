"""Wraps the parts of OpenSearch's REST API that one index and its documents need."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from zlib import crc32

from spinrag.model.errors import SpinragError
from spinrag.model.options import Options
from spinrag.model.text import one_line
from spinrag.search.opensearch.connection import (
    BUSY_STATUSES,
    Body,
    Json,
    OpenSearchConnection,
    RefusedError,
)
from spinrag.search.opensearch.mapping import ADDED_FIELDS, DEFINITION, own

SCROLL_DOCUMENTS = 1_000
COUNTS_PER_REQUEST = 500
SCROLL_TIME = "5m"
RETENTION_SECONDS = 45  # OpenSearch renews its retention leases every 30 seconds
POLL_SECONDS = 0.5


class Checkpoint(NamedTuple):
    """Records how far changes may have been sent. The index keeps it in its mapping's `_meta`."""

    generation: int = 0
    """It rises whenever indexing starts over, and is 0 before the first time."""
    sequence: int = 0
    """No later entry of the change log has been sent in this generation."""


@dataclass(frozen=True, slots=True)
class IndexInfo:
    """The identity and the checkpoint of an index."""

    id: str
    """An index that is deleted and made again gets another."""
    checkpoint: Checkpoint
    is_new: bool = False
    """It is True if the index was created just now, and so is empty."""


class BulkResult(NamedTuple):
    """The outcome of one operation in a bulk request."""

    status: int
    error: str
    """It is empty if the operation succeeded."""


class StoredDocument(NamedTuple):
    """The id, the version and the URL of a document in the index."""

    id: str
    version: int
    url: str


class WalkedPage(NamedTuple):
    """The id of a page in the store, its version in the index, and some of our fields."""

    id: int
    version: int
    values: dict[str, Any]


class OpenSearchClient:
    """A client for the one index that --index-to names."""

    def __init__(
        self, options: Options, retry_seconds: float = 0, is_for_search: bool = False
    ) -> None:
        """Retry for `retry_seconds` seconds when the server is unreachable or overloaded."""
        self.transport = OpenSearchConnection(options, retry_seconds, is_for_search)
        self.url = self.transport.index_url
        self._meta: Json = {}
        self._missing_fields: Json = {}

    def describe(self, owner: str) -> IndexInfo | None:
        """Return None if the index does not exist. Raise SpinragError if it is another's.

        An index serves one collection, since the versions of another's pages would block ours.
        """
        if (found := self._request_unless("index_not_found", "GET")) is None:
            return None
        try:
            ids = sorted(index["settings"]["index"]["uuid"] for index in found.values())
            mappings = [index["mappings"] for index in found.values()]
            metas = [dict(mapping.get("_meta", {})) for mapping in mappings]
            checkpoint = Checkpoint(*map(int, metas[0].get("spinrag_checkpoint", ())))
            self._missing_fields = _missing_from(mappings[0], ADDED_FIELDS)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise self.transport.not_opensearch() from None
        if any(meta.get("spinrag", owner) != owner for meta in metas):
            raise SpinragError(
                f"{self.url} is used by another collection: delete that index, or name another"
            )
        self._meta = metas[0]
        return IndexInfo(" ".join(ids), checkpoint)

    def prepare(self, owner: str) -> IndexInfo:
        """Make the index unless it is there, claim it, add the fields it lacks, and describe it."""
        is_new = False
        if not (info := self.describe(owner)):
            is_new = self._request_unless("resource_already_exists", "PUT", DEFINITION) is not None
            if not (info := self.describe(owner)):
                raise SpinragError(f"{self.url} was deleted just after it was made")
        if self._missing_fields:
            self._request("PUT", "/_mapping", {"properties": self._missing_fields})
        if "spinrag" not in self._meta:
            self._meta["spinrag"] = owner
            self.set_checkpoint(info.checkpoint)
        return replace(info, is_new=is_new)

    def set_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Store the checkpoint. Call `prepare` first, so that the rest of `_meta` is kept."""
        meta = self._meta | {"spinrag_checkpoint": checkpoint}
        self._request("PUT", "/_mapping", {"_meta": meta})

    def bulk(self, operations: Sequence[bytes]) -> list[BulkResult]:
        """Send operations in one request, and repeat it while the server is too busy for any."""
        started = time.monotonic()
        while True:
            response = self._request("POST", "/_bulk", b"".join(operations))
            try:
                results = [_parse_result(*item.values()) for item in response["items"]]
            except (AttributeError, KeyError, TypeError):
                raise self.transport.not_opensearch() from None
            if len(results) != len(operations):
                raise self.transport.not_opensearch()
            if not (busy := [result for result in results if result.status in BUSY_STATUSES]):
                return results
            self.transport.wait_to_retry(started, f"it answers {busy[0].status}: {busy[0].error}")

    def refresh(self) -> None:
        """Make all that was written show in searches."""
        self._request("POST", "/_refresh")

    def search(self, request: Json, is_scored: bool = False) -> Json:
        """Run a search on all shards, or raise SpinragError.

        With `is_scored`, the scores depend neither on the shard of a page nor on chance. The same
        query then goes to the same replicas, so that paging shows each hit once.
        """
        path = "/_search?allow_partial_search_results=false"
        if is_scored:
            replicas = crc32(json.dumps(request["query"]).encode())
            path += f"&search_type=dfs_query_then_fetch&preference={replicas}"
        return self._complete(self._request("POST", path, request))

    def count_each(self, queries: Sequence[Json]) -> list[int]:
        """Count the matches of many queries, with few requests."""
        counts: list[int] = []
        for start in range(0, len(queries), COUNTS_PER_REQUEST):
            some = queries[start : start + COUNTS_PER_REQUEST]
            requests = ({"query": query, "size": 0, "track_total_hits": True} for query in some)
            lines = "".join(f"{{}}\n{json.dumps(request)}\n" for request in requests)
            responses = self._request("POST", "/_msearch", lines.encode()).get("responses", ())
            if len(responses) != len(some):
                raise self.transport.not_opensearch()
            counts += (self._complete(one)["hits"]["total"]["value"] for one in responses)
        return counts

    def _complete(self, response: Json) -> Json:
        """Return the response to a search, unless it failed on any shard."""
        if "error" in response:
            raise self.transport.make_error(response.get("status", 500), json.dumps(response))
        if not {"hits", "_shards"} <= response.keys():
            raise self.transport.not_opensearch()
        shards = response["_shards"]
        if response.get("timed_out") or shards["successful"] < shards["total"]:
            failures = json.dumps(shards.get("failures", "they are missing or too slow"))
            raise self.transport.make_error(503, f"some shards did not answer: {failures}")
        return response

    def sources(self, ids: Sequence[str], fields: Sequence[str]) -> list[Json]:
        """Return some fields of each document as it was last written, or {} if there is none."""
        if not ids:
            return []
        path = f"/_mget?_source_includes={','.join(fields)}"
        documents = self._request("POST", path, {"ids": ids}).get("docs", ())
        if len(documents) != len(ids):
            raise self.transport.not_opensearch()
        return [document.get("_source", {}) for document in documents]

    def walk(self, end: int, *fields: str) -> Iterator[WalkedPage]:
        """Yield our pages whose ids are below `end`, in the order of those ids."""
        request = {
            "size": SCROLL_DOCUMENTS,
            "sort": [own("id")],
            "version": True,
            "track_total_hits": False,
            "_source": False,
            "docvalue_fields": [*map(own, fields)],
        }
        id = -1
        while True:
            later = {"range": {own("id"): {"gt": id, "lt": end}}}
            hits = self.search(request | {"query": later})["hits"]["hits"]
            for hit in hits:
                [id], found = hit["sort"], hit.get("fields", {})
                values = {field: found.get(own(field), [None])[0] for field in fields}
                yield WalkedPage(id, hit["_version"], values)
            if len(hits) < SCROLL_DOCUMENTS:
                return

    def documents(self) -> Iterator[list[StoredDocument]]:
        """Yield all documents that the index has now, some at a time."""
        self.refresh()
        query = {"size": SCROLL_DOCUMENTS, "sort": ["_doc"], "version": True, "_source": ["url"]}
        search = f"/_search?scroll={SCROLL_TIME}&allow_partial_search_results=false"
        response = self._request("POST", search, query)
        scroll_url = self.url.rpartition("/")[0] + "/_search/scroll"
        total, seen = response["hits"]["total"]["value"], 0
        while hits := response["hits"]["hits"]:
            seen += len(hits)
            yield [_stored_document(hit) for hit in hits]
            next_page = {"scroll": SCROLL_TIME, "scroll_id": response["_scroll_id"]}
            response = self.transport.request("POST", scroll_url, next_page)
        with suppress(RefusedError):  # it also expires by itself
            self.transport.request("DELETE", scroll_url, {"scroll_id": response.get("_scroll_id")})
        if seen < total:  # a shard failed, or an answer was lost and the scroll went on without it
            raise SpinragError(f"{self.url} listed only a part of its pages; run the command again")

    def last_operations(self) -> dict[str, int]:
        """Return the number of the latest write in each shard."""
        return {name: shard["seq_no"]["max_seq_no"] for name, shard in self._primary_shards()}

    def expunge_deleted(self, written_up_to: dict[str, int]) -> bool:
        """Rewrite the files that hold deleted documents, since deleting only marks them.

        OpenSearch keeps recent writes for its replicas, even deleted ones. So this first waits
        until it has let go of those in `written_up_to`, and returns False if it has not.
        """
        deadline = time.monotonic() + RETENTION_SECONDS
        while (is_retained := self._retains(written_up_to)) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        # By default it would skip the files in which less than a tenth is deleted.
        self._request("PUT", "/_settings", {"index.merge.policy.expunge_deletes_allowed": 0})
        self._request("POST", "/_flush?force=true")
        self._request("POST", "/_forcemerge?only_expunge_deletes=true")
        self.refresh()  # the old files are removed when no searcher has them open
        return not is_retained

    def _retains(self, written_up_to: dict[str, int]) -> bool:
        return any(
            lease["retaining_seq_no"] <= written_up_to.get(name, -1)
            for name, shard in self._primary_shards()
            for lease in shard.get("retention_leases", {}).get("leases", ())
        )

    def _primary_shards(self) -> Iterator[tuple[str, Json]]:
        indices = self._request("GET", "/_stats/docs?level=shards").get("indices", {})
        for name, index in indices.items():
            for number, copies in index["shards"].items():
                yield from ((f"{name}/{number}", c) for c in copies if c["routing"]["primary"])

    def _request(self, method: str, path: str = "", body: Body = b"") -> Json:
        return self.transport.request(method, self.url + path, body)

    def _request_unless(self, error_type: str, method: str, body: Body = b"") -> Json | None:
        """Make a request about the index itself. Return None for an error of this type."""
        try:
            return self._request(method, "", body)
        except RefusedError as error:
            if error_type in error.body:
                return None
            raise


def _missing_from(mapping: Json, fields: Json) -> Json:
    """Return those of the fields, and of the fields in them, that a mapping lacks."""
    present, missing = mapping.get("properties", {}), {}
    for name, field in fields.items():
        if name not in present:
            missing[name] = field
        elif inner := _missing_from(present[name], field.get("properties", {})):
            missing[name] = {"properties": inner}
    return missing


def _stored_document(hit: Json) -> StoredDocument:
    return StoredDocument(hit["_id"], hit["_version"], str(hit.get("_source", {}).get("url", "")))


def _parse_result(item: Json) -> BulkResult:
    error = item.get("error", "")
    if isinstance(error, dict):
        error = error.get("reason") or json.dumps(error)
    return BulkResult(item["status"], one_line(str(error), 300))
