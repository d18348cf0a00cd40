"""Just enough of OpenSearch's REST interface: one index, its mapping, and bulk writes."""

import base64
import json
import os
import time
import urllib.request
from collections.abc import Sequence
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit

from spinrag.model.errors import SpinragError
from spinrag.model.text import one_line, without_logins
from spinrag.store.outages import tell_of_waiting

REQUEST_SECONDS = 120
MAX_PAUSE_SECONDS = 5
_BUSY = (429, 502, 503, 504)
_HARMLESS = (404, 409)  # deleted already, or another feeder has sent a later version

_KEYWORD = {"type": "keyword", "ignore_above": 4096}
_WORDS = {"type": "text", "analyzer": "words"}
_PROSE = _WORDS | {"fields": {"english": {"type": "text", "analyzer": "english"}}}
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
        "properties": {
            "url": _KEYWORD | {"fields": {"words": {"type": "text", "analyzer": "simple"}}},
            **dict.fromkeys(("host", "language", "filetype", "content_type"), _KEYWORD),
            **dict.fromkeys(("title", "text"), _PROSE),
            **dict.fromkeys(("headings", "description"), _WORDS),
            **{name: {"type": "date"} for name in ("date", "fetched_at")},
            **{name: {"type": "long"} for name in ("size", "depth")},
            "private": {"type": "boolean"},
        },
    },
}

Action = tuple[dict[str, Any], ...]
"""The lines of one operation in a bulk request."""


class _BusyError(Exception):
    pass


class _Stay(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: object) -> None:
        """A redirect would take the login along."""


class OpenSearch:
    def __init__(self, url: str, patience: float = 0) -> None:
        """It waits `patience` seconds for a server that is away or overloaded."""
        self.url = without_logins(url)
        self._patience = patience
        self._opener = urllib.request.build_opener(_Stay)
        self._headers = {"Content-Type": "application/json"}
        login = unquote(urlsplit(url).netloc.rpartition("@")[0])
        if login := login or os.environ.get("SPINRAG_INDEX_LOGIN", ""):
            self._headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()

    def prepare(self, owner: str) -> str:
        """Make the index unless it is there. Gives its id, which an earlier one did not have.

        It takes one collection: the versions of another's pages would keep ours out.
        """
        if (found := self._ask("GET", "", excused="index_not_found")) is None:
            self._ask("PUT", "", json.dumps(DEFINITION), excused="resource_already_exists")
            found = self._ask("GET", "")
        try:
            ids = sorted(index["settings"]["index"]["uuid"] for index in found.values())
            notes = [index["mappings"].get("_meta", {}) for index in found.values()]
        except (AttributeError, KeyError, TypeError):
            raise self._stranger() from None
        if not notes:
            raise self._stranger()
        if any(note.get("spinrag", owner) != owner for note in notes):
            raise SpinragError(
                f"{self.url} is fed by another collection: delete that index, or name another"
            )
        if "spinrag" not in notes[0]:
            self._ask("PUT", "/_mapping", json.dumps({"_meta": notes[0] | {"spinrag": owner}}))
        return " ".join(ids)

    def write(self, actions: Sequence[Action]) -> None:
        if actions:
            self._ask("POST", "/_bulk", "".join(json.dumps(x) + "\n" for a in actions for x in a))

    def refresh(self) -> None:
        self._ask("POST", "/_refresh")

    def _ask(self, method: str, path: str, body: str = "", excused: str | None = None) -> Any:
        """None for an error of the type that is `excused`. Every request can be made twice."""
        request = urllib.request.Request(self.url + path, body.encode() or None, self._headers)
        request.method = method
        started = time.monotonic()
        while True:
            try:
                return self._attempt(request, excused)
            except (_BusyError, OSError, HTTPException) as error:
                cause = one_line(str(getattr(error, "reason", error)), 300)
            if (waited := time.monotonic() - started) >= self._patience:
                raise SpinragError(f"cannot reach {self.url}: {cause}")
            if waited > MAX_PAUSE_SECONDS:
                tell_of_waiting(self.url, cause, self._patience)
            time.sleep(min(MAX_PAUSE_SECONDS, 0.1 + waited))

    def _attempt(self, request: urllib.request.Request, excused: str | None) -> Any:
        try:
            with self._opener.open(request, timeout=REQUEST_SECONDS) as response:
                answer = json.load(response)
        except HTTPError as error:
            with error:
                said = error.read(2000).decode(errors="replace")
            if excused and excused in said:
                return None
            raise self._refusal(error.code, said) from None
        except ValueError:
            raise self._stranger() from None
        for item in answer.get("items", ()) if isinstance(answer, dict) else ():
            [result] = item.values()
            if "error" in result and result["status"] not in _HARMLESS:
                raise self._refusal(result["status"], json.dumps(result["error"]))
        return answer

    def _refusal(self, status: int, said: str) -> Exception:
        if status in _BUSY:
            return _BusyError(f"it answers {status}")
        if status == 401:
            return SpinragError(f"{self.url} wants a login: set $SPINRAG_INDEX_LOGIN=NAME:PASSWORD")
        return SpinragError(f"{self.url} answered {status}: {one_line(said, 400)}")

    def _stranger(self) -> SpinragError:
        return SpinragError(f"{self.url} does not answer as an index of OpenSearch does")
