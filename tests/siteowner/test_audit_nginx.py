"""The audit against a real nginx with an open, a disallowed, a protected and a TLS part."""

import socket
import subprocess
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

from spinrag.siteowner.audit.run import audit
from tests.support.cli import require
from tests.support.servers.http import page, sitemap, wait_until

ADDRESS, ELSEWHERE = "127.0.0.21", "127.0.0.22"
CONFIG = """
daemon off;
master_process off;
user root;
pid nginx.pid;
events {{}}
http {{
    types {{ text/html html; text/plain txt; text/xml xml; text/css css; image/png png; }}
    log_format asked '$request_method $scheme://$server_addr:$server_port$request_uri'
                     ' $http_authorization $http_cookie';
    access_log access.log asked;
    log_not_found off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    scgi_temp_path temp; uwsgi_temp_path temp;
    ssl_certificate leaf.pem;
    ssl_certificate_key leaf.pem;
    server {{
        listen {plain};
        root plain;
        location /members/ {{ auth_basic "Members"; auth_basic_user_file passwords; }}
        location /staff/ {{ deny all; }}
        location /files/ {{ autoindex on; }}
        location = /old {{ return 301 /older; }}
        location = /older {{ return 301 /about.html; }}
        location = /moved {{ return 301 /about.html; }}
        location = /account {{ return 302 https://{secure}/login.html; }}
        location = /backup.txt {{ add_header X-Robots-Tag noindex; }}
    }}
    server {{
        listen {secure} ssl;
        root secure;
        location /vault/ {{ auth_basic "Vault"; auth_basic_user_file passwords; }}
    }}
    server {{ listen {other}; root plain; }}
}}
"""
NOINDEX = '<meta name="robots" content="noindex">'


class Nginx(NamedTuple):
    plain: str
    secure: str
    log: Path

    def requests(self, at_least: int) -> list[list[str]]:
        wait_until(lambda: self.log.read_text().count("\n") >= at_least)
        return [line.split() for line in self.log.read_text().splitlines()]


def _files(plain: str, secure: str, other: str) -> dict[str, str]:
    links = (
        *("/about.html", "/thanks.html", "/drafts/plan.html", "/members/", "/account", "/files/"),
        *("/old", "/moved", "/gone.html", "/logo.png", "/lost.png", f"{secure}/"),
        f"{other}/drafts/plan.html",
    )
    closed = ("/drafts/", "/staff/", "/nothing/", "/backup.txt", "/*.bak$")
    return {
        "passwords": "ada:{PLAIN}silk\n",
        "plain/robots.txt": "User-agent: *\n"
        + "".join(f"Disallow: {path}\n" for path in closed)
        + f"\nUser-agent: GPTBot\nDisallow: /\n\nSitemap: {plain}/map.xml\n",
        "plain/map.xml": sitemap(f"{plain}/about.html", f"{plain}/drafts/plan.html"),
        "plain/index.html": page("home", *links),
        "plain/about.html": page("about us"),
        "plain/thanks.html": page("thank you", head=NOINDEX),
        "plain/logo.png": "",
        "plain/backup.txt": "all of it",
        "plain/drafts/index.html": page("drafts", "/drafts/deeper.html"),
        "plain/drafts/plan.html": page("the plan", head=NOINDEX),
        "plain/drafts/deeper.html": page("deeper"),
        "plain/members/index.html": page("members"),
        "plain/files/old/notes.txt": "notes",
        "secure/index.html": page("safe", "/vault/", "/login.html"),
        "secure/login.html": page('<form><input type="password"></form>', title="Log in"),
        "secure/vault/index.html": page("gold"),
    }


def _free(address: str) -> str:
    with socket.create_server((address, 0)) as held:
        return f"{address}:{held.getsockname()[1]}"


