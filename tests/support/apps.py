"""Real applications whose links multiply, filled with generated content and served on loopback.

Their pages link to the internet, so crawl them only after `tests.support.offline.enter`. They need
Debian's dokuwiki, php-cli and php-xml, and git and libcgi-pm-perl. Nothing installed is changed.
"""

import gzip
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support import programs
from tests.support.programs import BenchError
from tests.support.trap_sites import marker, prose

DOKUWIKI = Path("/usr/share/dokuwiki")
GITWEB = Path("/usr/share/gitweb")

_FIRST_EDIT = 1_600_000_000  # Long ago: DokuWiki marks pages `noindex` for their first five days.
_DAY_SECONDS = 86_400
_LOGGED_TARGET = re.compile(r'[ "](?:GET|HEAD|POST) (\S+)')  # Both servers write this.


@dataclass(frozen=True, slots=True)
class App:
    seed: str
    markers: Mapping[str, str]  # From each piece of content to the word that only it holds.
    log: Path
    options: tuple[str, ...] = ()  # What `spinrag crawl` needs to be allowed to see it all.

    def requests(self) -> list[str]:
        """Return the path and query of each request so far."""
        return _LOGGED_TARGET.findall(self.log.read_text(errors="replace"))

    def missing(self, text: str) -> frozenset[str]:
        """Return the content whose marker is not in the text, such as a crawl's export."""
        return frozenset(name for name, word in self.markers.items() if word not in text)


@contextmanager
def dokuwiki() -> Iterator[App]:
    """Serve a wiki of 31 pages in namespaces, each with up to three older revisions.

    Only current revisions have markers: DokuWiki asks robots to leave the others alone.
    """
    _require(DOKUWIKI / "doku.php", "dokuwiki")
    with tempfile.TemporaryDirectory(prefix="dokuwiki-") as scratch:
        home, port = Path(scratch), programs.free_port()
        pages = _fill_wiki(home / "data")
        _write(
            home / "conf/local.php",
            f"<?php $conf['title'] = 'Millbrook Wiki'; $conf['savedir'] = '{home}/data';"
            "$conf['dnslookups'] = 0; $conf['updatecheck'] = 0;",
        )
        # The router runs before each request, and then declines to handle it.
        _write(home / "router.php", f"<?php define('DOKU_CONF', '{home}/conf/'); return false;")
        php = [programs.find("php"), "-d", f"session.save_path={home}/data/tmp"]
        command = [*php, "-S", f"127.0.0.1:{port}", "-t", str(DOKUWIKI), str(home / "router.php")]
        with programs.running(command, port, home / "log"):
            yield App(f"http://127.0.0.1:{port}/", {p: marker(p) for p in pages}, home / "log")


def _fill_wiki(data: Path) -> list[str]:
    """Write pages, attic and change logs as DokuWiki keeps them, and return the pages' ids."""
    for folder in "cache index locks log media media_attic media_meta tmp".split():
        (data / folder).mkdir(parents=True)
    namespaces = ("history", "history:mills", "nature", "nature:birds", "walks")
    links = {"start": [f"{namespace}:start" for namespace in namespaces]}
    for number, namespace in enumerate(namespaces):
        members = [f"{namespace}:{word}" for word in prose.WORDS[number::40][:5]]
        links[f"{namespace}:start"] = members
        links |= {member: ["start", f"{member}_sources"] for member in members}  # One is red.

    changes = []
    for number, (page, targets) in enumerate(links.items()):
        path, history = page.replace(":", "/"), []
        for revision in range(number % 4 + 1):
            edited = _FIRST_EDIT + (4 * number + revision) * _DAY_SECONDS
            text = f"====== {prose.title(page)} ======\n\n{_lines(page, 4 + revision)}\n"
            text += "".join(f"  * [[:{target}]]\n" for target in targets)
            if revision == number % 4:
                text += f"\n{marker(page)}\n"
                _write(data / f"pages/{path}.txt", text)
                os.utime(data / f"pages/{path}.txt", (edited, edited))
            _write(data / f"attic/{path}.{edited}.txt.gz", gzip.compress(text.encode()))
            kind, summary = ("E", "expanded") if revision else ("C", "created")
            history.append(f"{edited}\t127.0.0.1\t{kind}\t{page}\t\t{summary}\t\t80\n")
        _write(data / f"meta/{path}.changes", "".join(history))
        changes += history
    _write(data / "meta/_dokuwiki.changes", "".join(changes))
    return list(links)


