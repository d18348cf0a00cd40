import json
import random
import signal
import tempfile
from string import ascii_lowercase

import pytest
import turbohtml
import typer
from typer.testing import CliRunner

from spinrag import SpinragError, UsageError
from spinrag.cli.audit import audit as audit_command
from spinrag.cli.audit_report import show_report
from spinrag.siteowner.audit.checks import MAX_LINKS_PER_RULE
from spinrag.siteowner.audit.page import render_audit
from spinrag.siteowner.audit.run import audit
from spinrag.siteowner.trap.robots_txt import with_trap
from tests.support import trap_sites
from tests.support.servers.http import Gate, Reply, page, redirect, sitemap
from tests.support.trap_sites import traps

FORM = '<form action="{}"><input name="p" type=PASSWORD></form>'


def closing(*paths: str) -> str:
    return "User-agent: *\n" + "".join(f"Disallow: {path}\n" for path in paths)


def found(report, site) -> list[str]:
    """Each finding as its kind and path, but for the plain HTTP that every site here has."""
    lines = (f"{f.kind} {f.url.removeprefix(site.origin)}" for f in report.findings)
    return sorted(line for line in lines if line != "unencrypted /")


def gaps(report) -> dict[str, tuple[str, ...]]:
    return {gap.reason: gap.examples for gap in report.unchecked}


def test_a_site_that_bars_everything_is_reported_on_from_its_robots_txt(serve):
    site = serve({"/robots.txt": closing("/") + "Dissalow /x\n", "/": page("home", "/a")})

    report = audit(site.url, delay=0)

    assert site.paths == ["/robots.txt"]
    assert set(report.counts) == {"robots-syntax", "unencrypted"}
    assert {part.read for group in report.access for part in group.parts} == {"none"}
    assert site.url in gaps(report)["not-probed"]


def test_a_bad_certificate_is_a_finding_and_no_request_passes_it(serve):
    secure = serve({"/": page("home")}, tls=True)

    report = audit(secure.url, delay=0)

    assert found(report, secure) == ["bad-certificate /"]
    assert "--ca-cert" in report.findings[0].remedy
    assert gaps(report)["certificate"] == (secure.url,)
    assert secure.paths == []


def test_a_robots_txt_behind_a_bad_certificate_or_an_error_is_a_finding(serve, monkeypatch):
    monkeypatch.setattr("spinrag.crawl.hosts.robots_cache.ROBOTS_ATTEMPTS", 1)
    secure = serve({"/": page("home")}, tls=True)
    plain = serve(fallback=lambda request: redirect(secure / request.path, 301))
    failing = serve({"/robots.txt": Reply(500)})

    assert found(audit(plain.url, delay=0), plain) == ["bad-certificate /"]
    assert found(audit(failing.url, delay=0), failing) == ["robots-syntax /robots.txt"]


def test_a_site_that_only_redirects_to_https_is_not_unencrypted_but_its_form_is(serve, ca_cert):
    routes = {"/": page("home", "/in"), "/robots.txt": closing()}
    secure = serve(routes, tls=True)
    plain = serve(fallback=lambda request: redirect(secure / request.path, 301))
    secure.routes["/in"] = page(FORM.format(plain / "session"))

    report = audit(plain.url, delay=0, ca_cert=ca_cert)

    assert [(f.kind, f.url, f.severity) for f in report.findings] == [
        ("unencrypted", secure / "in", "high")
    ]


def test_a_probe_tells_open_from_locked_from_missing(serve):
    home = page("home")
    routes = {
        "/": home,
        "/open": redirect("/open/", 301),
        "/open/": page("wide open"),
        "/gate": redirect("/door?back=gate"),
        "/door?back=gate": page(FORM.format("/door"), title="Who goes there"),
        "/away": redirect("/"),
        "/soft": page("Sorry.", title="Page not found"),
        "/app": home,
        "/gone": Reply(410),
        "/failing": Reply(500),
    }
    named = [path for path in routes if path not in ("/", "/open/", "/door?back=gate")]
    site = serve({**routes, "/robots.txt": closing(*named)})

    report = audit(site.url, probe=True, delay=0)

    assert found(report, site) == [
        "locked /gate",
        "sign-only /open/",
        "unencrypted /door?back=gate",
    ]
    assert gaps(report)["catch-all"] == (site / "app",)
    assert site.pages == sorted(routes)


def test_a_folder_without_an_index_is_no_lock_if_its_files_are_served(serve):
    routes = {"/": page("home", "/bare/deep/a"), "/bare/deep/a": page("open")}
    site = serve({**routes, "/robots.txt": closing("/bare/", "/shut/")}, Reply(403))

    report = audit(site.url, probe=True, delay=0)

    assert found(report, site) == ["locked /shut/", "sign-only /bare/deep/a"]


