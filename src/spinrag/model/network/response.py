"""The results of a fetch: a response or a failure."""

from collections.abc import Mapping
from dataclasses import dataclass

from spinrag.model.network.exchange import Exchange
from spinrag.model.records import record
from spinrag.model.schemes.registry import scheme_for
from spinrag.model.verdict import Flag, Reason, State, Verdict


@record
class Headers:
    """The header fields of a response."""

    fields: Mapping[str, list[str]]
    """It holds every value of each field, under the field's name in lower case."""

    def get(self, name: str) -> str:
        values = self.fields.get(name)
        return values[-1] if values else ""

    def all(self, name: str) -> list[str]:
        return self.fields.get(name, [])

    @property
    def media_type(self) -> str:
        return self.get("content-type").partition(";")[0].partition(",")[0].strip().lower()

    @property
    def charset(self) -> str:
        value = self.get("content-type").lower().partition("charset=")[2]
        return value.partition(";")[0].partition(",")[0].strip("\"' \t")


@record
class Response:
    """The answer of a server. Other protocols are translated into HTTP's status and headers."""

    url: str
    status: int
    headers: Headers
    body: bytes
    """It is decompressed. Unless `is_complete` is true, it holds only the first bytes, or none."""
    is_complete: bool
    address: str
    """This is the IP address that answered."""
    latency: float
    """It counts the seconds from the request to the first byte."""
    duration: float
    """It counts the seconds from the request to the last byte."""
    reply: str = ""
    """This is the server's own message, if `status` is translated from another protocol."""
    exchange: Exchange | None = None

    @property
    def status_text(self) -> str:
        return self.reply or f"HTTP {self.status}"

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_too_many_connections(self) -> bool:
        """Return whether the server refused the connection because it has too many."""
        return self.status == 503 and scheme_for(self.url).limits_connections

    @property
    def is_redirect(self) -> bool:
        return self.status in (301, 302, 303, 307, 308)

    @property
    def size(self) -> int | None:
        if self.is_complete:
            return len(self.body)
        length = self.headers.get("content-length")
        return int(length) if length.isdecimal() and len(length) < 19 else None


@dataclass(frozen=True, slots=True)
class Failure:
    """A fetch that gave no usable response."""

    reason: Reason
    detail: str
    exchange: Exchange | None = None
    """It holds what had arrived, if the response was being recorded."""
    subject: str = ""
    flag: Flag = Flag.NONE

    def verdict(self, state: State) -> Verdict:
        return Verdict(state, self.reason, self.detail, self.subject, self.flag)
