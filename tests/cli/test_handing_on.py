"""`export --format urls` piped into `crawl --seeds -`."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import spinrag
from spinrag.cli.inputs.seeds import read_seeds
from spinrag.model.errors import UsageError
from spinrag.model.url import UrlResolver
from spinrag.model.url_list import has_valid_host, is_followed, line_for
from tests.support.servers.http import page

SEED = "https://a.example/"


@pytest.mark.slow
def test_every_url_that_can_be_crawled_arrives_as_it_was(serve, crawl, cli, tmp_path):
    paths = ["/a,b", "/a,", "/a;", "/a|", "/it's'", "/(a)", "/[a](b)", "/a,http://b.example/"]
    others = ["mailto:jo@a.example?subject=a b", "tel:5551234", "irc://a.example/x", "zoommtg://x"]
    broken = ["htp://a.example/", "localhost:1/x", "http://a,b.invalid/"]
    site = serve({"/": page("home", *paths, *others, *broken, "/" + "x" * 3000)})
    site.routes |= {path: page(f"silk {number}") for number, path in enumerate(paths)}
    site.routes["/a%7C"] = site.routes["/a|"]
    crawl(site.url, links_only=True)
    urls = cli("export", "--all", "--format", "urls").stdout
    noted = sorted(url for url in urls.split("\n") if url.startswith(site.url) and len(url) < 99)
    assert len(noted) > len(paths)

    on_sqlite = {"SPINRAG_DATABASE": ""}
    done = cli("crawl", "--seeds", "-", "--delay", 0, "-C", "other", input=urls, env=on_sqlite)
    other = spinrag.Collection(tmp_path / "other")
    assert (done.returncode, sorted(other.status().seeds)) == (0, noted)
    assert other.search("silk").total == len(paths)
    [told] = [line for line in done.stderr.splitlines() if "Skipped" in line]
    assert "5 URLs" in told and "1 mailto:" in told and "1 too long" in told


STARTS = ["", "/", "gopher://g.example/0", "gopher://g.example/h", "ftp://f.example/", "//", "tel:"]
STARTS += ["mailto:", "x-app:", "file:///", "ftps://f.example/", "sftp://"]
PIECES = [*",;|'\"<>()[]#?%@: \t*-é", "a", "%23", "http://b.example/", "1"]
hrefs = st.tuples(st.sampled_from(STARTS), st.lists(st.sampled_from(PIECES), max_size=6))


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],  # the file is written anew
)
@given(st.lists(hrefs, max_size=5))
def test_any_links_survive_the_list(tmp_path, links):
    found = (UrlResolver(SEED).resolve(start + "".join(rest)) for start, rest in links)
    urls = [SEED, *filter(None, found)]
    (file := tmp_path / "urls.txt").write_text("".join(f"{line_for(url)}\n" for url in urls))
    assert read_seeds(str(file)) == [u for u in urls if is_followed(u) and has_valid_host(u)]


@pytest.mark.parametrize("typo", ["htp://b.example/", "htps://b.example/", "gofer://b.example/"])
def test_a_typo_stays_an_error(tmp_path, typo):
    (file := tmp_path / "urls.txt").write_text(f"{SEED}\nmailto:jo@a.example\n{typo}\n")
    with pytest.raises(UsageError, match="line 3: cannot crawl"):
        read_seeds(str(file))


def test_a_list_of_nothing_but_other_protocols_says_so(tmp_path):
    (file := tmp_path / "urls.txt").write_text("tel:+31 20 555\nmailto:jo@a.example\n")
    with pytest.raises(UsageError, match=r"none of its URLs can be crawled \(1 tel:, 1 mailto:\)"):
        read_seeds(str(file))
