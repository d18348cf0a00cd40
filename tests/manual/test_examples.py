"""The manual's examples run, with the sample site in the place of example.org.

A block after `<!-- needs ... -->` wants more than that site, and is left out.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from mimetypes import guess_type
from pathlib import Path

import pytest

import spinrag
from spinrag.demo import SITE, sample_hole
from tests.manual.pages import PAGES, ROOT
from tests.support.servers.ftp import ls
from tests.support.servers.http import PATIENCE_SECONDS, Reply, Site, wait_until

BLOCK = re.compile(r"(<!-- needs .*? -->\n)?```(sh|python|console)\n(?s:(.*?))```")
WEB = re.compile(
    r"https?://(?:\w+\.)*example(?:\.org)?|(?:(?<=crawl )|(?<=site ))example\.org|localhost:8000"
)
# These start with no collection, and must leave this text in this file, or print it.
JOBS = {
    "README": ("", "orb-weavers.html"),
    "guides/site-search": ("", "silk.html"),
    "guides/language-models": ("chunks.jsonl", "spinnerets"),
    "guides/archive": ("offline-docs/index.html", "docs/index.html"),
    "guides/ftp-and-gopher": ("", "pub/emacs-30.tar.gz"),
    "guides/audit": ("audit.html", "sign-only"),
}
ENDLESS = re.compile(r"\bserve\b|--watch")
LOG = '192.0.2.1 - - [01/Jan/2025:00:00:00 +0000] "GET / HTTP/1.1" 200 1 "{0}silk.html" "GPTBot"\n'


def name_of(page):
    return page.relative_to(ROOT).with_suffix("").as_posix().removeprefix("docs/")


def examples(page):
    for needs, kind, code in BLOCK.findall(page.read_text()):
        if kind == "console":  # its output shows a larger site
            kind, code = "sh", "\n".join(re.findall(r"(?m)^\$ (.*)", code.replace("\\\n", "")))
        if not needs:
            yield kind, code


def sample_page(request):
    """The site stands both at the root and under /docs/."""
    path = request.path.partition("?")[0].removeprefix("/docs").lstrip("/")
    file = SITE / path / "index.html" if (SITE / path).is_dir() else SITE / path
    if not file.is_file():
        return None
    body = WEB.sub(f"http://{request.headers['host']}", file.read_text("utf-8"))  # no way out
    return Reply(headers={"Content-Type": guess_type(file)[0]}, body=body)


@pytest.fixture(scope="module")
def site():
    with closing(Site(fallback=sample_page)) as served:
        yield served


@pytest.fixture(scope="module")
def crawled(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "collection"
    spinrag.Collection(folder, database="").crawl(site / "docs/", delay=0, archive=True)
    return folder


@pytest.fixture
def desk(site, crawled, tmp_path):
    """A folder with the files that examples speak of."""
    for name in ("spinrag-data", "docs-data", "other-data"):
        shutil.copytree(crawled, tmp_path / name)
    shutil.copy(min(crawled.glob("archive/*.warc.gz")), tmp_path / "old.warc.gz")
    (tmp_path / "public").mkdir()
    for name, text in {
        "sites.txt": site.url,
        "sites.csv": f"name,url\nsample,{site.url}",
        "cookies.txt": "127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\t1",
        "public/robots.txt": "User-agent: *\nDisallow: /cart/",
        "access.log": LOG.format(site.url),
    }.items():
        (tmp_path / name).write_text(text + "\n")
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=name_of)
def test_the_examples_of_a_page_run(page, site, desk, scripted_ftp):
    if promised := JOBS.get(name_of(page)):
        shutil.rmtree(desk / "spinrag-data")
    if page.stem == "robots":
        shutil.copy(desk / "public/robots.txt", desk)
    ftp, printed = scripted_ftp({"/": ls("pub/"), "/pub/": ls("emacs-30.tar.gz")}), ""
    environment = os.environ | dict.fromkeys(("NAME", "PASSWORD", "TOKEN", "KEY"), "secret")
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with ExitStack() as running:
        hole, server = running.enter_context(sample_hole()), "http://127.0.0.1:7746/"
        for kind, code in examples(page):
            code = WEB.sub(site.origin, code).replace("gopher://example.org/", hole)
            code = code.replace("ftp://ftp.example.org/", ftp / "")
            assert not re.search(r"://(?!127\.)", code)
            code = code.replace("/var/log/nginx/", "").replace("http://127.0.0.1:7746/", server)
            for step in [code] if kind == "python" else code.replace("\\\n", "").splitlines():
                if kind == "python":
                    command = [sys.executable, "-c", f"import spinrag\n{step}"]
                else:
                    step = re.sub(r"(^|\s)# .*", "", step)
                    command = ["bash", "-o", "pipefail", "-c", step]
                if kind == "sh" and ENDLESS.search(step):
                    command[-1] += " --port 0" * ("serve" in step)
                    # The sample site stands for a public one, and is at a private address.
                    command[-1] += f" --publish {site.origin}" * ("--public" in step)
                    server = started(command, desk, environment, running) or server
                    continue
                done = subprocess.run(
                    command, cwd=desk, env=environment, capture_output=True, text=True, input=""
                )
                is_a_verdict = done.returncode == 1 and "--fail-on" in step
                assert done.returncode == 0 or is_a_verdict, f"{step}\n{done.stderr}"
                assert "Traceback" not in done.stderr, step
                printed += done.stdout
    if promised:
        file, text = promised
        assert text in ((desk / file).read_text() if file else printed)


def started(command, desk, environment, running):
    """It runs until the end of the page. Gives the address at which it serves, if it does."""
    log = desk / "messages"
    log.unlink(missing_ok=True)
    with log.open("w") as messages:
        process = subprocess.Popen(
            command, cwd=desk, env=environment, stderr=messages, start_new_session=True
        )
    running.callback(stop, process)
    wait_until(lambda: "Ctrl-C stops" in log.read_text() or process.poll() is not None)
    assert process.poll() is None, f"{command[-1]}\n{log.read_text()}"
    address = re.search(r"Serving at (\S+)", log.read_text())
    return address and address[1]


def stop(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
    process.wait(PATIENCE_SECONDS)