def test_a_login_two_redirects_away_is_a_lock(serve):
    routes = {"/in/": redirect("/who"), "/who": redirect("/login"), "/login": page("Log in")}
    site = serve({"/": page("home"), **routes, "/robots.txt": closing("/in/")})

    assert "locked /in/" in found(audit(site.url, probe=True, delay=0), site)


def test_a_page_with_a_slash_in_its_title_is_no_listing(serve):
    titles = {"/a/": "/a/", "/b/": "Index of birds/bats", "/c/": "Directory listing for /c/"}
    routes = {path: page(path, title=title) for path, title in titles.items()}
    site = serve({"/": page("home", *titles), **routes})

    assert found(audit(site.url, delay=0), site) == ["open-listing /c/"]


def test_a_probe_stays_on_its_host_and_away_from_links_that_act(serve):
    other = serve({"/robots.txt": closing("/x")}, page("other"), address="127.0.0.2")
    rules = closing("/out", f"//127.0.0.2:{other.port}/y", "/do/")
    routes = {"/": page("home", other / "x", "/do/delete?id=7"), "/out": redirect(other / "z")}
    site = serve({**routes, "/robots.txt": rules})

    report = audit(site.url, probe=True, delay=0, scope="any", allow_network="127.0.0.2/32")

    assert other.paths == ["/robots.txt"]
    assert "/do/delete?id=7" not in site.paths
    assert gaps(report)["other-host"] == (other / "x",)
    assert gaps(report)["risky"] == (site / "do/delete?id=7",)


def test_a_probe_follows_barred_links_only_so_far_and_stays_out_of_our_own_trap(serve):
    rules = with_trap(closing("/maze/").encode(), "/pit/").decode()
    site = serve(
        {"/": page("home", "/pit/in"), "/robots.txt": rules, "/maze/gone": None},
        lambda request: page(request.path, request.path + "x", "/maze/gone"),
    )

    report = audit(site.url, probe=True, delay=0)

    assert len(site.pages) == len(set(site.pages)) == MAX_LINKS_PER_RULE + 2
    assert len(gaps(report)["behind-probe"]) == 1
    assert gaps(report)["spider-trap"] == (site / "pit/", site / "pit/in")
    assert "broken-link /maze/gone" in found(report, site)


def test_probes_end_at_the_page_limit_and_when_the_server_says_so(serve):
    rules = closing(*(f"/{number}/" for number in range(20)))
    site = serve({"/": page("home"), "/robots.txt": rules})
    busy = serve(site.routes, Reply(429, {"Retry-After": "3600"}))

    limited = audit(site.url, probe=True, delay=0, max_pages=3)
    refused = audit(busy.url, probe=True, delay=0)

    assert (len(site.pages), limited.ending, limited.unchecked[0].count) == (4, "max-pages", 17)
    assert (len(busy.pages), refused.unchecked[0].reason) == (2, "busy")
    assert refused.unchecked[0].count == 20


def test_broken_links_are_found_wherever_they_are_named(serve):
    head = '<link rel="stylesheet" href="/lost.css"><script src="/here.js"></script>'
    site = serve(
        {
            "/": page('<img src="/barred/a.png">', "/moved", "/round", "/big.zip", head=head),
            "/here.js": Reply(200, {"Content-Type": "text/javascript"}, "1"),
            "/moved": redirect("/nowhere", 301),
            "/round": redirect("/about", 301),
            "/about": redirect("/round", 301),
        }
    )
    site.routes["/robots.txt"] = closing("/barred/") + f"Sitemap: {site / 'lost.xml'}\n"
    site.routes["/sitemap.xml"] = sitemap(site / "listed")

    report = audit(site.url, delay=0)

    missing = ["/big.zip", "/listed", "/lost.css", "/lost.xml", "/nowhere"]
    assert found(report, site) == [*(f"broken-link {p}" for p in missing), "redirect-chain /round"]
    source = f"linked from {site.url}, by a redirect from {site / 'moved'}"
    assert report.of_kind("broken-link")[-1].evidence[0] == source
    assert site / "barred/a.png" in gaps(report)["not-probed"]
    assert "/barred/a.png" not in site.paths


def test_what_a_style_sheet_needs_is_checked_too(serve):
    def style(text):
        return Reply(200, {"Content-Type": "text/css"}, text)

    site = serve(
        {
            "/": page("home", head='<link rel="stylesheet" href="/css/a.css">'),
            "/css/a.css": style('@import "b.css";'),
            "/css/b.css": style('@import "a.css"; p { background: url(../lost.png) }'),
        }
    )

    report = audit(site.url, delay=0)

    assert found(report, site) == ["broken-link /lost.png"]
    assert f"needed by {site / 'css/b.css'}" in report.of_kind("broken-link")[0].evidence


