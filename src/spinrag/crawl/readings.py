"""Reading bodies, and remembering the latest: a third of a real site can be copies."""

import os
import time
from collections import OrderedDict
from hashlib import sha256

from spinrag.crawl.aide import Aide
from spinrag.extract.formats import Reader
from spinrag.model.document import Reading, UnreadableError
from spinrag.model.response import Response
from spinrag.model.text import one_line

DIGEST_BYTES = 16
REMEMBERED_BYTES = 12_000_000  # of the bodies; what is kept of them is about as large
# An aide is called in when reading has taken this long, and this share of the time.
AIDE_SECONDS = 0.08
AIDE_SHARE = 0.25


class Readings:
    def __init__(self) -> None:
        self._recent: OrderedDict[tuple[bytes, Reader, str], tuple[Reading, int]] = OrderedDict()
        self._size = 0
        self._aide: Aide | None = None
        self._since, self._spent = time.monotonic(), 0.0

    def close(self) -> None:
        if self._aide:
            self._aide.close()

    async def read(self, response: Response, reader: Reader) -> tuple[bytes, Reading]:
        """The digest of the body, and what the body says."""
        body, charset = response.body, response.headers.charset
        digest = sha256(body).digest()[:DIGEST_BYTES]
        key = (digest, reader, charset)
        if key in self._recent:
            self._recent.move_to_end(key)
            return digest, self._recent[key][0]
        reading = await self._aide.read(reader, body, charset) if self._aide else None
        reading = reading or self._read_here(reader, body, charset)
        self._remember(key, reading, len(body) + 200 * len(reading.references) + 1000)
        if not self._aide and self._needs_aide():
            self._aide = Aide()
            await self._aide.start()
        return digest, reading

    def _read_here(self, reader: Reader, body: bytes, charset: str) -> Reading:
        started = time.monotonic()
        try:
            return reader(body, charset)
        except UnreadableError:
            raise
        except Exception as error:  # a fault in a reader costs that page alone
            raise UnreadableError(f"its reader failed: {one_line(repr(error), 200)}") from error
        finally:
            self._spent += min(
                time.monotonic() - started, AIDE_SECONDS / 10
            )  # one page is no trend

    def _needs_aide(self) -> bool:
        if self._spent < AIDE_SECONDS:
            return False
        share = self._spent / (time.monotonic() - self._since)
        self._since, self._spent = time.monotonic(), 0.0
        return share > AIDE_SHARE and _cores() > 1

    def _remember(self, key: tuple[bytes, Reader, str], reading: Reading, size: int) -> None:
        if key not in self._recent:  # a copy may have been read meanwhile
            self._recent[key] = (reading, size)
            self._size += size
        while self._size > REMEMBERED_BYTES:
            self._size -= self._recent.popitem(last=False)[1][1]


def _cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1
