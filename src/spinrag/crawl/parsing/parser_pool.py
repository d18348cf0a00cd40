"""Parsing bodies, here or in a child process, with a cache: a third of a site can be duplicates."""

import asyncio
import time
from operator import itemgetter

from spinrag.crawl.parsing.document_process import DocumentProcess
from spinrag.crawl.parsing.parser_process import ParserProcess
from spinrag.extract.formats import Isolated, Reader
from spinrag.model.document import ParseResult, UnreadableError
from spinrag.model.text import one_line
from spinrag.model.visit import digest_of
from spinrag.system.bounded import BoundedCache
from spinrag.system.process import count_cores

REMEMBERED_BYTES = 32_000_000  # of the bodies; what is kept of them is about as large
SMALL_BYTES = 500_000  # every connection may have such a body in memory at once
# A parser process is started when parsing has taken this long, and this share of the time.
BUSY_SECONDS = 0.08
BUSY_SHARE = 0.25


class ParserPool:
    """Parses each distinct body once, and chooses the process that does it."""

    def __init__(self, timeout: float) -> None:
        self.documents = DocumentProcess(timeout)
        self._cache = BoundedCache[tuple[bytes, Reader, str], tuple[ParseResult, int]](
            REMEMBERED_BYTES, size_of=itemgetter(1)
        )
        self.has_spare_core = count_cores() > 1
        self._process: ParserProcess | None = None
        self._since, self._spent = time.monotonic(), 0.0

    def close(self) -> None:
        self.documents.close()
        if self._process:
            self._process.close()

    async def parse(self, reader: Reader, body: bytes, charset: str) -> tuple[bytes, ParseResult]:
        """Return the digest of the body and what it says. This may raise UnreadableError."""
        digest = digest_of(body)
        key = (digest, reader, charset)
        if known := self._cache.use(key):
            return digest, known[0]
        parsed = await self._parse(reader, body, charset)
        size = max(len(body), len(parsed.document.text)) + 200 * len(parsed.references) + 1000
        self._cache[key] = (parsed, size)
        if not self._process and self._needs_process():
            self._process = ParserProcess()
            await self._process.start()
        return digest, parsed

    async def _parse(self, reader: Reader, body: bytes, charset: str) -> ParseResult:
        if isinstance(reader, Isolated):
            return await self.documents.read(reader, body, charset)
        process = self._process if self.has_spare_core else None
        parsed = await process.read(reader, body, charset) if process else None
        if parsed or len(body) > SMALL_BYTES:
            return parsed or self._parse_here(reader, body, charset)
        # Yielding lets the pages that arrived together be parsed in a row, which is faster.
        await asyncio.sleep(0)
        parsed = self._parse_here(reader, body, charset)
        await asyncio.sleep(0)
        return parsed

    def _parse_here(self, reader: Reader, body: bytes, charset: str) -> ParseResult:
        started = time.monotonic()
        try:
            return reader(body, charset)
        except UnreadableError:
            raise
        except Exception as error:  # a fault in a reader costs that page alone
            raise UnreadableError(f"its parser failed: {one_line(repr(error), 200)}") from error
        finally:
            spent = time.monotonic() - started
            self._spent += min(spent, BUSY_SECONDS / 10)  # one page is no trend

    def _needs_process(self) -> bool:
        if self._spent < BUSY_SECONDS:
            return False
        share = self._spent / (time.monotonic() - self._since)
        self._since, self._spent = time.monotonic(), 0.0
        return share > BUSY_SHARE and self.has_spare_core
