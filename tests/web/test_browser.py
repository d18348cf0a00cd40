"""The pages, in Chromium."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.programs import require
from tests.server import PATIENCE_SECONDS, Gate
from tests.server import page as html
from tests.web.client import TOKEN
from tests.web.conftest import MARKUP, ODD_PATH
from tests.web.sealed import SealedNetwork

QUIET = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
           --disable-component-update --disable-sync --no-proxy-server""".split()

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="module")
def network():
    require("chromium")
    with SealedNetwork() as network:
        yield network


@pytest.fixture(scope="module")
def browser(network, tmp_path_factory):
    launcher = network.launcher(require("chromium"), tmp_path_factory.mktemp("bin") / "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=launcher, args=QUIET)


@pytest.fixture(scope="module")
def home(network, crawled):
    return network.serve(crawled.path)


@contextmanager
def opened(browser, **options):
    """A tab that must run no foreign script, break no policy and ask nothing of another host."""
    faults = []
    with browser.new_context(**options) as context:
        tab = context.new_page()
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        tab.on("pageerror", lambda error: faults.append(error.message))
        tab.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        tab.on("request", lambda r: urlsplit(r.url).hostname == "127.0.0.1" or faults.append(r.url))
        yield tab
    assert faults == []


@pytest.fixture(scope="module")
def tab(browser):
    with opened(browser) as tab:
        yield tab


def hostile_views(site):
    url = urlencode({"url": site / ODD_PATH})
    typed = urlencode(dict.fromkeys(("q", "word", "site", "url"), MARKUP))
    return ["?q=venom", f"page?{url}", f"why?{url}", f"?{typed}", f"words?{typed}", f"why?{typed}"]


def test_a_search_by_keyboard_alone(tab, home, site):
    tab.goto(home)
    expect(tab.get_by_role("combobox")).to_be_focused()
    tab.keyboard.type("funn")
    expect(tab.get_by_role("option").first).to_have_text("funnel")
    tab.keyboard.press("ArrowDown")
    expect(tab.get_by_role("combobox")).to_have_value("funnel")
    tab.keyboard.press("Escape")
    expect(tab.get_by_role("combobox")).to_have_value("funn")
    tab.keyboard.type("e")
    expect(tab.get_by_role("listbox")).to_be_visible()
    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("Enter")
    tab.wait_for_url("**/?q=funnel")
    expect(tab.locator("mark").first).to_have_text("funnel")
    tab.keyboard.press("j")
    expect(tab.locator(":focus")).to_have_attribute("href", site / "funnel")
    tab.keyboard.press("/")
    expect(tab.get_by_role("combobox")).to_be_focused()


def test_correction_paging_filters_and_page_view_need_no_script(browser, home):
    with opened(browser, java_script_enabled=False) as tab:

        def follow(name):
            tab.get_by_role("link", name=re.compile(f"^{name}")).first.click()

        hits = tab.get_by_role("article")
        tab.goto(home)
        tab.get_by_role("searchbox").fill("sillk")
        tab.keyboard.press("Enter")
        follow("silk")
        expect(hits).to_have_count(10)
        follow("Next")
        expect(hits).to_have_count(5)
        follow("Dutch")
        expect(hits).to_have_count(1)
        follow("English")
        expect(tab.get_by_role("searchbox")).to_have_value("silk lang:nl lang:en")
        follow("Dutch")
        expect(tab.get_by_role("searchbox")).to_have_value("silk lang:en")

        tab.goto(home + "?q=title:orb")
        follow("Text, words and links")
        expect(tab.locator("#text")).to_contain_text("The orb silk of orb weavers.")
        expect(tab.locator("#links-in")).to_contain_text("round webs")
        follow("orb$")
        expect(tab.get_by_role("link", name="Orb webs")).to_be_visible()


def test_crawled_and_typed_markup_stays_text(tab, home, site):
    for view in hostile_views(site):
        tab.goto(home + view)
        assert "<script>" in tab.locator("main").inner_text(), view
        assert "\u202e" not in tab.content()
        assert tab.locator("main :is(img, script), [onerror], [onclick], [style]").count() == 0
        assert set(tab.evaluate("[...document.links].map(link => link.protocol)")) == {"http:"}
    tab.goto(home + "?q=venom")
    expect(tab.locator("a.hit")).to_have_text(MARKUP)
    tab.goto(home + "why?url=javascript:alert(6)")
    assert tab.locator("a[href^=javascript]").count() == 0


def test_every_view_fits_a_phone_and_follows_its_dark_mode(browser, home, site):
    phone = {"viewport": {"width": 340, "height": 700}, "color_scheme": "dark"}
    with opened(browser, **phone) as tab:
        for view in ["", "?q=silk", "words", "dashboard", "connect", *hostile_views(site)[:3]]:
            tab.goto(home + view)
            assert tab.evaluate("document.documentElement.scrollWidth") <= 340, view
        colour = tab.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        assert max(map(int, re.findall(r"\d+", colour))) < 50


def test_the_dashboard_shows_errors_and_traps_and_answers_why(tab, home, site):
    tab.goto(home + "dashboard")
    expect(tab.locator("#errors")).to_contain_text("/lost")
    expect(tab.locator("#traps")).to_contain_text("--allow-trap")
    expect(tab.locator("#hosts")).to_contain_text("127.0.0.2")
    tab.get_by_label("URL to explain").fill(site / "secret")
    tab.keyboard.press("Enter")
    expect(tab.locator(".answer")).to_contain_text("Disallow: /secret")


def test_behind_a_token_the_dashboard_follows_a_crawl(tab, network, serve, crawl, collection):
    gate = Gate(html("late"))
    site = serve({"/": html("early", "/late"), "/late": gate})
    with ThreadPoolExecutor() as background:
        run = background.submit(crawl, site.url)
        try:
            gate.wait_for_request()
            home = network.serve(collection.path, "--host", "0.0.0.0", "--token", TOKEN)
            tab.goto(home + "dashboard")
            tab.get_by_label("Token").fill(TOKEN)
            tab.keyboard.press("Enter")
            expect(tab.locator("#headline")).to_contain_text("Crawling")
            expect(tab.locator("#indexed strong")).to_have_text("1")
            tab.get_by_label("URL to explain").fill("half typed")
        finally:
            gate.open()
        run.result()
    expect(tab.locator("#headline")).to_contain_text("Finished")
    expect(tab.locator("#indexed strong")).to_have_text("2")
    expect(tab.get_by_role("img", name="Requests over time")).to_be_visible()
    expect(tab.get_by_label("URL to explain")).to_have_value("half typed")


def test_the_snippet_puts_a_box_with_suggestions_on_another_site(tab, network, crawled, tmp_path):
    home = network.serve(crawled.path, "--public", "--name", "localhost")
    tab.goto(home + "connect")
    (tmp_path / "index.html").write_text("<!doctype html>" + tab.locator("#snippet").inner_text())
    tab.goto(network.serve_files(tmp_path))
    tab.get_by_role("combobox").fill("funn")
    tab.get_by_role("option", name="funnel", exact=True).click()
    expect(tab).to_have_url(home + "?q=funnel")
    expect(tab.locator("a.hit")).to_have_text("Funnel webs")
