"""Reads and writes objects under s3://bucket/prefix. Keys and endpoint come from $AWS_*."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from spinrag.model.errors import SpinragError, cluster_extra
from spinrag.model.text import one_line

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

READ_BYTES = 1 << 18  # the size of one request, in which most records fit
PROBE = ".spinrag-probe"

# The first of these that is set counts, as in AWS's own tools.
_ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")


class Bucket:
    """The objects under one prefix. A failed request raises SpinragError."""

    def __init__(self, url: str, retries: int = 10) -> None:
        with cluster_extra("--archive-to"):
            from obstore.store import S3Store

        self.url = url
        endpoint = next(filter(None, map(os.environ.get, _ENDPOINT_VARIABLES)), "")
        with self._reporting_errors("use"):
            self._store: Any = S3Store.from_url(
                url,
                config={"endpoint": endpoint} if endpoint else None,
                client_options={
                    "allow_http": endpoint.lower().startswith("http://"),
                    "timeout": timedelta(minutes=5),
                },
                retry_config={"max_retries": retries},
            )

    def check(self) -> None:
        """Raise SpinragError if the bucket cannot be written, before a crawl has filled a file."""
        self.put(PROBE, b"")
        with suppress(SpinragError):  # some keys may only add objects
            self.delete(PROBE)

    def put(self, name: str, content: bytes | Path) -> None:
        with self._reporting_errors("write to"):
            self._store.put(name, content)

    def create(self, name: str, data: bytes) -> bool:
        """Write an object unless it exists, in one step. Return False if it exists."""
        from obstore.exceptions import AlreadyExistsError, BaseError

        try:
            self._store.put(name, data, mode="create")
        except AlreadyExistsError:
            return False
        except (BaseError, OSError):  # not every server has conditional writes
            self.put(name, data)
        return True

    def open_if_readable(self, name: str) -> BinaryIO | None:
        """Open an object, or return None if it is missing or these keys may only write."""
        from obstore.exceptions import PermissionDeniedError, UnauthenticatedError

        with (
            self._reporting_errors(f"read {name} from"),
            suppress(FileNotFoundError, PermissionDeniedError, UnauthenticatedError),
        ):
            return self.open(name, self._store.head(name)["size"])
        return None

    def delete(self, name: str) -> None:
        with self._reporting_errors(f"delete {name} from"), suppress(FileNotFoundError):
            self._store.delete(name)

    def open(self, name: str, size: int) -> BinaryIO:
        return io.BufferedReader(_ObjectReader(self, name, size), READ_BYTES)

    def size(self, name: str) -> int | None:
        """Return the size of an object, or None if the bucket answers that it has none."""
        with self._reporting_errors(f"read {name} from"):
            try:
                return int(self._store.head(name)["size"])
            except FileNotFoundError:
                next(iter(self._store.list(chunk_size=1)), None)  # fails if there is no bucket
                return None

    def read(self, name: str, start: int, end: int) -> bytes:
        with self._reporting_errors(f"read {name} from"):
            return bytes(self._store.get_range(name, start=start, end=end))

    @contextmanager
    def _reporting_errors(self, action: str) -> Iterator[None]:
        from obstore.exceptions import BaseError

        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            cause = one_line(str(error).partition("\n\nDebug source")[0], 500)
            raise SpinragError(f"cannot {action} {self.url}: {cause}") from None


class _ObjectReader(io.RawIOBase):
    def __init__(self, bucket: Bucket, name: str, size: int) -> None:
        self._bucket, self._name, self._size, self._position = bucket, name, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        end = min(self._size, self._position + len(view))
        data = self._bucket.read(self._name, self._position, end) if end > self._position else b""
        view[: len(data)] = data
        self._position += len(data)
        return len(data)
