"""A new document format takes one file, and one line in `FORMATS`."""

import pytest

from spinrag.extract.formats import FORMATS, DocumentFormat, Isolated, reader_for
from tests.support.servers.http import Reply

SUBRIP = DocumentFormat(Isolated("tests.extending.examples.subrip"), ["application/x-subrip"])

FILM = """\
1
00:00:01,000 --> 00:00:04,000
The <i>tarantula</i> waits
in her burrow.

2
00:00:05,000 --> 00:00:07,500
Night falls on the café.
""".replace("\n", "\r\n").encode()


@pytest.fixture(autouse=True)
def _register(monkeypatch):
    monkeypatch.setitem(FORMATS, "srt", SUBRIP)


@pytest.mark.parametrize(
    ("path", "media_type"),
    [
        ("/subtitles?film=1", "application/x-subrip"),
        ("/film.srt", "application/octet-stream"),
        ("/film.srt", "text/plain"),
    ],
)
def test_a_file_of_a_new_format_is_crawled_and_found(
    serve, crawl, found, records, path, media_type
):
    subtitles = Reply(200, {"Content-Type": media_type}, FILM)
    site = serve({"/": f'<a href="{path}">Subtitles</a>', path: subtitles})
    crawl(site.url)
    url = site.origin + path
    assert found("tarantula filetype:srt") == [url]
    assert records()[url].text == "The tarantula waits in her burrow.\nNight falls on the café."


def test_a_file_that_the_reader_refuses_is_reported(serve, crawl, fate):
    site = serve(
        {
            "/": '<a href="a.srt">Subtitles</a>',
            "/a.srt": Reply(200, {"Content-Type": "text/plain"}, b"No cues."),
        }
    )
    crawl(site.url)
    assert fate(site.url + "a.srt").endswith(" broken")


def test_a_new_format_may_be_binary_or_a_zip_file():
    for body in (bytes(100), b"PK\x03\x04" + bytes(100)):
        assert reader_for("application/x-subrip", body) is SUBRIP.reader
