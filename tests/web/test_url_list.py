"""The dashboard's counts, and the list of URLs that they lead to."""

from html import unescape
from re import findall

from spinrag.web import url_list


def listed(html: str) -> list[str]:
    return [unescape(url) for url in findall(r'class="listed" href="[^"]*">([^<]*)', html)]


def test_every_count_on_the_dashboard_is_the_length_of_its_list_and_its_csv(get, crawled):
    counts = {
        (unescape(query), int(count))
        for query, count in findall(r'href="/urls([^"]*)"[^>]*>(\d+)<', get("/dashboard").text)
    }
    status = crawled.status()
    assert {f"?state={one.state}&reason={one.reason}" for one in status.reasons} < set(dict(counts))
    assert any("pattern=" in query for query, _ in counts)
    assert any("host=" in query for query, _ in counts)
    for query, count in counts:
        html = get(f"/urls{query}").text
        assert f"<h1>{count} URL" in html, query
        assert len(listed(html)) == min(count, url_list.PAGE_URLS), query
        assert len(get(f"/urls.csv{query}").text.splitlines()) == count + 1, query


def test_the_pages_of_the_list_keep_its_filters_and_agree_with_the_api(get, monkeypatch):
    monkeypatch.setattr(url_list, "PAGE_URLS", 7)
    expected = [one["url"] for one in get("/api/urls", state="indexed").json["urls"]]
    seen, following = [], ["/urls?state=indexed"]
    while following and len(seen) <= len(expected):
        html = get(unescape(following[0])).text
        seen += listed(html)
        following = findall(r'rel="next" href="([^"]*)"', html)
    assert seen == expected
    assert len(seen) > 7
    beyond = get("/urls", state="failed", page=10**30)
    assert beyond.headers["location"] == "/urls?state=failed&page=1"


def test_a_very_long_url_keeps_its_end_on_the_dashboard_and_is_whole_in_the_list(get, crawled):
    [trap] = crawled.status().traps
    assert f"…{trap.example[-100:]}</a>" in get("/dashboard").text
    assert trap.example in listed(get("/urls", pattern=trap.pattern).text)


def test_a_wrong_parameter_is_explained_in_plain_words(get):
    assert "<code>page</code> must be a whole number" in get("/", q="silk", page="abc").text
    assert "<code>page</code> must be 1 or more" in get("/urls", page=0).text
    assert "needs a value for <code>url</code>" in get("/page").text
    refused = get("/urls.csv", state="lost")
    assert (refused.status, "there is no state" in refused.text) == (400, True)
