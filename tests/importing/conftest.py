from collections.abc import Callable
from itertools import count
from pathlib import Path

import pytest

from tests.ftp_servers import pyftpdlib, real_ftp
from tests.gopher.conftest import dig
from tests.importing.warcs import packed

__all__ = ["dig", "pyftpdlib", "real_ftp"]


@pytest.fixture
def warc(tmp_path: Path) -> Callable[..., Path]:
    """`warc(*records)` is a new file with these, each in a gzip member."""
    numbers = count()

    def write(*records: bytes) -> Path:
        path = tmp_path / f"{next(numbers)}.warc.gz"
        path.write_bytes(packed(*records))
        return path

    return write
