"""Property tests of the parsers that a fetch uses."""

import gzip
import zlib
from contextlib import suppress

import brotli
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from spinrag.fetch.failures import FailureError
from spinrag.fetch.http.cookie_file import parse_cookie_file
from spinrag.fetch.http.cookies import CONTROL_CHARACTER, parse_set_cookie
from spinrag.fetch.http.framing import Chunked, split_head
from spinrag.fetch.http.head import parse_head
from spinrag.model.errors import UsageError
from spinrag.system.decompress import DecompressionError, unpack

seeded = settings(derandomize=True, deadline=None, database=None)

PACKERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": brotli.compress,
    "zstd": zstandard.compress,
}
labels = st.sampled_from(sorted(PACKERS))
words = st.text("abcXYZ019-_", min_size=1, max_size=8)


def jumbles(*parts: bytes) -> st.SearchStrategy[bytes]:
    return st.lists(st.sampled_from(parts) | st.binary(max_size=4), max_size=20).map(b"".join)


def dechunk(wire: bytes, step: int) -> tuple[bytes, bool]:
    body = Chunked()
    content = b"".join(body.feed(wire[at : at + step]) for at in range(0, len(wire), step))
    return content, body.has_ended


@seeded
@given(jumbles(b"HTTP/1.1 200", b"HTTP/1.1 100", b"\r\n", b"\n\n", b":", b"Content-Length:", b"7"))
def test_any_bytes_are_a_head_or_are_refused(data):
    assert 0 <= parse_head(data.split(b"\n"))[0] <= 999
    with suppress(FailureError):
        if head := split_head(data, is_all=True):
            assert data.endswith(head[1])
            assert not any(b"\0" in line or b"\r" in line for line in head[0])


@seeded
@given(st.lists(st.tuples(words, words)), st.sampled_from(["\r\n", "\n"]), st.binary())
def test_every_field_of_a_head_is_found_among_junk(fields, newline, body):
    lines = ["HTTP/1.1 404", *(f"junk{newline}{name}:  {value} " for name, value in fields), "", ""]
    wire = newline.join(lines).encode()
    head, rest = split_head(wire + body, is_all=False)
    status, headers = parse_head(head)
    assert (status, rest, split_head(wire[:-1], is_all=False)) == (404, body, None)
    for name, _ in fields:
        assert headers.all(name.lower()) == [v for n, v in fields if n.lower() == name.lower()]


@seeded
@given(st.lists(st.binary(min_size=1)), st.integers(1, 40), st.sampled_from([b"", b" ", b";a=b"]))
def test_chunks_join_up_however_they_arrive(chunks, step, extension):
    wire = b"".join(b"%X%s\r\n%s\r\n" % (len(chunk), extension, chunk) for chunk in chunks)
    assert dechunk(wire, step) == (b"".join(chunks), False)
    assert dechunk(wire + b"0\r\nTrailer: x\r\n\r\n", step) == (b"".join(chunks), True)


@seeded
@given(jumbles(b"1", b"0", b"f", b"-", b"\r\n", b";"), st.integers(1, 9))
def test_any_bytes_are_chunks_or_are_refused(wire, step):
    with suppress(FailureError):
        assert dechunk(wire, step) == dechunk(wire, len(wire) + 1)


@seeded
@given(labels, st.binary(), st.integers(1, 200), st.integers(1, 5000))
def test_what_was_packed_comes_back_or_is_seen_to_pass_the_limit(label, piece, times, limit):
    content = piece * times
    data, finished = unpack(PACKERS[label](content), label, limit)
    if len(content) <= limit:
        assert (data, finished) == (content, True)
    else:
        assert len(data) > limit and content.startswith(data)


@seeded
@given(labels, st.binary(min_size=1), st.integers(1, 30))
def test_a_packed_body_that_is_cut_short_is_never_finished(label, content, missing):
    with suppress(DecompressionError):
        assert not unpack(PACKERS[label](content)[:-missing], label, 9999).finished


@seeded
@given(st.lists(labels, max_size=4), jumbles(b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd", b"x\x9c", b"\0"))
def test_any_bytes_unpack_or_are_called_damaged(layers, data):
    with suppress(DecompressionError):
        unpacked = unpack(data, ", ".join(layers), 1000)
        assert len(unpacked.data) <= 1000 or not unpacked.finished


@seeded
@given(st.lists(st.tuples(words, words)), st.sampled_from(["\t", " ", " \t"]), st.booleans())
def test_every_cookie_in_a_file_is_read(pairs, gap, is_windows):
    lines = [gap.join([".a.test", "TRUE", "/", "false", "0", *pair]) for pair in pairs]
    text = "\ufeff" + "\r\n".join(lines) if is_windows else "\n".join(lines)
    assert [(cookie.name, cookie.value) for cookie in parse_cookie_file(text.encode())] == pairs


@seeded
@given(jumbles(b"a.test\tTRUE\t/\tTRUE\t0\t", b"\t", b"\n", b"#HttpOnly_", b"\xff\xfe", b"x"))
def test_no_cookies_file_can_break_a_header_line(data):
    with suppress(UsageError):
        assert not any(CONTROL_CHARACTER.search(cookie.pair) for cookie in parse_cookie_file(data))


@seeded
@given(
    jumbles(b"s=1", b"; Domain=", b"a.test", b".", b"; Max-Age=", b"; Expires=1 Jan ", b"99 0:0")
)
def test_no_set_cookie_header_reaches_another_site(header):
    cookie = parse_set_cookie(header.decode("latin-1"), "http://www.a.test/")
    assert cookie is None or (cookie.is_for("www.a.test") and not cookie.is_for("b.test"))
