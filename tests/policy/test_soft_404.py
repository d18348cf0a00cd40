"""A "not found" page with status 200 is recognised, and a page that resembles one is not."""

# ruff: noqa: RUF001 - the titles are in many scripts

import pytest

from spinrag.policy.pages.soft_404 import is_soft_404
from spinrag.policy.traps.novelty import PageSample
from tests.support.servers.http import page

URL = "https://acme.example/some/page"
NEXT_JS = "404: This page could not be found"
ERROR_TITLES = f"""\
{NEXT_JS}
{NEXT_JS}.
404 - Page not found: /some/page | Nuxt
This page could not be found
404: Not found
404: NOT_FOUND
Page Not Found | My Site
404 | Site
404 - Not found
Page not found – Site
404 Not Found – Shop
Oops! That page can’t be found.
Site | Page not found
Site: Page not found
Site - Error 404
404
Error 404
Not Found
Error 404 (Not Found)
HTTP Status 404 – Not Found
404 - File or directory not found.
Page not found · GitHub Pages
Page not found at /some/page
Page not found (404)
Sorry, we couldn't find that page
Pagina niet gevonden - Winkel
Seite wurde nicht gefunden | Laden
Fehler 404
Page non trouvée
Erreur 404 : page introuvable
Página no encontrada
No se ha encontrado la página
Página não encontrada
Pagina non trovata
Sidan hittades inte
Nie znaleziono strony
SAYFA BULUNAMADI
Страница не найдена — Сайт
الصفحة غير موجودة
ページが見つかりません｜会社
页面不存在_网站
找不到页面
페이지를 찾을 수 없습니다""".splitlines()
REAL_TITLES = """\
How to fix a 404 not found error
404 Not Found: what it means
Room 404
Room 404 | Hotel
Peugeot 404
Peugeot | 404
404 Media
1404
Area codes 403-404
Lost and not found: a memoir
Not Found: A Memoir
Not Found (2019 film)
Designing a page not found screen
Fehler 404 beheben
Tag: 404
Error
Sorry""".splitlines()


@pytest.mark.parametrize("title", ERROR_TITLES)
def test_a_short_page_with_an_error_as_its_title_is_a_soft_404(title):
    assert is_soft_404(PageSample(URL, title, "Go to the home page."))


@pytest.mark.parametrize("title", REAL_TITLES)
def test_a_title_that_only_contains_such_words_is_real(title):
    assert not is_soft_404(PageSample(URL, title, "404\nThere is more to say."))


@pytest.mark.parametrize(
    ("title", "text", "expected"),
    [
        ("Acme", "Page not found\nGo home", True),
        ("Acme", "404\nThis page could not be found.", True),
        ("Acme", "Oops! That page can't be found. Try a search.", True),
        ("Acme", "The page you are looking for does not exist.", True),
        ("", "404", True),
        ("Acme | The best tools for every maker", "Seite nicht gefunden", True),
        ("Acme | 404", "Page not found", True),
        ("Acme", "404\nA double room with a view", False),
        ("Acme", "Page not found errors are common.", False),
        ("Acme", "Our news\nPage not found", False),
        ("Fixing a 404", "404 Not Found\nis what you see.", False),
        ("Why does my router show me this?", "Page not found", False),
        ("Acme", "", False),
    ],
)
def test_the_first_line_decides_under_the_name_of_a_site(title, text, expected):
    assert is_soft_404(PageSample(URL, title, text)) is expected


def test_a_long_page_about_the_error_is_real():
    assert not is_soft_404(PageSample(URL, "404 Not Found - HTTP | MDN", "It means this. " * 50))


@pytest.mark.parametrize(
    "path", ["Status/404", "terms/not-found", "wiki/HTTP_404", "NotFound", "page-non-trouv%C3%A9e"]
)
def test_a_short_page_whose_url_names_the_error_is_real(path):
    assert not is_soft_404(PageSample(f"https://a.example/{path}", "404 Not Found", "A status."))


def test_a_page_that_is_served_like_a_file_needs_a_clear_message():
    titles = ("404", "Not Found", "404 - Not found", NEXT_JS)
    found = [is_soft_404(PageSample(URL, title, is_static=True)) for title in titles]
    assert found == [False, False, True, True]


def test_a_crawl_keeps_a_soft_404_out_of_search(serve, crawl, found):
    pages = {"/gone": page("silk", title=NEXT_JS), "/room": page("silk bed", title="Room 404")}
    site = serve({"/": page("Home", *pages), **pages})
    crawl(site.url)
    assert found("silk") == [site / "room"]
