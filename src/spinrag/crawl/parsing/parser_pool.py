"""Reading bodies, and remembering the latest: a third of a real site can be copies."""

import asyncio
import time
from functools import partial
from hashlib import sha256
from operator import itemgetter

from spinrag.crawl.parsing.document_process import DocumentProcess
from spinrag.crawl.parsing.parser_process import ParserProcess
from spinrag.extract.formats import Isolated, Reader
from spinrag.extract.html.reader import read_html
from spinrag.model.document import ParseResult, Selection, UnreadableError
from spinrag.model.network.response import Response
from spinrag.model.options import Options
from spinrag.model.text import one_line
from spinrag.system.bounded import BoundedCache
from spinrag.system.process import cores

DIGEST_BYTES = 16
REMEMBERED_BYTES = 12_000_000  # of the bodies; what is kept of them is about as large
SMALL_BYTES = 500_000  # every connection may have such a body in memory at once
# An aide is called in when reading has taken this long, and this share of the time.
AIDE_SECONDS = 0.08
AIDE_SHARE = 0.25


class ParserPool:
    def __init__(self, options: Options) -> None:
        self.sandbox = DocumentProcess(options.timeout)
        self._read_selected: Reader | None = None
        if options.selection != Selection():
            self._read_selected = partial(read_html, selection=options.selection)
        self._recent = BoundedCache[tuple[bytes, Reader, str], tuple[ParseResult, int]](
            REMEMBERED_BYTES, size_of=itemgetter(1)
        )
        self.has_spare_core = cores() > 1
        self._aide: ParserProcess | None = None
        self._since, self._spent = time.monotonic(), 0.0

    def close(self) -> None:
        self.sandbox.close()
        if self._aide:
            self._aide.close()

    async def read(self, response: Response, reader: Reader) -> tuple[bytes, ParseResult]:
        """The digest of the body, and what the body says without selectors."""
        body, charset = response.body, response.headers.charset
        digest = sha256(body).digest()[:DIGEST_BYTES]
        key = (digest, reader, charset)
        if known := self._recent.use(key):
            return digest, known[0]
        reading = await self._read_anew(reader, body, charset)
        size = max(len(body), len(reading.document.text)) + 200 * len(reading.references) + 1000
        self._recent[key] = (reading, size)
        if not self._aide and self._needs_aide():
            self._aide = ParserProcess()
            await self._aide.start()
        return digest, reading

    async def selected(self, response: Response, whole: ParseResult) -> ParseResult:
        """What the selectors leave of a page. That is for search: the crawl goes by the whole."""
        if not self._read_selected or whole.document.filetype != "html":
            return whole
        try:
            return (await self.read(response, self._read_selected))[1]
        except UnreadableError:
            return whole

    async def _read_anew(self, reader: Reader, body: bytes, charset: str) -> ParseResult:
        if isinstance(reader, Isolated):
            return await self.sandbox.read(reader, body, charset)
        aide = self._aide if self.has_spare_core else None
        reading = await aide.read(reader, body, charset) if aide else None
        if reading or len(body) > SMALL_BYTES:
            return reading or self._read_here(reader, body, charset)
        # Pages that came together pass each stage together: it suits the processor's caches.
        await asyncio.sleep(0)
        reading = self._read_here(reader, body, charset)
        await asyncio.sleep(0)
        return reading

    def _read_here(self, reader: Reader, body: bytes, charset: str) -> ParseResult:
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
        return share > AIDE_SHARE and self.has_spare_core
