"""Builds WARC files as other tools write them."""

import gzip
from base64 import b32encode
from hashlib import sha1

from tests.support.servers.http import Reply

SITE = "http://old.invalid/"


def record(type: str, url: str, block: bytes = b"", day: int = 1, **fields: str) -> bytes:
    """`fields` are named without `WARC-`, as in `Refers_To`."""
    named = {
        "Record_ID": f"<urn:x:{sha1(block).hexdigest()}>",
        "Date": f"2020-01-{day:02}T10:00:00Z",
        **fields,
    }
    lines = ["WARC/1.0", f"WARC-Type: {type}", f"WARC-Target-URI: {url}"]
    lines += [f"WARC-{name.replace('_', '-')}: {value}" for name, value in named.items()]
    lines += [f"Content-Length: {len(block)}", "", ""]
    return "\r\n".join(lines).encode() + block + b"\r\n\r\n"


def response(url: str, answer: str | bytes | Reply, day: int = 1, **fields: str) -> bytes:
    """`answer` is as a route of the test server, and `url` may be a path on SITE."""
    reply = Reply(body=answer) if isinstance(answer, str) else answer
    block = reply if isinstance(reply, bytes) else reply.encode(url)
    return record("response", url if ":" in url else SITE + url, block, day, **fields)


def digest(body: str) -> str:
    return "sha1:" + b32encode(sha1(body.encode()).digest()).decode()


def packed(*records: bytes) -> bytes:
    return b"".join(map(gzip.compress, records))