@pytest.fixture
def nginx(tmp_path: Path, authority):
    plain, secure, other = _free(ADDRESS), _free(ADDRESS), _free(ELSEWHERE)
    for name, text in _files(f"http://{plain}", f"https://{secure}", f"http://{other}").items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    authority.issue_cert(ADDRESS).private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "leaf.pem"
    )
    (tmp_path / "nginx.conf").write_text(CONFIG.format(plain=plain, secure=secure, other=other))
    command = [require("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"]
    with subprocess.Popen(command) as server:
        try:
            wait_until(lambda: server.poll() is not None or (tmp_path / "nginx.pid").exists())
            assert server.poll() is None, "nginx did not start"
            yield Nginx(f"http://{plain}", f"https://{secure}", tmp_path / "access.log")
        finally:
            server.terminate()


def _seen_politely(plain: str) -> list[tuple[str, str]]:
    return [
        ("sign-only", f"{plain}/thanks.html"),
        ("locked", f"{plain}/members/"),
        ("locked", f"{plain}/account"),
        ("unencrypted", f"{plain}/"),
        ("unencrypted", f"{plain}/members/"),
        ("open-listing", f"{plain}/files/"),
        ("sitemap-conflict", f"{plain}/drafts/plan.html"),
        ("broken-link", f"{plain}/gone.html"),
        ("broken-link", f"{plain}/lost.png"),
        ("redirect-chain", f"{plain}/old"),
    ]


def test_a_polite_audit_leaves_the_disallowed_alone_and_says_so(nginx):
    plain, secure, _ = nginx

    report = audit(plain, delay=0)

    assert sorted((f.kind, f.url) for f in report.findings) == sorted(
        [*_seen_politely(plain), ("bad-certificate", f"{secure}/")]
    )
    barred = ["/drafts/", "/staff/", "/nothing/", "/backup.txt", "/drafts/plan.html"]
    gaps = {gap.reason: set(gap.examples) for gap in report.unchecked}
    assert gaps["not-probed"] == {plain + path for path in barred}
    assert f"{secure}/" in gaps["certificate"]
    asked = {url for _, url, _, _ in nginx.requests(report.answers)}
    assert not asked & gaps["not-probed"]


def test_a_probing_audit_gives_exactly_the_right_findings_within_its_limits(nginx, ca_cert):
    plain, secure, _ = nginx

    report = audit(plain, probe=True, delay=0, ca_cert=ca_cert)

    assert sorted((f.kind, f.url) for f in report.findings) == sorted(
        [
            *_seen_politely(plain),
            ("sign-only", f"{plain}/drafts/"),
            ("sign-only", f"{plain}/drafts/plan.html"),
            ("sign-only", f"{plain}/drafts/deeper.html"),
            ("sign-only", f"{plain}/backup.txt"),
            ("hidden-noindex", f"{plain}/drafts/plan.html"),
            ("hidden-noindex", f"{plain}/backup.txt"),
            ("locked", f"{plain}/staff/"),
            ("locked", f"{secure}/vault/"),
        ]
    )
    assert all(finding.evidence and finding.remedy for finding in report.findings)
    assert [f.url for f in report.findings if (f.kind, f.severity) == ("unencrypted", "high")] == [
        f"{plain}/members/"
    ]

    named = """/robots.txt /map.xml / /about.html /thanks.html /members/ /account /files/
        /files/old/ /files/old/notes.txt /old /older /moved /gone.html /logo.png /lost.png
        /drafts/ /drafts/plan.html /drafts/deeper.html /staff/ /nothing/ /backup.txt""".split()
    expected = [plain + path for path in named]
    expected += [secure + path for path in ("/robots.txt", "/", "/vault/", "/login.html")]
    requests = nginx.requests(len(expected))
    assert Counter(url for _, url, _, _ in requests) == Counter(expected)
    assert {(method, login, cookie) for method, _, login, cookie in requests} == {("GET", "-", "-")}

    shut_out, others = ({p.part: p.in_words for p in group.parts} for group in report.access)
    assert report.access[0].who == "GPTBot"
    assert shut_out[f"{plain}/files/"] == "may not read"
    assert shut_out[f"{secure}/"] == others[f"{plain}/files/"] == "may read and index"
    assert others[f"{plain}/"] == "may read and index"
    assert others[f"{plain}/thanks.html"] == "may read, not index"
    assert others[f"{plain}/drafts/"] == others[f"{plain}/members/"] == "may not read"
