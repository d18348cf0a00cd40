"""Which pages need a browser."""

import pytest

from spinrag.extract.html.app_shell import is_app_shell
from spinrag.extract.html.reader import read_html

SCRIPT = '<script src="/a.js"></script>'
PLEA = "<noscript>JavaScript is disabled on your browser.</noscript>"
MENU = "".join(f'<a href="/{n}">Department number {n}</a> ' for n in range(20))
PROSE = "Orb weavers rebuild their webs each night, and eat the old silk first. "


def judged(body: str) -> bool:
    source = f"<!doctype html><title>Spiders</title>{body}".encode()
    return is_app_shell(source, "", read_html(source, ""))


@pytest.mark.parametrize(
    "body",
    [
        "",
        '<div id="root"></div>',
        f"{PLEA}<div id=app></div>",
        "<app-root>Loading…</app-root>",
        "<x-shop></x-shop>",
        '<div class="page"><div class="spinner"></div>Loading, please wait</div>',
        '<a href="/">Home</a> <a href="/about">About</a><div id="stage"></div>',
        f"<header>{MENU}</header><main></main><footer>{PROSE * 5}</footer>",
        f'<h1>Shop</h1><p>{PROSE}</p><div id="__next"><img src="logo.png"></div>',
        '<div id="app"><p>Please enable JavaScript to continue.</p></div>',
        '<h1>Our products</h1><ul id="products"></ul>',
        '<div id="app"><h2>{{ item.name }}</h2> is what we have in stock at the moment</div>',
    ],
)
def test_a_frame_that_waits_for_its_text_is_a_shell_if_it_has_a_script(body):
    assert judged(body + SCRIPT)
    assert not judged(body)
    assert not judged(body + '<script type="application/ld+json">{}</script>')


@pytest.mark.parametrize(
    "body",
    [
        "<p>Call us.</p>",
        f"{PLEA}<h1>Uses of Spider</h1>No usage of Spider",
        f'<p>{PROSE}</p><div id="comments"></div>',
        f'<div id="root"><p>{PROSE}</p></div>',
        f'<p>{PROSE * 10}</p><div id="app"></div>',
        f'<h1>Index</h1>{MENU}<div id="top"></div>',
        '<a href="/a">One</a>',
        '<img src="web.jpg">',
        "<p>Write {{ name }} in a template.</p>",
    ],
)
def test_an_ordinary_page_with_a_script_is_none(body):
    assert not judged(body + SCRIPT)
