"""The census on the dashboard and in the API."""

from spinrag.report.census import GrowthPoint
from spinrag.web.access import AccessPolicy
from spinrag.web.chart import growth_chart
from spinrag.web.server import WebServer
from tests.support.servers.http import Reply, page
from tests.web.client import Client


def test_the_api_gives_the_json_of_the_command_but_not_to_the_public(get, public, cli, crawled):
    assert get("/api/census").text == cli("census", "--json", "-C", crawled.path).stdout.strip()
    assert len(get("/api/census", limit=1).json["servers"]) == 1
    assert len(get("/api/census", limit=10**30).json["servers"]) == 2
    assert public("/api/census").status == 404


def test_the_dashboard_has_a_chart_and_shows_a_banner_as_text(serve, crawl, collection):
    crawl(serve({"/": Reply(200, {"Server": "<img src=x>"}, page("a", "ftp://a.example/"))}).url)
    with WebServer(collection, AccessPolicy(), port=0) as server:
        html = Client(server.url)("/dashboard").text
    assert "2 servers: 1 answering, 0 dead, 1 only linked to" in html
    assert "Servers over time" in html
    assert "&lt;img src=x&gt;" in html


def test_the_lines_rise_from_zero_even_if_all_happened_in_one_second():
    assert growth_chart([]) is None
    chart = growth_chart([GrowthPoint("2030-01-01T00:00:00Z", 4, 2)])
    assert chart.answered == "0,100 2.0,50.0 100,50.0"
