"""Fixtures for tests that recrawl a site or read its archive."""

import time
from dataclasses import dataclass

import pytest
from warcio.archiveiterator import ArchiveIterator


@dataclass
class Record:
    type: str
    url: str
    fields: dict[str, str]
    head: str
    payload: bytes


@pytest.fixture
def warc(collection):
    """`warc(url)` is the answers for a URL as warcio reads them, and `warc()` every record."""

    def read(url=None):
        records = []
        for path in sorted((collection.path / "archive").glob("*.warc.gz")):
            with path.open("rb") as file:
                for record in ArchiveIterator(file, check_digests="raise"):
                    fields = dict(record.rec_headers.headers)
                    head = record.http_headers.to_str() if record.http_headers else ""
                    target = fields.get("WARC-Target-URI", "")
                    payload = record.raw_stream.read()
                    records.append(Record(record.rec_type, target, fields, head, payload))
        return [r for r in records if url is None or (r.url == url and r.type != "request")]

    return read


@pytest.fixture
def move_clock(monkeypatch):
    """`move_clock(days)` sets this process's wall clock forward, or back."""
    real, offset = time.time, [0.0]
    monkeypatch.setattr(time, "time", lambda: real() + offset[0])

    def move(days):
        offset[0] += days * 86400

    return move


@pytest.fixture
def texts(collection):
    """`texts()` is the text of each indexed page, by URL."""
    return lambda: {record.url: record.text for record in collection.export()}


@pytest.fixture
def recrawl(collection):
    """`recrawl()` visits every page, and gives what it found by URL."""

    def run(**options):
        collection.recrawl(**{"all": True, **options})
        return {change.url: change.kind for change in collection.changes().changes}

    return run
