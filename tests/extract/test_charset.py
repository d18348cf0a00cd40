"""From bytes to the right characters."""

from base64 import b64decode

import pytest

from spinrag.extract.charset import parse_html
from tests.support import cases
from tests.support.servers.http import Reply

RUSSIAN = "Паук плетёт паутину"
CHINESE = "蜘蛛结网"


def test_the_html5lib_encoding_cases_are_sniffed_as_browsers_do():
    all_cases = cases.load("encoding/html5lib-encoding.json")
    sniffed = {c["id"]: parse_html(b64decode(c["html_b64"]), "").encoding for c in all_cases}
    assert len(sniffed) == 82
    assert {id: name.lower() for id, name in sniffed.items()} == {
        case["id"]: case["encoding"].lower() for case in all_cases
    }


@pytest.mark.parametrize(
    ("charset", "head", "text", "codec"),
    [
        pytest.param("windows-1251", "", RUSSIAN, "utf-8-sig", id="mark over header"),
        pytest.param("koi8-r", "<meta charset=utf-8>", RUSSIAN, "koi8-r", id="header over meta"),
        pytest.param("nonsense", "<meta charset=koi8-r>", RUSSIAN, "koi8-r", id="unknown label"),
        pytest.param("iso-8859-1", "", "€ 5 café", "cp1252", id="latin-1 is windows-1252"),
        pytest.param("", "", RUSSIAN, "utf-8", id="undeclared UTF-8"),
        pytest.param("", "", RUSSIAN, "utf-16", id="UTF-16"),
        pytest.param(
            "",
            '<meta content="text/html; charset=koi8-r" http-equiv="Content-Type">',
            RUSSIAN,
            "koi8-r",
            id="content before http-equiv",
        ),
        pytest.param(
            "",
            '<meta httpequiv="ContentType" content="text/html; charset=gbk">',
            CHINESE,
            "gbk",
            id="misspelt declaration",
        ),
    ],
)
def test_a_served_page_is_stored_as_readable_text(
    serve, crawl, records, charset, head, text, codec
):
    media_type = f"text/html; charset={charset}" if charset else "text/html"
    site = serve({"/": Reply(200, {"Content-Type": media_type}, f"{head}<p>{text}".encode(codec))})
    crawl(site.url)
    assert records()[site.url].text == text


def test_a_link_has_its_path_in_utf8_and_its_query_in_the_encoding_of_the_page(serve, crawl):
    body = '<meta charset=windows-1252><a href="/é?q=é">x</a>'.encode("cp1252")
    site = serve({"/": Reply(200, {"Content-Type": "text/html"}, body)})
    crawl(site.url)
    assert site.pages == ["/", "/%C3%A9?q=%E9"]
