"""Looking for text in every file of a collection, and checking that its archive is whole."""

import gzip
import io
import json
import subprocess
import sys
import zipfile
from zlib import crc32

import zstandard
from warcio.archiveiterator import ArchiveIterator

from spinrag.store.compression import decompress
from tests.support.cli import require
from tests.support.sites.changing import article, tagged

ZSTANDARD_MAGIC = b"\x28\xb5\x2f\xfd"

# Runs a command, and kills it with SIGKILL just before a chosen operation on a file.
_KILLED_COMMAND = """
import os, re, runpy, signal, sys
event, pattern, skipped = sys.argv[1], sys.argv[2], int(sys.argv[3])
def watch(name, arguments):
    global skipped
    if name == event and re.search(pattern, str(arguments[0])):
        if not skipped:
            os.kill(os.getpid(), signal.SIGKILL)
        skipped -= 1
sys.addaudithook(watch)
sys.argv[1:] = sys.argv[4:]
runpy.run_module("spinrag", run_name="__main__")
"""


def killed(collection, database, point, *arguments):
    """Run a command until `point`: an audit event, a pattern for its file, and how many to skip.

    Return whether it was killed there, and did not end before.
    """
    command = [sys.executable, "-c", _KILLED_COMMAND, *map(str, (*point, *arguments))]
    command += ["-C", str(collection.path), *(["--database", database] if database else [])]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode in (0, -9), result.stderr
    return result.returncode == -9


def _unpacked(name, data):
    """Yield the bytes of a file, and all that is compressed inside them."""
    yield data
    if ".warc.gz" in name:
        yield gzip.decompress(data)
    for frame in data.split(ZSTANDARD_MAGIC)[1:]:
        try:
            yield zstandard.ZstdDecompressor().decompressobj().decompress(ZSTANDARD_MAGIC + frame)
        except zstandard.ZstdError:  # a blob that spans pages is found through the store below
            continue


def traces(collection, *words, bucket=None):
    """Return the places that hold any of `words`: files, the store's texts, and a WACZ export."""
    paths = [path for path in collection.path.rglob("*") if path.is_file()]
    places = {str(path.relative_to(collection.path)): path.read_bytes() for path in paths}
    places |= {f"bucket/{name}": data for name, data in (bucket or {}).items()}
    with collection._location.open() as db:
        blobs = db.rows("SELECT text, source FROM contents")
        places["contents"] = b"".join(decompress(blob) for row in blobs for blob in row)
        has_archive = db.rows("SELECT 1 FROM warcs")
    if has_archive:
        collection.export_to(output := io.BytesIO(), "wacz")
        with zipfile.ZipFile(output) as wacz:
            places |= {f"wacz/{name}": wacz.read(name) for name in wacz.namelist()}
    return sorted(
        name
        for name, data in places.items()
        if any(word.encode() in part for part in _unpacked(name, data) for word in words)
    )


def edition(path, word, head=""):
    """Return the route of an article that a recrawl takes for a static file, and asks only once."""
    day = 1 + crc32(word.encode()) % 28
    date = f"Mon, {day:02} Jan 2024 00:00:{len(word):02} GMT"
    return tagged(article(path, word, head=head), **{"Last-Modified": date})


def archive_files(collection):
    return {path.name: path.read_bytes() for path in (collection.path / "archive").iterdir()}


def assert_whole(files):
    """Check digests, that every revisit has its payload, and that the index finds each record."""
    full, revisits, answers, requests = {}, [], set(), []
    for data in (data for name, data in files.items() if name.endswith(".warc.gz")):
        gzip.decompress(data)
        for record in ArchiveIterator(io.BytesIO(data), check_digests="raise"):
            record.raw_stream.read()
            fields = record.rec_headers
            answers.add(fields["WARC-Record-ID"])
            if record.rec_type == "revisit":
                revisits.append(fields)
            elif record.rec_type == "request":
                requests.append(fields["WARC-Concurrent-To"])
            else:
                names = ("WARC-Target-URI", "WARC-Date", "WARC-Payload-Digest")
                full[fields["WARC-Record-ID"]] = [fields[name] for name in names]
    assert answers.issuperset(requests)
    for fields in revisits:
        names = ("WARC-Refers-To-Target-URI", "WARC-Refers-To-Date", "WARC-Payload-Digest")
        assert full[fields["WARC-Refers-To"]] == [fields[name] for name in names]
    for line in files["index.cdxj"].decode().splitlines():
        entry = json.loads(line.split(" ", 2)[2])
        data = files[entry["filename"]][int(entry["offset"]) :][: int(entry["length"])]
        assert f"WARC-Target-URI: {entry['url']}\r\n".encode() in gzip.decompress(data)


def assert_checkers_pass(collection):
    paths = sorted((collection.path / "archive").glob("*.warc.gz"))
    subprocess.run([require("gzip"), "-t", *paths], check=True)
    subprocess.run([sys.executable, "-m", "warcio.cli", "check", *paths], check=True)
