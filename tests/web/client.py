"""Talking to spinrag's server."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection
from subprocess import Popen
from urllib.parse import urlencode, urlsplit

from tests.support.servers.http import PATIENCE_SECONDS

TOKEN = "a-token-for-tests-only"
NAME = "search.example"


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.text)


class Client:
    """`client("/api/search", q="silk")`. It follows no redirect and keeps no cookie."""

    def __init__(self, url: str) -> None:
        self.url = url

    def __call__(
        self,
        path: str,
        headers: Mapping[str, str] | None = None,
        method: str = "GET",
        body: str | None = None,
        **parameters: object,
    ) -> Answer:
        target = f"{path}?{urlencode(parameters)}" if parameters else path
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=PATIENCE_SECONDS)
        try:
            connection.request(method, target, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()


def announced(process: Popen[str], words: str = "Serving at") -> str:
    """The URL that the command prints after these words."""
    said = ""
    for line in process.stderr:
        said += line
        if match := re.search(rf"{words}.*? (http://\S+)", line):
            return match[1]
    raise AssertionError(said)
