"""Similar pages, and what the strategies say, in the browser and the API."""

from spinrag.web.access import AccessPolicy
from spinrag.web.server import WebServer
from tests.support.servers.http import page
from tests.web.client import Client
from tests.web.conftest import ODD_PATH


def test_a_hit_and_a_page_lead_to_similar_pages(get, site):
    assert "/similar?url=" in get("/", q="orb").text
    assert "Funnel webs" in get("/similar", url=site / "orb").text
    assert 'id="similar"' in get("/page", url=site / "orb").text
    assert 'id="similar"' not in get("/page", url=site / "secret").text
    assert "<script>alert" not in get("/similar", url=site / ODD_PATH).text


def test_the_api_lists_similar_pages_and_keeps_private_ones_from_the_public(get, public, site):
    def titles(client):
        hits = client("/api/similar", url=site / "notes.txt", limit=50).json["hits"]
        return {hit["title"] for hit in hits}

    assert titles(get) - titles(public) == {"Payroll"}
    assert [get("/api/similar", url=url).status for url in (site / "lost", "http://[")] == [
        404,
        400,
    ]


def test_relevance_and_the_notes_of_steps_are_shown(serve, crawl, collection):
    site = serve({"/a/silk.html": page("Spiders spin silk.", title="Silk"), "/a/": page("Silk")})
    crawl(site / "a/silk.html", ascend=True, topic="silk")
    record = next(collection.export())
    assert 0 < record.relevance == collection.show(record.url).relevance
    with WebServer(collection, AccessPolicy(), port=0) as server:
        get = Client(server.url)
        for path in ("/page", "/why"):
            assert f"Relevance</dt><dd>{record.relevance:.2f}" in get(path, url=record.url).text
        assert f"ascended from {record.url}" in get("/why", url=site / "a/").text
