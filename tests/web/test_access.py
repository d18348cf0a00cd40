"""Who gets in, and what they may see."""

import pytest

from spinrag import Collection, UsageError
from spinrag.web.access import AccessPolicy, build_access_policy
from spinrag.web.server import WebServer
from tests.web.client import NAME, TOKEN, Client

REPORTS = "/page /words /dashboard /why /api/show /api/words /api/status /api/why".split()
REPORTS += "/copy /changes /changes.atom /api/changes /urls /urls.csv /api/urls".split()


@pytest.mark.parametrize(
    ("host", "names", "token", "is_public", "advice"),
    [
        ("0.0.0.0", [], None, False, "SPINRAG_TOKEN"),
        ("::", [], None, False, "SPINRAG_TOKEN"),
        ("127.0.0.1", [NAME], None, False, "SPINRAG_TOKEN"),
        ("0.0.0.0", [], "", False, "16 or more"),
        ("0.0.0.0", [], None, True, "--name"),
        ("0.0.0.0", [NAME], TOKEN, True, "cannot go with"),
        ("0.0.0.0", [f"https://{NAME}/"], None, True, "host name"),
        ("", [], None, False, "--host"),
        ("localhost:80", [], None, False, "without a port"),
    ],
)
def test_a_collection_is_never_opened_to_others_by_accident(host, names, token, is_public, advice):
    with pytest.raises(UsageError, match=advice):
        build_access_policy(host, names, token, is_public)


@pytest.mark.parametrize(
    ("host", "statuses"),
    [
        ("localhost:1", (200, 401, 200)),
        ("[::1]:1", (200, 401, 200)),
        ("192.0.2.1", (400, 401, 400)),
        (f"{NAME.upper()}.:443", (400, 400, 200)),
        ("localhost.other.example", (400, 400, 400)),
        ("localhost:1@other.example", (400, 400, 400)),
        ("", (400, 400, 400)),
    ],
)
def test_a_server_answers_only_to_its_own_names(get, locked, public, host, statuses):
    assert tuple(client("/", {"Host": host}).status for client in (get, locked, public)) == statuses


def test_nothing_can_be_written(get):
    assert {get("/api/search", method=m).status for m in ("POST", "PUT", "DELETE")} == {405}
    head = get("/", method="HEAD")
    assert (head.status, head.text) == (200, "")


def test_every_answer_has_the_security_headers_and_is_closed_to_other_sites(get, locked):
    answers = [get(path) for path in ("/", "/nothing", "/api/search", "/static/box.js")]
    for answer in [*answers, locked("/"), get("/", {"Host": "other.example"})]:
        assert answer.headers["content-security-policy"].startswith("default-src 'none';")
        assert "unsafe" not in answer.headers["content-security-policy"]
        assert answer.headers["x-content-type-options"] == "nosniff"
        assert answer.headers["referrer-policy"] == "no-referrer"
        assert "access-control-allow-origin" not in answer.headers


def test_without_the_token_nothing_is_shown(locked):
    for path in [
        "/",
        "/api/search",
        "/api/similar",
        "/api/suggest",
        "/openapi.json",
        "/connect",
        *REPORTS,
    ]:
        assert locked(path, q="silk").status == 401
    assert locked("/static/../api/status").status == 404
    assert locked("/", {"Authorization": f"Bearer {TOKEN}é"}).status == 401
    assert locked("/", token=TOKEN[:-1]).status == 401
    assert locked("/", method="POST", body="token=wrong").status == 401
    assert locked("/api/status", {"Authorization": f"Bearer {TOKEN}"}).status == 200


def test_a_first_visit_trades_the_token_for_a_cookie(locked):
    first = locked("/", q="silk", token=TOKEN)
    assert (first.status, first.headers["location"]) == (303, "/?q=silk")
    cookie, *attributes = first.headers["set-cookie"].split("; ")
    assert TOKEN not in cookie
    assert {"HttpOnly", "SameSite=lax"} <= set(attributes)
    assert locked("/dashboard", {"Cookie": cookie}).status == 200
    assert locked("/dashboard", {"Cookie": cookie[:-1] + "é"}).status == 401
    assert locked("//other.example/", token=TOKEN).headers["location"] == "/other.example/"


def test_the_public_may_search_from_any_site_and_do_nothing_else(public, site):
    answer = public("/api/search", q="orb")
    assert answer.json["total"] == 1
    assert answer.headers["access-control-allow-origin"] == "*"
    assert public("/api/search", method="OPTIONS").status == 204
    assert {public(path, url=site.url).status for path in REPORTS} == {404}
    assert list(public("/openapi.json").json["paths"]) == [
        "/api/search",
        "/api/similar",
        "/api/suggest",
    ]
    assert not any(f'"{path}' in public("/", q="orb").text for path in REPORTS)


@pytest.mark.parametrize(
    ("path", "query", "secret"),
    [
        ("/", "silk", "127.0.0.2"),
        ("/", "earns", "Payroll"),
        ("/", "confidentail", "confidential"),
        ("/api/search", "earns", "Payroll"),
        ("/api/suggest", "confid", "confidential"),
        ("/opensearch/suggest", "confid", "confidential"),
    ],
)
def test_the_public_sees_no_trace_of_a_page_behind_a_password(get, public, path, query, secret):
    assert secret in get(path, q=query).text
    assert secret not in public(path, q=query).text


def test_the_public_is_not_told_where_a_collection_lies(tmp_path):
    with WebServer(
        Collection(tmp_path), AccessPolicy(names=(NAME,), public=True), port=0
    ) as server:
        answer = Client(server.url)("/api/search", q="silk")
    assert answer.status == 503
    assert tmp_path.name not in answer.text


def test_the_form_takes_the_right_token_after_a_link_with_an_old_one(locked):
    answer = locked("/?q=silk&token=old", method="POST", body=f"token={TOKEN}")
    assert (answer.status, answer.headers["location"]) == (303, "/?q=silk")
    cookie = answer.headers["set-cookie"].partition(";")[0]
    assert locked("/?q=silk&token=old", {"Cookie": cookie}).headers["location"] == "/?q=silk"


def test_a_token_works_in_a_link_as_it_is_and_percent_encoded(crawled):
    token = "abc+def/ghi%41jkl=="
    with WebServer(crawled, AccessPolicy(token=token), port=0) as server:
        get = Client(server.url)
        assert get(f"/?token={token}").status == get("/", token=token).status == 303
        assert get("/?token=" + token.replace("+", "%20")).status == 401
