"""A visit says whether it may have needed the user's credentials."""

import pytest

from spinrag.store.read import urls as read_urls
from tests.support.servers.http import Reply, page, redirect


@pytest.fixture
def credentialed(collection):
    def of(*urls):
        with collection._location.open() as db:
            return [bool(read_urls.by_url(db, url).credentialed) for url in urls]

    return of


@pytest.mark.parametrize("login", [{"user": "a:b"}, {"bearer": "t"}, {"header": "Cookie: a=b"}])
def test_only_the_site_that_got_credentials_is_marked(serve, crawl, credentialed, login):
    public = serve({"/": page("open")})
    private = serve({"/": page("home", "/a", "/missing"), "/a": page("secret")})
    crawl(public.url)
    crawl(private.url, **login)
    urls = (public.url, private.url, private / "a", private / "missing")
    assert credentialed(*urls) == [False, True, True, True]


def test_signed_urls_and_sessions_that_a_login_leads_to_are_marked(serve, crawl, credentialed):
    files = serve({"/?signature=1": page("attachment")}, address="127.0.0.2")
    entry = Reply(200, {"Set-Cookie": "session=1"}, page("welcome", "/inner"))
    other = serve({"/": page("open"), "/?ticket=1": entry, "/inner": page("members only")})
    home = page("home", files / "?signature=1", "/sso")
    private = serve({"/": home, "/sso": redirect(other / "?ticket=1")}, address="127.0.0.3")
    crawl(other.url)
    crawl(private.url, bearer="t", scope="any", allow_network="127.0.0.0/24")
    urls = (other.url, files / "?signature=1", other / "?ticket=1", other / "inner")
    assert credentialed(*urls) == [False, True, True, True]
