"""Counting servers."""

import csv
import io
import json
from contextlib import closing
from datetime import datetime

import pytest

from spinrag.extract.server_software import parse_server_header
from tests.support.servers.gopher import Hole
from tests.support.servers.http import Reply, page, redirect


def served_by(software: str, body: str = "", status: int = 200) -> Reply:
    return Reply(status, {"Server": software}, body)


def by_origin(collection):
    return {server.origin: server for server in collection.census().servers}


def sizes(groups):
    return {group.name: group.servers for group in groups}


def test_a_server_is_counted_once_however_it_is_spelled(serve, crawl, collection):
    links = """http://a.example/ http://A.example:80/b http://a.example./ https://a.example/
        http://www.a.example/ ftp://ann@b.test:21/pub/ ftp://b.test/ ftps://B.test:990/
        gopher://C.example:70/1/x gopher://c.example gopher://c.example:7070/ http://[::2]:81/
        mailto:ann@d.example telnet://e.example/ tel:123""".split()
    site = serve({"/": page("home", *links)})
    crawl(site.url)  # in whose scope none of them lies
    census = collection.census()
    assert [server.origin for server in census.servers] == [
        site.origin,
        *"""http://a.example https://a.example http://www.a.example ftp://b.test ftps://b.test
        gopher://c.example gopher://c.example:7070 http://[::2]:81""".split(),
    ]
    assert (census.total.answering, census.total.dead, census.total.linked) == (1, 0, 8)
    assert sizes(census.by_protocol) == {"http": 4, "gopher": 2, "https": 1, "ftp": 1, "ftps": 1}
    assert sizes(census.by_tld) == {"example": 5, "test": 2, "": 2}
    assert sizes(census.by_tls) == {"no": 7, "yes": 2}


def test_any_answer_counts_and_no_answer_is_death(serve, crawl, collection, dead_url):
    closed = serve(
        {"/robots.txt": served_by("nginx", "User-agent: *\nDisallow: /")}, address="127.0.0.2"
    )
    broken = serve(fallback=served_by("nginx/1.25.3", status=500), address="127.0.0.3")
    untrusted = serve(address="127.0.0.4", tls=True)
    mute = serve(fallback=b"", address="127.0.0.5")
    guarded = serve(address="127.0.1.1")
    others = [closed, broken, untrusted, mute, guarded]
    home = serve({"/": page("home", dead_url, *(site.url for site in others))})
    crawl(home.url, survey=True, max_pages=50, allow_network="127.0.0.0/24")
    servers = by_origin(collection)
    assert [(servers[s.origin].state, servers[s.origin].reason) for s in others] == [
        ("answering", ""),
        ("answering", ""),
        ("answering", "certificate"),
        ("dead", "disconnected"),
        ("linked", ""),
    ]
    assert servers[dead_url[:-1]].state == "dead"
    assert sizes(collection.census().by_software) == {"": 5, "nginx": 2}
    assert sizes(collection.census().by_tls) == {"no": 6, "untrusted": 1}
    assert (closed.paths, broken.paths, guarded.paths) == (["/robots.txt"], ["/robots.txt"], [])


def test_a_survey_counts_ftp_and_gopher_too(serve, pyftpdlib, crawl, collection):
    archive = pyftpdlib({f"{n}/a.txt": "silk" for n in range(9)})
    with closing(Hole({"": "iA quiet hole\t\r\n.\r\n"})) as hole:
        home = serve({"/": page("home", archive / "", hole.url)}, address="127.0.0.2")
        crawl(home.url, survey=True, max_pages=50, allow_network="127.0.0.0/8")
    found = {s.protocol: (s.state, s.software, s.pages) for s in collection.census().servers}
    assert found == {
        "http": ("answering", "", 1),
        "ftp": ("answering", "pyftpdlib", 4),
        "gopher": ("answering", "", 1),
    }


def test_a_page_counts_once_and_errors_and_redirects_do_not(serve, crawl, collection):
    hidden = page("hidden", head="<meta name=robots content=noindex>")
    site = serve({"/": page("home", "/a", "/b", "/lost"), "/a": hidden, "/b": redirect("/a")})
    crawl(site.url)
    crawl(ignore_robots=True)
    assert len(site.requests_for("/a")) > 1
    assert by_origin(collection)[site.origin].pages == 2


def test_a_server_that_has_gone_is_dead_and_keeps_its_history(serve, crawl, collection):
    site = serve({"/": served_by("Caddy", page("home", "/a"))}, address="127.0.3.1")
    crawl(site.url, max_pages=1)
    site.close()
    crawl(survey=True, scope="host")
    [server] = collection.census().servers
    assert (server.state, server.software, server.pages) == ("dead", "Caddy", 1)
    assert collection.census().growth[-1].answered == 1


def test_growth_adds_up_over_time_in_a_bounded_number_of_points(serve, crawl, collection):
    crawl(serve({"/": page("home", *(f"http://{n}.example/" for n in range(999)))}).url)
    with collection._location.open() as db:
        db.run("UPDATE servers SET first_seen = first_seen - 3600 * id")
    growth = collection.census().growth
    assert 100 < len(growth) <= 200
    times, counts = [datetime.fromisoformat(g.at) for g in growth], [g.servers for g in growth]
    assert (times, counts) == (sorted(set(times)), sorted(counts))
    assert (growth[0].answered, growth[-1].answered, growth[-1].servers) == (0, 1, 1000)


@pytest.mark.slow
def test_the_command_prints_a_report_json_and_csv_in_which_a_banner_is_text(serve, crawl, cli):
    links = ["http://a.example/", "gopher://b.example/", "mailto:ann@c.example"]
    site = serve({"/": served_by("=cmd|x\x1b[2J/1.0", page("home", *links))})
    crawl(site.url)
    report = cli("census").stdout
    assert "3 servers: 1 answering, 0 dead, 2 only linked to" in report
    assert "\x1b" not in report

    printed = json.loads(cli("census", "--json", "--limit", 1).stdout)
    [server] = printed["servers"]
    assert (server["origin"], server["pages"], server["version"]) == (site.origin, 1, "1.0")
    assert server["first_seen"] <= server["last_seen"]
    assert printed["total"]["servers"] == printed["growth"][-1]["servers"] == 3

    def table(name):
        return list(csv.DictReader(io.StringIO(cli("census", "--csv", name).stdout[1:])))

    assert [row["software"][:5] for row in table("servers")] == ["'=cmd", "", ""]
    assert table("growth")[-1]["servers"] == "3"
    urls = cli("export", "--all", "--format", "urls").stdout.split()
    assert sorted(urls) == sorted([site.url, site / "sitemap.xml", *links])


@pytest.mark.parametrize(
    ("banner", "name", "version"),
    [
        ("Apache/2.4.62 (Debian) OpenSSL/3.0", "Apache", "2.4.62"),
        ("Microsoft-IIS/10.0", "Microsoft-IIS", "10.0"),
        ("Jetty(9.4.z-SNAPSHOT)", "Jetty", "9.4.z-SNAPSHOT"),
        ("Google Frontend", "Google Frontend", ""),
        ("ECS (dcb/7EEF)", "ECS", ""),
        ("AmazonS3", "AmazonS3", ""),
        ("/", "", ""),
    ],
)
def test_the_name_of_the_software_is_apart_from_its_version(banner, name, version):
    assert parse_server_header(banner) == (name, version)
