"""The blobs of the store."""

import pytest

from spinrag.store import compression


@pytest.mark.parametrize("packs_many", sorted({False, compression._HAS_MULTI_COMPRESS}))
def test_every_build_of_zstandard_gives_back_what_was_packed(monkeypatch, packs_many):
    monkeypatch.setattr(compression, "_HAS_MULTI_COMPRESS", packs_many)
    items = [b"silk " * 100, b"", b"web"]
    packed = compression.compress_all(items)
    assert list(map(compression.decompress, packed)) == items
    assert len(packed[0]) < len(items[0])
