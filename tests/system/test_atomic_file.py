"""Replacing a file in one step, and leaving no draft behind."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from spinrag.export.output import replace_file
from spinrag.system import atomic_file

WRITE_AND_WAIT = """
import os, sys
from pathlib import Path
from spinrag.export.output import replace_file
if sys.argv[2] == "named":
    vars(os).pop("O_TMPFILE", None)
with replace_file(Path(sys.argv[1])) as file:
    file.write(b"half" * 10_000)
    print("writing", flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("kind", ["unnamed", "named"])
def test_a_killed_export_leaves_the_old_file_and_no_draft(monkeypatch, tmp_path, kind):
    if kind == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    elif not hasattr(os, "O_TMPFILE"):
        pytest.skip("this system has no unnamed files")
    old, other = tmp_path / "old", tmp_path / "other"
    old.write_bytes(b"old")
    command = [sys.executable, "-c", WRITE_AND_WAIT, old, kind]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as export:
        assert export.stdout.readline().strip() == b"writing"
        with replace_file(other) as file:  # which must leave the draft of a running export alone
            file.write(b"first")
        export.kill()
        export.wait()
    assert len(list(tmp_path.iterdir())) == (3 if kind == "named" else 2)
    with replace_file(other) as file:
        file.write(b"second")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == {
        old: b"old",
        other: b"second",
    }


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
    monkeypatch.setattr(atomic_file, "RETRIES", 2)
    with pytest.raises(PermissionError):
        atomic_file.atomic_replace(draft, path)
    assert path.read_bytes() == b"old"
    atomic_file.atomic_replace(draft, path)
    assert path.read_bytes() == b"new"
