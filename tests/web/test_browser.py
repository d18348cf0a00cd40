"""The pages, in Chromium."""

import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.servers.http import Gate, wait_until
from tests.support.servers.http import page as html
from tests.web.browser import QUIET, opened
from tests.web.client import TOKEN
from tests.web.conftest import MARKUP, ODD_PATH

pytestmark = [pytest.mark.slow, pytest.mark.sqlite]


@pytest.fixture(scope="module")
def link(network, crawled):
    """It has a token, because the collection holds a page from behind a password."""
    return network.serve(crawled.path)


@pytest.fixture(scope="module")
def home(link, tab):
    tab.goto(link)
    return link.partition("?")[0]


@pytest.fixture(scope="module")
def tab(browser):
    with opened(browser) as tab:
        yield tab


def hostile_views(site):
    url = urlencode({"url": site / ODD_PATH})
    typed = urlencode(dict.fromkeys(("q", "word", "site", "url"), MARKUP))
    listed = urlencode(dict.fromkeys(("text", "host", "pattern"), MARKUP))
    return [
        "?q=venom",
        f"page?{url}",
        f"why?{url}",
        f"?{typed}",
        f"words?{typed}",
        f"why?{typed}",
        f"urls?{listed}",
        "urls?reason=protocol",  # these were found on the page with the odd path
    ]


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


@pytest.mark.parametrize("start", ["", "?q=dome"])
def test_results_show_while_typing_and_make_one_entry_in_the_history(tab, home, start):
    box, hits = tab.get_by_role("combobox"), tab.locator("a.hit")
    tab.goto(home + start)
    before = hits.all_inner_texts()
    box.fill("orb")
    expect(hits).to_have_text(["Orb webs"])
    box.fill("funnel")
    expect(hits).to_have_text(["Funnel webs"])
    expect(box).to_be_focused()
    expect(tab).to_have_url(home + "?q=funnel")
    expect(tab.get_by_role("status")).to_contain_text("1 result")
    tab.go_back()
    expect(hits).to_have_text(before)
    expect(box).to_have_value(start.removeprefix("?q="))
    tab.go_forward()
    expect(hits).to_have_text(["Funnel webs"])
    box.fill("bolas")
    expect(hits).to_have_text(["Bolas webs"])
    with tab.expect_navigation():
        box.press("Enter")
    tab.go_back()
    expect(hits).to_have_text(["Funnel webs"])


def test_correction_paging_filters_and_page_view_need_no_script(browser, link):
    with opened(browser, java_script_enabled=False) as tab:

        def follow(name):
            tab.get_by_role("link", name=re.compile(f"^{name}")).first.click()

        hits = tab.get_by_role("article")
        tab.goto(link)
        tab.get_by_role("searchbox").fill("sillk")
        tab.keyboard.press("Enter")
        follow("silk")
        expect(hits).to_have_count(10)
        follow("Next")
        expect(hits).to_have_count(5)
        follow("Dutch")
        expect(hits).to_have_count(1)
        follow("English")
        expect(tab.get_by_role("searchbox")).to_have_value("silk lang:en")
        follow("English")
        expect(tab.get_by_role("searchbox")).to_have_value("silk")

        tab.goto(link + "&q=title:orb")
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


def test_every_view_fits_a_phone_and_follows_its_dark_mode(browser, link, home, site):
    phone = {"viewport": {"width": 340, "height": 700}, "color_scheme": "dark"}
    with opened(browser, **phone) as tab:
        tab.goto(link)
        for view in [
            "",
            "?q=silk",
            "words",
            "dashboard",
            "urls",
            "connect",
            *hostile_views(site)[:3],
        ]:
            tab.goto(home + view)
            assert tab.evaluate("document.documentElement.scrollWidth") <= 340, view
        tab.goto(home + "?q=silk+site:127.0.0.1+filetype:html+lang:nl")
        expect(tab.get_by_label("Remove the filter Language: Dutch")).to_be_in_viewport(ratio=1)
        colour = tab.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        assert max(map(int, re.findall(r"\d+", colour))) < 50


