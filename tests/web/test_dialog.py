"""The search dialog, in Chromium. The site is crawled at one address, and visited at another."""

import re
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.crawl.test_real_sites import require_site
from tests.support import programs
from tests.support.marks import with_exhaustive
from tests.support.real_sites.site import write
from tests.support.servers.http import wait_until
from tests.web.browser import opened
from tests.web.conftest import MARKUP
from tests.web.manual import PAGES

pytestmark = [pytest.mark.slow, pytest.mark.sqlite]

SEARCHES = re.compile("/api/search")
STRICT = (
    "default-src 'none'; script-src {0}; connect-src {0}; style-src 'self';"
    " require-trusted-types-for 'script'"
)


@pytest.fixture(scope="module")
def server(network, corpus):
    return network.serve(corpus(PAGES).collection.path, "--public")


@pytest.fixture(scope="module")
def files(network, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for path, html in PAGES.items():
        write(folder / path, html)
    return folder, network.serve_files(folder)


class Visitor:
    """A tab on a page of the manual that has the script tag."""

    def __init__(self, tab, server, folder, home):
        self.tab, self.server, self.folder, self.home = tab, server, folder, home
        self.dialog = tab.get_by_role("dialog")
        self.box = self.dialog.get_by_role("combobox", name="Search")
        self.status = self.dialog.get_by_role("status")
        self.rows = self.dialog.get_by_role("listbox").get_by_role("option")

    def visit(self, path="2.0/orb.html", before="", attributes="", source=None):
        tag = f"<script src='{source or self.server}static/dialog.js' {attributes} defer></script>"
        write(self.folder / path, PAGES[path] + before + tag)
        self.tab.goto(self.home + path)

    def search(self, text):
        self.tab.keyboard.press("/")
        self.box.fill(text)

    def hold_searches(self):
        """Leave searches unanswered, and return a function that waits for the next of them."""
        held = []
        self.tab.route(SEARCHES, lambda route: held.append(route))

        def next_search():
            wait_until(lambda: self.tab.title() and held)  # Any call lets Playwright run handlers.
            return held.pop(0)

        return next_search


@pytest.fixture
def visitor(browser, server, files):
    with opened(browser) as tab:
        yield Visitor(tab, server, *files)


def test_a_search_by_keyboard_under_a_strict_policy_stays_on_the_site(visitor):
    policy = f'<meta http-equiv=Content-Security-Policy content="{STRICT.format(visitor.server)}">'
    html = PAGES["2.0/orb.html"].replace("<title>", policy + "<title>")
    tag = f"<script src={visitor.server}static/dialog.js></script>"
    write(visitor.folder / "2.0/orb.html", html + tag)
    tab, keys = visitor.tab, visitor.tab.keyboard
    tab.goto(visitor.home + "2.0/orb.html")
    opener = tab.get_by_role("button", name="Search")
    opener.click()
    expect(visitor.dialog).to_have_css("border-top-left-radius", "14px")
    keys.type("fu")
    expect(visitor.rows.first).to_contain_text("Funnel webs")
    keys.press("Escape")
    expect(opener).to_be_focused()

    keys.press("Control+k")
    keys.type("funnel moths")
    expect(visitor.status).to_contain_text("“funnel moths”")
    sections = visitor.dialog.locator("[href*='funnel.html#']")
    expect(sections.locator("small mark").first).to_have_text(re.compile("^(funnel|moths)$"))
    assert set(visitor.dialog.locator("small mark").all_inner_texts()) <= {"funnel", "moths"}
    keys.press("ArrowDown")
    second = visitor.rows.nth(1)
    expect(second).to_have_attribute("aria-selected", "true")
    expect(visitor.box).to_have_attribute("aria-activedescendant", second.get_attribute("id"))
    target = second.get_attribute("href")
    assert target.startswith(visitor.home + "2.0/funnel.html#")
    keys.press("Enter")
    expect(tab).to_have_url(target)


def test_filters_more_results_and_corrections(visitor):
    pages = visitor.dialog.locator("a[href]:not(.section)")
    visitor.visit("1.0/orb.html")
    visitor.search("silk")
    expect(visitor.status).to_have_text("13 results for “silk”")
    expect(pages).to_have_count(10)
    visitor.box.press("ArrowUp")
    visitor.box.press("Enter")
    expect(pages).to_have_count(13)
    expect(visitor.dialog.locator("[href*='/1.0/']:not(.section)")).to_have_count(12)

    visitor.box.fill("weavre ")
    expect(visitor.status).to_contain_text("results for “weaver”")
    visitor.dialog.get_by_role("button", name="Search for “weavre” instead").click()
    expect(visitor.status).to_have_text("No results for “weavre”")

    visitor.box.fill("toile")
    visitor.dialog.get_by_role("button", name="Search without filters").click()
    expect(visitor.rows.first).to_contain_text("Toile")
    visitor.dialog.get_by_label("Version").select_option(label="Version 1.0")
    expect(visitor.rows).to_have_count(0)


def test_shortcuts_leave_fields_alone_and_the_owners_box_opens_the_dialog(visitor):
    theme = """<textarea></textarea><input id=own><script>
        for (const type of ["keydown", "focusin"]) addEventListener(type, (event) => {
            if (event.target.tagName != "TEXTAREA") document.title = "The theme has reacted";
        })</script>"""
    visitor.visit(before=theme, attributes="data-trigger=#own")
    tab = visitor.tab
    expect(tab.get_by_role("button")).to_have_count(0)
    tab.locator("textarea").press_sequentially("a/b")
    expect(tab.locator("textarea")).to_have_value("a/b")
    expect(visitor.dialog).to_be_hidden()
    tab.keyboard.press("Tab")
    tab.keyboard.type("dome")
    expect(visitor.box).to_have_value("dome")
    tab.mouse.click(5, 5)
    expect(tab.locator("#own")).to_be_focused()
    tab.evaluate("document.title = 'Quiet'")
    tab.locator("#own").click()
    tab.keyboard.type("bolas")
    expect(visitor.rows.first).to_contain_text("Bolas webs")
    expect(tab).to_have_title("Quiet")


def test_a_late_answer_never_replaces_a_newer_one_and_enter_waits_for_the_newest(visitor):
    visitor.visit()
    next_search, tab = visitor.hold_searches(), visitor.tab
    visitor.search("dome")
    late = next_search()
    expect(visitor.status).to_have_text("Searching…")
    tab.route(re.compile("bolas"), lambda route: route.continue_())
    visitor.box.fill("bolas")
    expect(visitor.rows.first).to_contain_text("Bolas webs")
    with tab.expect_event("requestfinished"):
        late.continue_()
    visitor.box.fill("lace")
    visitor.box.press("Enter")
    newest = next_search()
    assert "Bolas webs" in visitor.rows.first.inner_text()
    newest.continue_()
    expect(tab).to_have_url(re.compile("2.0/lace.html"))


def test_fast_typing_makes_few_requests_and_a_rate_limit_is_waited_out(visitor):
    tab = visitor.tab
    tab.clock.install(time=0)
    visitor.visit()
    tab.clock.pause_at(3600)
    next_search = visitor.hold_searches()
    with tab.expect_response(re.compile("/api/dialog")):
        tab.keyboard.press("/")
    tab.keyboard.type("trapdoor")
    tab.clock.run_for(200)
    route = next_search()
    assert "+trapdoor&" in route.request.url  # The first request is for the whole word.
    route.fulfill(status=429, headers={"Access-Control-Allow-Origin": "*"})
    expect(visitor.status).to_contain_text("Too many searches")
    tab.unroute(SEARCHES)
    tab.clock.run_for(3000)
    expect(visitor.rows.first).to_contain_text("Trapdoor webs")


def test_behind_a_path_prefix_it_recovers_when_the_server_is_back(visitor):
    tab, prefix = visitor.tab, visitor.server + "find/"
    tab.route(prefix + "**", lambda r: r.continue_(url=r.request.url.replace("/find/", "/", 1)))
    tab.route(visitor.server + "api/**", lambda route: route.abort())
    tab.route(prefix + "api/**", lambda route: route.abort())
    visitor.visit(source=prefix)
    visitor.search("dome")
    expect(visitor.status).to_have_text("Search is not available.")
    tab.unroute(prefix + "api/**")
    visitor.box.fill("dome ")
    expect(visitor.rows.first).to_contain_text("Dome webs")


def test_an_input_method_keeps_its_keys_and_one_ideograph_is_a_query(visitor):
    tab, queries = visitor.tab, []
    visitor.visit()
    visitor.search("dome")
    expect(visitor.rows.first).to_contain_text("Dome webs")
    tab.on("request", lambda request: queries.extend(parse_qs(urlsplit(request.url).query)["q"]))
    visitor.box.select_text()
    method = tab.context.new_cdp_session(tab)
    method.send("Input.imeSetComposition", {"text": "くも", "selectionStart": 2, "selectionEnd": 2})
    method.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    method.send("Input.insertText", {"text": "蜘"})
    expect(visitor.rows.first).to_contain_text("蜘蛛")
    assert [query.split()[-1] for query in queries] == ["蜘"]


def test_crawled_markup_stays_text_and_only_web_addresses_become_links(visitor):
    visitor.visit()
    with visitor.tab.expect_response(SEARCHES) as answer:
        visitor.search("venom")
    expect(visitor.rows.first.locator("b")).to_have_text(MARKUP)
    expect(visitor.dialog.locator("img, script")).to_have_count(0)
    results = answer.value.json()
    results["hits"][0] |= {"url": "javascript:alert(1)", "title": "Changed", "sections": []}
    cors = {"Access-Control-Allow-Origin": "*"}
    visitor.tab.route(SEARCHES, lambda route: route.fulfill(json=results, headers=cors))
    visitor.box.fill("venom again")
    expect(visitor.rows.first).to_contain_text("Changed")
    expect(visitor.dialog.locator("[href]")).to_have_count(0)


@pytest.mark.parametrize(
    ("system", "css", "background"),
    [
        ("dark", "", "rgb(28, 31, 35)"),
        ("dark", "body { background: #fff }", "rgb(255, 255, 255)"),
        ("light", "html { background: oklch(0.2 0 0) }", "rgb(28, 31, 35)"),
        ("light", ":root { --spinrag-background: rgb(1, 2, 3) }", "rgb(1, 2, 3)"),
    ],
)
def test_it_fits_a_phone_and_takes_only_the_theme_from_the_page(visitor, system, css, background):
    hostile = "* { font-size: 40px !important; letter-spacing: 9px } dialog, a { display: none }"
    visitor.tab.set_viewport_size({"width": 340, "height": 600})
    visitor.tab.emulate_media(color_scheme=system)
    visitor.visit(before=f"<style>{hostile} html {{ direction: rtl }} {css}</style>")
    visitor.search("silk")
    expect(visitor.rows.first).to_have_css("font-size", "15px")
    expect(visitor.rows.first).to_have_css("letter-spacing", "normal")
    expect(visitor.dialog).to_have_css("background-color", background)
    assert visitor.dialog.bounding_box() == {"x": 0, "y": 0, "width": 340, "height": 600}
    assert visitor.dialog.evaluate("dialog => dialog.scrollWidth") == 340
    assert visitor.dialog.get_by_role("button", name="Close").bounding_box()["x"] < 40


@pytest.mark.parametrize("name", with_exhaustive(["mkdocs", "wordpress"], "wordpress"))
def test_it_works_on_a_real_site(name, tmp_path):
    serve = [sys.executable, "-m", "tests.support.real_sites", "run", require_site(name).name]
    visit = [sys.executable, "-m", "tests.web.real_site_visit", name, tmp_path]
    reached = programs.output([*serve, *visit], cwd=Path(__file__).parents[2]).strip()
    assert reached.partition("#")[0] in require_site(name).titles()
