"""The JSON API, OpenAPI and OpenSearch."""

from xml.etree import ElementTree

import pytest

from tests.web.client import Client

ODD_TEXTS = ["", " ", '"', "(((", "*", "-", "OR", "site:", "link:[", "\0", "%", "中", "a " * 2000]


def test_search_gives_the_json_of_the_command(get, cli, crawled):
    printed = cli("search", "silk", "--limit", 3, "--offset", 2, "--json", "-C", crawled.path)
    answer = get("/api/search", q="silk", limit=3, offset=2)
    assert answer.text == printed.stdout.strip()
    assert len(answer.json["hits"]) == 3


def test_a_typo_is_corrected_unless_the_request_forbids_it(get):
    corrected, as_typed = (get("/api/search", q="sillk", correct=c).json for c in ("true", "false"))
    assert (corrected["correction"], corrected["corrected"]) == ("silk", True)
    assert (bool(corrected["hits"]), as_typed["hits"], as_typed["corrected"]) == (True, [], False)


def test_the_reports_are_there_too(get, site):
    assert get("/api/show", url=site / "orb").json["title"] == "Orb webs"
    assert get("/api/why", url=site / "secret").json["reason"] == "robots"
    assert get("/api/words", word="funnel").json["pages"] == 1
    assert get("/api/words").json["commonest"]
    assert "funnel" in get("/api/suggest", q="funn").json
    [error] = get("/api/status").json["latest_errors"]
    assert (error["url"], error["found_on"]) == (site / "lost", site.url)


@pytest.mark.parametrize(
    ("target", "status", "culprit"),
    [
        ("/api/search", 400, "q"),
        ("/api/search?q=a&limit=-1", 400, "limit"),
        ("/api/search?q=a&limit=ten", 400, "limit"),
        ("/api/search?q=a&offset=99999999999999999999", 400, "offset"),
        ("/api/why?url=http://[", 400, "not a URL"),
        ("/api/show?url=http://127.0.0.1/unknown", 404, "unknown"),
        ("/api/nothing", 404, "Not Found"),
    ],
)
def test_a_bad_request_is_told_what_is_wrong(get, target, status, culprit):
    answer = get(target)
    assert answer.status == status
    assert culprit in answer.json["detail"]


@pytest.mark.parametrize("text", [*ODD_TEXTS, b"\xff\xed\xa0\x80"], ids=range(len(ODD_TEXTS) + 1))
def test_no_text_breaks_a_route(get, text):
    for path in ("/", "/api/search", "/api/suggest", "/opensearch/suggest"):
        assert get(path, q=text).status == 200, path
    for path in ("/page", "/why", "/words", "/api/show", "/api/why", "/api/words"):
        assert get(path, url=text, word=text).status < 500, path
    assert get("/urls", text=text, host=text, pattern=text).status == 200
    assert get("/api/words", site=text).status < 500


def test_openapi_describes_the_hits_and_no_page_loads_a_viewer_for_it(get):
    schemas = get("/openapi.json").json["components"]["schemas"]
    [hit] = get("/api/search", q="silk", limit=1).json["hits"]
    assert schemas["Hit"]["properties"].keys() == hit.keys()
    assert [get(path).status for path in ("/docs", "/redoc")] == [404, 404]


def test_the_opensearch_description_leads_to_results_and_suggestions(get: Client):
    description = ElementTree.fromstring(get("/opensearch.xml").text)
    templates = {url.get("type"): url.get("template") for url in description.findall("{*}Url")}

    def follow(media_type: str, terms: str):
        assert templates[media_type].startswith(get.url)
        return get("/" + templates[media_type].removeprefix(get.url).format(searchTerms=terms))

    assert "Funnel webs" in follow("text/html", "funnel").text
    typed, suggestions = follow("application/x-suggestions+json", "funn").json
    assert typed == "funn"
    assert "funnel" in suggestions


def test_a_page_past_the_last_leads_to_the_last(get):
    assert get("/", q="silk", page=99).headers["location"] == "/?q=silk&page=2"
