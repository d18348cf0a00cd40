"""Writing pages to OpenSearch in bulk requests, so that no single page can block the others."""

import hashlib
import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from http import HTTPStatus
from typing import Any

from spinrag.model.text import count, one_line
from spinrag.search.opensearch.client import OpenSearch, Result
from spinrag.search.opensearch.http_client import RefusedError

log = logging.getLogger("spinrag")

BULK_BYTES = 5_000_000  # the smallest hosted servers take 10 MB in a request
MIN_CUT_CHARACTERS = 200  # a server that refuses even this much has another objection
MAX_WARNINGS = 20  # about single pages; the rest are only counted

_LONG_FIELDS = ("text", "headings", "description", "title")


def document_id(url: str) -> str:
    """Return the id of a page in the index. The URL itself may be too long for one."""
    return hashlib.sha256(url.encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Operation:
    """An order to store or to delete one page. OpenSearch refuses it if it has a later version."""

    url: str
    version: int
    document: dict[str, Any] | None = None
    """None deletes the page."""

    @cached_property
    def encoded(self) -> bytes:
        """Its lines in a bulk request."""
        head = {"_id": document_id(self.url), "version": self.version}
        head["version_type"] = "external_gte"
        lines = [{"index": head}, self.document] if self.document else [{"delete": head}]
        text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
        return text.encode(errors="replace")


class BulkWriter:
    def __init__(self, index: OpenSearch) -> None:
        self._index = index
        self._max_bytes = BULK_BYTES
        self._warnings = 0

    def write(self, operations: Iterable[Operation]) -> list[Operation]:
        """Carry these out. Return those for which OpenSearch has a later version."""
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
        if results := self._results_unless_too_large(bulk):
            return self._follow_up(bulk, results)
        if len(bulk) == 1:
            return self._send_cut(bulk[0])
        self._max_bytes = min(self._max_bytes, sum(len(one.encoded) for one in bulk) // 2)
        return self.write(bulk)

    def _results_unless_too_large(self, bulk: Sequence[Operation]) -> list[Result] | None:
        try:
            return self._index.bulk([operation.encoded for operation in bulk])
        except RefusedError as error:
            can_shrink = len(bulk) > 1 or bulk[0].document
            if error.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and can_shrink:
                return None
            raise

    def _send_cut(self, operation: Operation) -> list[Operation]:
        """Halve the text of a page that is too large for one request, until the server takes it."""
        document = operation.document
        assert document
        limit = max(_characters(document[name]) for name in _LONG_FIELDS)
        while (limit := limit // 2) >= MIN_CUT_CHARACTERS:
            fields = {name: _cut(document[name], limit) for name in _LONG_FIELDS}
            shorter = [replace(operation, document=document | fields)]
            if results := self._results_unless_too_large(shorter):
                if not results[0].error:
                    self._warn(
                        f"{one_line(operation.url, 300)} is too large for one request to OpenSearch"
                        f" (413), so its text there is cut to the first {limit:,} characters."
                    )
                return self._follow_up(shorter, results)
        return self.write([self._leave_out(operation, "it is too large for one request (413)")])

    def _follow_up(self, bulk: Sequence[Operation], results: Sequence[Result]) -> list[Operation]:
        conflicts, deletions = [], []
        for operation, (status, error) in zip(bulk, results, strict=True):
            if not error or (status == HTTPStatus.NOT_FOUND and not operation.document):
                continue
            if status == HTTPStatus.CONFLICT:
                conflicts.append(operation)
            elif status == HTTPStatus.BAD_REQUEST and operation.document:
                deletions.append(self._leave_out(operation, f"{error} (400)"))
            else:
                raise self._index.transport.refusal(status, error)
        return conflicts + self.write(deletions)

    def _leave_out(self, operation: Operation, cause: str) -> Operation:
        """Report a refused page, and return the operation that deletes its earlier version."""
        self._warn(
            f"OpenSearch refused {one_line(operation.url, 300)}, which is left out of that index:"
            f" {cause}. `spinrag reindex` sends it again."
        )
        return replace(operation, document=None)

    def _warn(self, message: str) -> None:
        self._warnings += 1
        if self._warnings <= MAX_WARNINGS:
            log.warning(message)


def _characters(field: str | list[str]) -> int:
    return len(field if isinstance(field, str) else "\n".join(field))


def _cut(field: str | list[str], limit: int) -> str | list[str]:
    return field[:limit] if isinstance(field, str) else "\n".join(field)[:limit].splitlines()
