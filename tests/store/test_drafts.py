"""Replacing a file where, as on Windows, a reader holds that up."""

from pathlib import Path

import pytest

from spinrag.store import drafts


def test_a_reader_is_waited_for_but_not_for_ever(monkeypatch, tmp_path):
    draft, path = tmp_path / "draft", tmp_path / "file"
    draft.write_bytes(b"new")
    path.write_bytes(b"old")
    refusals, replace = [PermissionError()] * 5, Path.replace

    def refusing(self: Path, target: Path) -> Path:
        if refusals:
            raise refusals.pop()
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr(drafts, "RETRIES", 2)
    with pytest.raises(PermissionError):
        drafts.put_in_place(draft, path)
    assert path.read_bytes() == b"old"
    drafts.put_in_place(draft, path)
    assert path.read_bytes() == b"new"
