"""Reading menus."""

import pytest

from spinrag.extract.listings.gopher_menu import read_menu


def items(body):
    return [item[:3] for item in read_menu(body, "").items]


@pytest.mark.parametrize("end", [b"\r\n", b"\n", b"\r"])
@pytest.mark.parametrize("closing", [[], [b".", b"iAfter the end"]])
def test_every_line_is_kept_in_order(end, closing):
    lines = [
        b"i  Hello\t\terror.host\t1",
        b"No tabs",
        b"1Plus\t/a b\th\t70\t+",
        b"+Mirror\t/a\tm\t71",
        b"0No host\t/../b",
        b"3Broken\t\terror.host\t1",
        b"hWeb\tURL:http://w/#x\th\t70",
        b"hOld web\tGET /a\tw\t80",
        b"9a.zip       2024-Jan-01 10:00     1.2 KB\t/a.zip\th\t70",
    ]
    assert items(end.join(lines + closing)) == [
        ("", "  Hello", "info"),
        ("", "No tabs", "info"),
        ("gopher://h:70/1/a%20b", "Plus", "menu"),
        ("gopher://m:71/1/a", "Mirror", "menu"),
        ("/0/../b", "No host", "text"),
        ("", "Broken", "error"),
        ("http://w/#x", "Web", "link"),
        ("http://w:80/a", "Old web", "link"),
        ("gopher://h:70/9/a.zip", "a.zip", "binary"),
    ]


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        ("naïve café", "utf-8"),
        ("naïve café", "latin-1"),
        ("Grüße aus dem Café", "cp437"),
        ("╔════╗ BBS", "cp437"),
        ("Добро пожаловать в нашу библиотеку", "koi8-r"),
        ("ようこそ、私たちの図書館へ", "shift_jis"),
    ],
)
def test_labels_are_read_in_their_own_encoding(label, encoding):
    body = b"i%b\t\th\t1\r\ni\x1b[1m%b\t\th\t1\r\n" % (label.encode(encoding), "é".encode())
    assert read_menu(body, "").document.text == f"{label}\né"