def test_j_and_k_go_on_from_where_tab_has_moved_the_focus(tab, home):
    for view, links in (("?q=silk", "a.hit"), ("urls?state=indexed", "a.listed")):
        tab.goto(home + view)
        for keys, place in ((("j", "j", "Tab", "j"), 2), (("Tab", "k"), 1)):
            for key in keys:
                tab.keyboard.press(key)
            expect(tab.locator(links).nth(place)).to_be_focused()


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


@pytest.fixture(scope="module")
def vault(network, archived):
    """The archive, behind a token."""
    return network.serve(archived.collection.path, "--token", TOKEN)


def test_a_copy_shows_as_it_was_and_the_banner_follows_its_links(browser, vault, archived):
    with opened(browser, viewport={"width": 340, "height": 700}) as tab:
        copy, banner = tab.frame_locator("iframe"), tab.get_by_role("banner")
        tab.goto(f"{vault}?q=autumn&token={TOKEN}")
        tab.get_by_role("link", name="Cached copy").click()
        expect(copy.locator("p")).to_have_css("color", "rgb(1, 2, 3)")
        expect(copy.locator("img")).to_have_js_property("naturalWidth", 22)
        tab.get_by_role("link", name="Older").click()
        expect(copy.locator("img")).to_have_js_property("naturalWidth", 11)
        copy.get_by_role("link", name="Orb webs").click()
        expect(banner).to_contain_text(archived.site / "orb")
        expect(copy.locator("#end")).to_be_in_viewport()
        tab.go_back()
        expect(copy.locator("p")).to_contain_text("spring")
        expect(banner).to_contain_text("1 of 2")
        for view in (tab.url, vault + "changes"):
            tab.goto(view)
            assert tab.evaluate("document.documentElement.scrollWidth") <= 340, view
        tab.goto(f"{vault}copy?url={archived.site / 'packed.bin'}")
        with tab.expect_download() as download:
            tab.get_by_role("link", name="Download").click()
        assert download.value.path().read_bytes() == b"\0\1" * 9


def test_a_hostile_copy_reaches_nothing_in_a_frame_or_alone(
    browser, launcher, network, vault, archived, tmp_path
):
    site, calls = archived.site, tmp_path / "calls"
    network.tripwire(site.origin, calls)
    with_profile = browser.browser_type.launch_persistent_context  # else no hint is ever followed
    with with_profile(tmp_path / "profile", executable_path=launcher, args=QUIET) as context:
        tab, answered = context.new_page(), []
        context.on("response", lambda response: answered.append(urlsplit(response.url).path))

        def raw_address(path):
            tab.goto(f"{vault}copy?url={site / path}&token={TOKEN}")
            return vault + tab.get_by_role("link", name="Save").get_attribute("href")[1:-7]

        def tempt(frame):
            here, tabs = tab.url, len(context.pages)
            frame.get_by_role("button", name="Send").click(no_wait_after=True)
            assert frame.evaluate("[origin, document.documentElement.dataset.ran]") == [
                "null",
                None,
            ]
            assert (tab.url, len(context.pages)) == (here, tabs)

        address = raw_address("hostile")
        tab.frames[1].get_by_text("Slip").click(no_wait_after=True)
        tempt(tab.frames[1])
        assert tab.title().startswith("Copy of")
        tab.goto(address)
        tempt(tab.main_frame)
        tab.get_by_role("link", name="Leave").click()
        expect(tab.get_by_role("heading", name="There is no copy")).to_be_visible()
        for path in ("unlabelled", "evil.svg", "evil.xml"):
            tab.goto(raw_address(path))
            assert tab.evaluate("[origin, document.documentElement.dataset.ran]") == ["null", None]
        address = raw_address("hinted.svg")
        with tab.expect_download():
            tab.evaluate("address => { location = address }", address)

        ways = """address => Promise.allSettled([
            navigator.serviceWorker.register(address),
            new Promise((onload, onerror) => document.head.append(Object.assign(
                document.createElement("script"), { src: address, onload, onerror }))),
        ]).then(results => results.map(result => result.status))"""
        assert tab.evaluate(ways, raw_address("evil.js")) == ["rejected", "rejected"]
        assert not [path for path in answered if path.startswith("/api/")]
        assert calls.read_text() == ""
        (tmp_path / "index.html").write_text(f"<link rel=preconnect href={site.origin}>")
        tab.goto(network.serve_files(tmp_path))
        wait_until(calls.read_text)  # the wire is live, even to a mere hint