def test_a_noindex_for_one_robot_binds_that_robot_alone(serve):
    news = Reply(200, {"X-Robots-Tag": "googlebot: noindex"}, page("news"))
    birds = page("a list", title="Index of birds")
    site = serve({"/": page("home", "/news/", "/birds/"), "/news/": news, "/birds/": birds})
    site.routes["/sitemap.xml"] = sitemap(site / "news/")

    report = audit(site.url, delay=0)

    assert found(report, site) == ["sign-only /news/", "sitemap-conflict /news/"]
    assert {group.who: group.parts[-1].in_words for group in report.access} == {
        "Googlebot": "may read, not index",
        "Any other robot": "may read and index",
    }


def test_refusals_between_open_pages_do_not_end_an_audit(serve):
    links = [f"/{number}{kind}" for number in range(20) for kind in "ab"]
    site = serve(
        {"/": page("home", *links)},
        lambda request: Reply(403) if request.path.endswith("a") else page(request.path),
    )
    site.routes["/robots.txt"] = closing()

    assert audit(site.url, delay=0, per_host=1).counts["locked"] == 20


@pytest.mark.parametrize(("folder", "refusal"), [("/", Reply(403)), ("/in/", redirect("/login"))])
def test_a_probe_goes_on_past_a_long_run_of_refusals(serve, folder, refusal):
    links = [f"{folder}{number}" for number in range(30)]
    routes = {"/": page("home", *links, "/gone"), "/gone": None, "/login": page("Log in")}
    site = serve({**routes, "/robots.txt": closing()}, refusal)

    report = audit(site.url, probe=True, delay=0)

    assert (report.counts["locked"], report.counts["broken-link"]) == (30, 1)
    assert len(site.paths) == len(set(site.paths))


@pytest.mark.slow
def test_an_endless_calendar_is_a_trap_and_a_probe_makes_up_no_url_for_it(serve):
    def day(request):
        number = request.path.removeprefix("/day/")
        return page(f"No events on day {number}", f"/day/{int(number) + 1}")

    site = serve({"/": page("home", "/day/1"), "/robots.txt": closing()}, day)

    report = audit(site.url, probe=True, delay=0)

    assert report.counts == {"unencrypted": 1, "trap": 1}
    days = [f"/day/{number}" for number in range(1, len(site.paths) - 1)]
    assert site.paths == ["/robots.txt", "/", *days]


@pytest.mark.slow
def test_a_long_run_of_empty_pages_that_ends_is_no_trap(serve):
    days = {f"/day/{n}": page(f"No events on day {n}", f"/day/{n + 1}") for n in range(1, 260)}
    site = serve({"/": page("home", "/day/1"), **days, "/day/260": page("No events on day 260")})

    assert found(audit(site.url, probe=True, delay=0), site) == []
    assert "/day/260" in site.paths


@pytest.mark.slow
def test_a_few_empty_pages_for_each_post_are_no_trap_however_many_posts_there_are(serve):
    words, routes = random.Random(1), {"/": page("home", *(f"/post/{n}" for n in range(400)))}
    for n in range(400):
        text = " ".join("".join(words.choices(ascii_lowercase, k=6)) for _ in range(80))
        routes[f"/post/{n}"] = page(text, f"/share/{n}")
        routes[f"/share/{n}"] = page("Share this post", f"/mail/{n}")
        routes[f"/mail/{n}"] = page("Send it by mail", f"/sent?post={n}")
        routes[f"/sent?post={n}"] = page("It was sent")
    site = serve({**routes, "/sent?post=390": None})

    assert found(audit(site.url, probe=True, delay=0), site) == ["broken-link /sent?post=390"]


@pytest.mark.slow
def test_the_days_of_an_endless_calendar_are_not_all_requested():
    with trap_sites.serving(traps.SITES["calendar-path"]()) as server:
        report = audit(server.seed, delay=0)

    assert report.counts["trap"] == 2
    assert server.log.wasted < 600


def test_the_page_is_self_contained_and_what_a_site_says_stays_text(serve):
    attack = "<script>alert(1)</script><img src=//example.org/>"
    rules = closing(f"/{attack}") + f"{attack}\x1b[2J\n"
    site = serve({"/": page(f'<a href="/x">{attack.replace("<", "&lt;")}</a>')})
    site.routes["/robots.txt"] = rules

    html = render_audit(audit(site.url, delay=0))

    tree = turbohtml.parse(html)
    assert not list(tree.iter_elements(("script", "img", "link", "iframe")))
    assert attack in tree.root.text
    assert "\x1b" not in html


