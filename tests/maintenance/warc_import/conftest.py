from collections.abc import Callable
from itertools import count
from pathlib import Path

import pytest

from tests.maintenance.warc_import.warcs import packed


@pytest.fixture
def warc(tmp_path: Path) -> Callable[..., Path]:
    """Return a function that writes records to a new file, each in a gzip member."""
    numbers = count()

    def write(*records: bytes) -> Path:
        path = tmp_path / f"{next(numbers)}.warc.gz"
        path.write_bytes(packed(*records))
        return path

    return write