@contextmanager
def gitweb() -> Iterator[App]:
    """Serve a repository of 15 commits and 12 files, with a branch and a tag.

    Each commit message and each version of each file has a marker. All of gitweb's pages say
    `nofollow`, so a crawler has to ignore that. This server turns gitweb's 404s into 200s.
    """
    _require(GITWEB / "gitweb.cgi", "git")
    if subprocess.run([programs.find("perl"), "-MCGI", "-e1"], capture_output=True).returncode:
        raise BenchError("gitweb needs Perl's CGI module, from Debian's libcgi-pm-perl.")
    with tempfile.TemporaryDirectory(prefix="gitweb-") as scratch:
        home, port = Path(scratch), programs.free_port()
        home.chmod(0o755)  # Under root, the script runs as nobody.
        contents = _fill_repository(home / "projects/almanac.git")
        _write(home / "gitweb.conf", f"$projectroot = '{home}/projects';\n")
        (home / "www/cgi-bin").mkdir(parents=True)
        (home / "www/cgi-bin/gitweb.cgi").symlink_to(GITWEB / "gitweb.cgi")
        command = ["env", f"GITWEB_CONFIG={home}/gitweb.conf", *cgi_server(home / "www", port)]
        with programs.running(command, port, home / "log"):
            seed = f"http://127.0.0.1:{port}/cgi-bin/gitweb.cgi"
            yield App(seed, {c: marker(c) for c in contents}, home / "log", ("--ignore-robots",))


def cgi_server(root: Path, port: int) -> list[str]:
    """Return a command that serves a folder on loopback, and runs the programs in its cgi-bin."""
    return [sys.executable, "-m", "http.server", "--cgi", "-d", str(root), "-b127.0.0.1", str(port)]


def _fill_repository(repository: Path) -> list[str]:
    """Make the history with git-fast-import(1), and return the names of its marked contents."""
    files = [f"{d}{word}.txt" for d in ("", "notes/", "notes/old/") for word in prose.WORDS[:4]]
    contents, script = [], []

    def data(name: str, text: str) -> str:
        contents.append(name)
        text += f"{marker(name)}\n"
        return f"data {len(text.encode())}\n{text}"

    for number in range(1, 16):
        branch = "draft" if number > 12 else "main"
        script += [
            f"commit refs/heads/{branch}\nmark :{number}",
            f"committer Ada Weaver <ada@example.org> {_FIRST_EDIT + number * _DAY_SECONDS} +0000",
            data(f"commit {number}", f"{prose.title(str(number))}\n\n{_lines(str(number), 1)}"),
        ]
        if number == 13:
            script.append("from :9")
        for file in files[3 * number - 3 : 3 * number] or [files[number * 5 % len(files)]]:
            version = f"{file} in commit {number}"
            script += [f"M 644 inline {file}", data(version, _lines(file, 6) + _lines(version, 1))]
    script.append("reset refs/tags/v1.0\nfrom :8\n")

    git = programs.find("git")
    programs.output([git, "init", "--bare", "--initial-branch=main", repository])
    stream = "\n".join(script).encode()
    subprocess.run([git, "-C", repository, "fast-import", "--quiet"], input=stream, check=True)
    _write(repository / "description", "The almanac of the Millbrook Society\n")
    return contents


def _lines(seed: str, count: int) -> str:
    return "".join(f"{prose.sentence(f'{seed} {number}')}\n" for number in range(count))


def _write(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def _require(path: Path, package: str) -> None:
    if not path.exists():
        raise BenchError(f"{path} is needed. Install Debian's package {package}.")


APPS = {"dokuwiki": dokuwiki, "gitweb": gitweb}
