"""Reading bodies, and remembering the latest: a third of a real site can be copies."""

from collections import OrderedDict
from hashlib import sha256

from spinrag.extract.formats import Reader
from spinrag.model.document import Reading, UnreadableError
from spinrag.model.response import Response
from spinrag.model.text import one_line

DIGEST_BYTES = 16
REMEMBERED_BYTES = 30_000_000  # of the bodies; what is kept of them is about as large


class Readings:
    def __init__(self) -> None:
        self._recent: OrderedDict[tuple[bytes, Reader, str], tuple[Reading, int]] = OrderedDict()
        self._size = 0

    def read(self, response: Response, reader: Reader) -> tuple[bytes, Reading]:
        """The digest of the body, and what the body says."""
        body, charset = response.body, response.headers.charset
        digest = sha256(body).digest()[:DIGEST_BYTES]
        key = (digest, reader, charset)
        if key in self._recent:
            self._recent.move_to_end(key)
            return digest, self._recent[key][0]
        try:
            reading = reader(body, charset)
        except UnreadableError:
            raise
        except Exception as error:  # a fault in a reader costs that page alone
            raise UnreadableError(f"its reader failed: {one_line(repr(error), 200)}") from error
        size = len(body) + 200 * len(reading.references) + 1000
        self._recent[key] = (reading, size)
        self._size += size
        while self._size > REMEMBERED_BYTES:
            self._size -= self._recent.popitem(last=False)[1][1]
        return digest, reading
