"""Check that pywb replays an archive, both from its own index and from ours."""

import json
import random
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

from bench.harness.archiving import expect_same, file_at
from bench.harness.sites import Site
from tests.support import programs
from tests.support.programs import BenchError

PORT = 8090
SAMPLE = 1000  # pywb takes some 10 ms for each


def place_of(line: bytes) -> tuple[str, str, int, int]:
    fields = json.loads(line.split(b" ", 2)[2])
    return fields["url"], fields["filename"], int(fields["offset"]), int(fields["length"])


def check(venv: Path, archive: Path, served: Sequence[Site], scratch: Path) -> Iterator[str]:
    manager, warcs = venv / "bin/wb-manager", sorted(archive.glob("*.warc.gz"))
    theirs, ours = (scratch / "collections" / name for name in ("theirs", "ours"))
    for collection in (theirs, ours):
        programs.output([manager, "init", collection.name], cwd=scratch)
    programs.output([manager, "add", theirs.name, *warcs], cwd=scratch)
    for warc in warcs:
        (ours / "archive" / warc.name).symlink_to(warc)
    shutil.copy(archive / "index.cdxj", ours / "indexes")
    their_lines, lines = (
        (c / "indexes/index.cdxj").read_bytes().splitlines() for c in (theirs, ours)
    )
    expect_same(
        "Our index against pywb's",
        *(set(map(_key_time_and_place, some)) for some in (their_lines, lines)),
    )
    yield f"pywb's own index has the same {len(lines):,} keys, times and places as ours."

    sample = _sample(lines, served)
    command = [venv / "bin/wayback", "-b", "127.0.0.1", "-p", str(PORT)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=scratch, stdout=quiet, stderr=quiet) as server:
        try:
            if not programs.starts_listening(server, "127.0.0.1", PORT):
                raise BenchError("pywb did not start.")
            for collection in (theirs, ours):
                for url, time, file in sample:
                    if _replayed(f"{collection.name}/{time}id_/{url}") != file.read_bytes():
                        raise BenchError(f"From {collection.name}, pywb gives another {url}.")
        finally:
            server.kill()
    yield f"It replays {len(sample):,} random files byte for byte, from either index."


def _key_time_and_place(line: bytes) -> tuple[object, ...]:
    return *line.split(b" ", 2)[:2], *place_of(line)


def _sample(lines: Sequence[bytes], served: Sequence[Site]) -> list[tuple[str, str, Path]]:
    """Pick random files, except those that share an index key, such as a.html and A.html."""
    files = {}
    for line in lines:
        key, time, fields = line.decode().split(" ", 2)
        url = json.loads(fields)["url"]
        if json.loads(fields)["status"] == "200" and (file := file_at(url, served)):
            files[key, file] = (url, time, file)
    shared = Counter(key for key, _ in files)
    plain = [found for (key, _), found in files.items() if shared[key] == 1]
    return random.sample(plain, min(SAMPLE, len(plain)))


def _replayed(path: str) -> bytes:
    try:
        with urlopen(f"http://127.0.0.1:{PORT}/{path}", timeout=60) as answer:
            return answer.read()
    except HTTPError as error:
        raise BenchError(f"pywb answers {error.code} for {path}.") from None