def test_a_start_that_is_missing_is_an_error_and_leaves_nothing(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(SpinragError, match=r"cannot audit .*typo/: HTTP 404"):
        audit(serve() / "typo/", delay=0)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("start", "options", "message"),
    [
        ("ftp://", {}, "give an http"),
        ("http://ada:silk@", {}, "take the login out"),
        ("http://", {"user": "ada:silk"}, "no --user"),
        ("http://", {"ignore_robots": True}, "no --ignore-robots"),
    ],
)
def test_an_audit_is_always_a_polite_stranger(dead_url, start, options, message):
    with pytest.raises(UsageError, match=message):
        audit(dead_url.replace("http://", start), **options)


@pytest.mark.parametrize(
    ("fail_on", "fails"),
    [("sign-only", True), ("any:low", True), ("sign-only:medium", False), ("any:high", False)],
)
def test_a_severity_after_a_kind_lets_less_severe_findings_pass(serve, monkeypatch, fail_on, fails):
    monkeypatch.setattr("spinrag.cli.progress.stop_on_sigterm", lambda: None)
    view = page("A view for printing", head="<meta name=robots content=noindex>")
    site = serve({"/": page("home", "/?print=1"), "/?print=1": view})

    done = CliRunner().invoke(audit_app(), [site.url, "--delay", "0", "--fail-on", fail_on])

    assert ("low    sign-only" in done.stdout, done.exit_code) == (True, int(fails))


def test_the_progress_keeps_its_errors_when_the_probes_begin(serve):
    gate = Gate(page("slow"))
    site = serve({"/robots.txt": closing("/barred"), "/": page("home", "/gone"), "/barred": gate})
    errors = []

    def on_progress(progress):
        if "/barred" in site.paths:
            errors.append(progress.failed)
            gate.open()

    audit(site.url, probe=True, delay=0, on_progress=on_progress)

    assert errors[0] == 1


def test_the_terminal_gives_each_permission_of_robots_a_line(serve, capsys):
    hidden = page("thanks", head="<meta name=robots content=noindex>")
    routes = {"/robots.txt": closing("/admin/"), "/a/1": page("one"), "/a/2": hidden}
    site = serve(routes | {"/": page("home", "/a/1", "/a/2")})

    show_report(audit(site.url, delay=0))

    expected = "Robots\n  may index only some pages: /a/\n  may not read: /admin/\n"
    assert expected in capsys.readouterr().out


def audit_app() -> typer.Typer:
    app = typer.Typer()
    app.command()(audit_command)
    return app


@pytest.mark.slow
def test_the_command_fails_on_the_chosen_kinds_and_touches_no_collection(serve, cli, tmp_path):
    site = serve({"/": page("home", "/gone")})

    done = cli(
        *("audit", site.url, "--delay", 0, "--json", "--html", "audit.html"),
        *("--fail-on", "trap,broken-link"),
    )

    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        1,
        "spinrag: --fail-on: found 1 broken-link",
    )
    finding = json.loads(done.stdout)["findings"][-1]
    assert (finding["kind"], finding["url"]) == ("broken-link", site / "gone")
    assert [path.name for path in tmp_path.iterdir()] == ["audit.html"]


@pytest.mark.slow
def test_the_command_passes_on_other_kinds_and_checks_its_flags_first(serve, cli):
    site = serve({"/": page("home", "/gone")})

    for flags, advice in [
        (("--fail-on", "broken-links"), "did you mean broken-link?"),
        (("--fail-on", "trap:bad"), "high, medium or low"),
        (("--html", "no/audit.html"), "there is no folder no"),
    ]:
        done = cli("audit", site.url, *flags)
        assert (done.returncode, advice in done.stderr, site.paths) == (2, True, [])
    done = cli("audit", site.url, "--delay", 0, "--fail-on", "sign-only")
    assert done.returncode == 0
    assert f"linked from {site.url}" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("held", ["/page", "/barred"])
def test_ctrl_c_gives_what_was_found_and_leaves_nothing(serve, cli, tmp_path, held):
    gate = Gate(page("slow"))
    site = serve({"/": page("home", "/page"), "/robots.txt": closing("/barred"), held: gate})
    process = cli.start(
        "audit", site.url, "--probe", "--json", "--delay", 0, env={"TMPDIR": str(tmp_path)}
    )
    gate.wait_for_request()

    process.send_signal(signal.SIGINT)
    report = json.loads(process.communicate()[0])
    gate.open()

    assert (process.returncode, report["ending"]) == (130, "interrupted")
    assert site / held in report["unchecked"][0]["examples"]
    assert not list(tmp_path.iterdir())
