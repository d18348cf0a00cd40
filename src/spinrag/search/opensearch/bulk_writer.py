"""Writes pages to OpenSearch in bulk, so that no single page can block the others."""

import hashlib
import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from http import HTTPStatus

from spinrag.model.text import count, one_line
from spinrag.search.opensearch.client import BulkResult, OpenSearchClient
from spinrag.search.opensearch.connection import RefusedError
from spinrag.search.opensearch.documents import PageToSend

log = logging.getLogger("spinrag")

BULK_BYTES = 5_000_000  # the smallest hosted servers take 10 MB in a request
MIN_TRUNCATED_CHARACTERS = 200  # a server that refuses even this much has another reason than size
MAX_WARNINGS = 20  # so many pages are named in warnings, and the rest are only counted


def document_id(url: str) -> str:
    """Return the id of a page in the index. The URL itself may be too long for one."""
    return hashlib.sha256(url.encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Operation:
    """Stores or deletes one page. OpenSearch refuses it if it has a later version."""

    url: str
    version: int
    page: PageToSend | None = None
    """None deletes the page."""
    max_characters: int | None = None

    @cached_property
    def encoded(self) -> bytes:
        """The lines of this operation in a bulk request."""
        head = {"_id": document_id(self.url), "version": self.version}
        head["version_type"] = "external_gte"
        document = self.page and self.page.document(self.max_characters)
        lines = [{"index": head}, document] if document else [{"delete": head}]
        text = "".join(
            json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines
        )
        return text.encode(errors="replace")


class BulkWriter:
    """Sends operations in batches, which it makes smaller if the server finds them too large."""

    def __init__(self, index: OpenSearchClient) -> None:
        self._index = index
        self._max_bytes = BULK_BYTES
        self._warnings = 0

    def write(self, operations: Iterable[Operation]) -> list[Operation]:
        """Send the operations. Return those for which OpenSearch has a later version."""
        conflicts: list[Operation] = []
        bulk: list[Operation] = []
        size = 0
        for operation in operations:
            if bulk and size + len(operation.encoded) > self._max_bytes:
                conflicts += self._send(bulk)
                bulk, size = [], 0
            bulk.append(operation)
            size += len(operation.encoded)
        return conflicts + self._send(bulk) if bulk else conflicts

    def report_remaining_warnings(self) -> None:
        if (unnamed := self._warnings - MAX_WARNINGS) > 0:
            log.warning(f"OpenSearch did not take {count(unnamed, 'more page')} in full.")
        self._warnings = 0

    def _send(self, bulk: Sequence[Operation]) -> list[Operation]:
        if results := self._try_bulk(bulk):
            return self._handle_results(bulk, results)
        if len(bulk) == 1:
            return self._send_truncated(bulk[0])
        size = sum(len(operation.encoded) for operation in bulk)
        self._max_bytes = min(self._max_bytes, size // 2)
        return self.write(bulk)

    def _try_bulk(self, bulk: Sequence[Operation]) -> list[BulkResult] | None:
        try:
            return self._index.bulk([operation.encoded for operation in bulk])
        except RefusedError as error:
            can_shrink = len(bulk) > 1 or bulk[0].page
            if error.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and can_shrink:
                return None
            raise

    def _send_truncated(self, operation: Operation) -> list[Operation]:
        """Halve the text of a page that is too large for one request, until the server takes it."""
        assert operation.page
        limit = operation.page.longest_text
        while (limit := limit // 2) >= MIN_TRUNCATED_CHARACTERS:
            shorter = [replace(operation, max_characters=limit)]
            if results := self._try_bulk(shorter):
                if not results[0].error:
                    self._warn(
                        f"{one_line(operation.url, 300)} is too large for one request to OpenSearch"
                        f" (413), so its text there is cut to the first {limit:,} characters."
                    )
                return self._handle_results(shorter, results)
        return self.write([self._skip_page(operation, "it is too large for one request (413)")])

    def _handle_results(
        self, bulk: Sequence[Operation], results: Sequence[BulkResult]
    ) -> list[Operation]:
        conflicts, deletions = [], []
        for operation, (status, error) in zip(bulk, results, strict=True):
            if not error or (status == HTTPStatus.NOT_FOUND and not operation.page):
                continue
            if status == HTTPStatus.CONFLICT:
                conflicts.append(operation)
            elif status == HTTPStatus.BAD_REQUEST and operation.page:
                deletions.append(self._skip_page(operation, f"{error} (400)"))
            else:
                raise self._index.transport.make_error(status, error)
        return conflicts + self.write(deletions)

    def _skip_page(self, operation: Operation, cause: str) -> Operation:
        """Report a refused page, and return the operation that deletes its earlier version."""
        self._warn(
            f"OpenSearch refused {one_line(operation.url, 300)}, which is left out of that index:"
            f" {cause}. `spinrag reindex` sends it again."
        )
        return replace(operation, page=None)

    def _warn(self, message: str) -> None:
        self._warnings += 1
        if self._warnings <= MAX_WARNINGS:
            log.warning(message)
