"""What a fetch gives."""

from collections.abc import Mapping
from dataclasses import dataclass

from spinrag.model.network.exchange import Exchange
from spinrag.model.records import record
from spinrag.model.schemes.ftp import is_ftp
from spinrag.model.verdict import Reason


@record
class Headers:
    fields: Mapping[str, list[str]]
    """Every value of each field, under its name in lower case."""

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
    url: str
    status: int
    headers: Headers
    body: bytes
    """Unpacked. Only its first bytes, or none, unless `whole`."""
    whole: bool
    address: str
    """The IP address that answered."""
    latency: float
    """Seconds from the request to the first byte."""
    duration: float
    """Seconds from the request to the last byte."""
    reply: str = ""
    """The server's own words, where `status` only translates those of another protocol."""
    exchange: Exchange | None = None

    @property
    def wording(self) -> str:
        return self.reply or f"HTTP {self.status}"

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_full_house(self) -> bool:
        """Whether the server would not have another connection, whatever it was for."""
        return self.status == 503 and is_ftp(self.url)

    @property
    def is_redirect(self) -> bool:
        return self.status in (301, 302, 303, 307, 308)

    @property
    def size(self) -> int | None:
        if self.whole:
            return len(self.body)
        length = self.headers.get("content-length")
        return int(length) if length.isdecimal() and len(length) < 19 else None


@dataclass(frozen=True, slots=True)
class Failure:
    """A fetch that gave no usable response."""

    reason: Reason
    detail: str
    exchange: Exchange | None = None
    """What had arrived, if it was to be copied."""
