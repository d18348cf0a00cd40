"""The blobs of the store."""

import pytest

from spinrag.store import packing


@pytest.mark.parametrize("packs_many", sorted({False, packing._PACKS_MANY}))
def test_every_build_of_zstandard_gives_back_what_was_packed(monkeypatch, packs_many):
    monkeypatch.setattr(packing, "_PACKS_MANY", packs_many)
    items = [b"silk " * 100, b"", b"web"]
    packed = packing.pack_all(items)
    assert list(map(packing.unpack, packed)) == items
    assert len(packed[0]) < len(items[0])
