"""Extensions of one's own, through the public interface `spinrag.Extension`."""

import inspect
import itertools
import json
import os
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

import spinrag
from spinrag import Drop, Extension, FileText, UsageError
from spinrag.crawl.workers.supervisor import WorkerSupervisor
from spinrag.store.write import reparse
from tests.support.servers.ftp import ls
from tests.support.servers.http import Reply, page, wait_until

BOOK = Reply(headers={"Content-Type": "application/epub+zip"}, body=b"\0Funnel webs|from-book")
TWIN = page("Orb webs are round. " * 15, title="Twin")


class Editor(Extension):
    file_extensions = (".epub",)
    media_types = ("application/x-notes",)

    def refuse_url(self, url):
        return "it is private" if url.endswith("/refused") else None

    def change_page(self, page):
        if page.title == "Draft":
            return Drop("it is a draft")
        name = page.url.rpartition("/")[2] or "home"
        text = page.text.replace("hunter2", "redacted")
        fields = {**page.fields, "name": [name]}
        return replace(page, title=f"{page.title} at {name}", text=text, fields=fields)

    def read_file(self, file):
        text, *links = file.body[1:].decode().split("|")
        return FileText(text, links=links)


def routes():
    links = "refused draft secret twin1 twin2 book.epub notes forbidden.epub".split()
    return {
        "/robots.txt": "User-agent: *\nDisallow: /forbidden",
        "/": page("Spiders", *links, title="Home"),
        "/refused": page("Diary"),
        "/draft": page("Unfinished", "behind-draft", title="Draft"),
        "/behind-draft": page("Sheet webs"),
        "/secret": "<title>Login</title><main><p>It is hunter2.<h2 id=b>Price</h2><b>9</b></main>",
        "/twin1": TWIN,
        "/twin2": TWIN,
        "/book.epub": BOOK,
        "/from-book": page("Trapdoors"),
        "/notes": Reply(headers={"Content-Type": "application/x-notes"}, body=b"\0Ballooning"),
    }


def test_an_extension_refuses_changes_drops_and_reads(
    serve, crawl, collection, records, fate, found, recrawl, monkeypatch
):
    site = serve(routes())
    crawl(site.url, extensions=[Editor()])

    def check():
        assert not {"/refused", "/forbidden.epub"} & set(site.paths)
        assert collection.why(site / "refused").detail == "Editor: it is private"
        assert collection.why(site / "draft").detail == "Editor: it is a draft"
        assert fate(site / "draft") == "fetched extension-dropped"
        assert (found("hunter2"), found("redacted")) == ([], [site / "secret"])
        assert found("funnel filetype:epub") == [site / "book.epub"]
        assert found("ballooning") == [site / "notes"]
        assert fate(site / "behind-draft") == fate(site / "from-book") == "indexed"
        assert collection.markdown(site / "secret").endswith("It is redacted.\n\n## Price\n\n9\n")
        assert collection.markdown(site / "book.epub").endswith("Funnel webs\n")
        for name in ("twin1", "twin2"):
            twin = records()[site / name]
            assert (twin.title, twin.fields["name"]) == (f"Twin at {name}", [name])

    check()
    monkeypatch.setattr(reparse, "EXTRACTOR_VERSION", reparse.EXTRACTOR_VERSION + 1)
    collection.reindex(field={"price": "b"})
    assert records()[site / "secret"].fields == {"price": ["9"], "name": ["secret"]}
    check()
    assert recrawl(extensions=[Editor()]) == {}
    check()
    assert collection.verify().ok


def test_a_new_format_is_read_from_an_ftp_server(scripted_ftp, crawl, records):
    server = scripted_ftp({"/": ls("book.epub", "other.zip"), "/book.epub": "\0Funnel webs"})
    crawl(server.url, extensions=[Editor()])
    book = records()[server.url + "book.epub"]
    assert (book.title, book.text) == ("Funnel webs at book.epub", "Funnel webs")
    assert records()[server.url + "other.zip"].reason == "binary"


@pytest.mark.slow
def test_a_recrawl_reports_only_changes_that_the_extension_leaves_in(serve, crawl, recrawl):
    calls = itertools.count()

    class Redactor(Extension):
        def change_page(self, page):
            lines = (line for line in page.text.split("\n") if not line.startswith("Offer"))
            stamp = {"call": [str(next(calls))]} if page.title == "Home" else {}
            return replace(page, text="\n".join(lines), fields=stamp)

    text = "<p>Orb weavers build a <a href='/'>web</a> every night, and eat it in the morning."
    site = serve(
        {
            "/": page("Spiders", "a", "b", "c", title="Home"),
            "/a": text + " One.<p>Offer: silk",
            "/b": text + " Two.",
            "/c": text + " Three.<p>Offer: silk",
        }
    )
    crawl(site.url, extensions=[Redactor()])
    site.routes["/a"] = text + " One.<p>Offer: venom"
    site.routes["/b"] = text + " Two.<p>Offer: venom"
    site.routes["/c"] = text + " They rest by day.<p>Offer: silk"
    assert recrawl(extensions=[Redactor()]) == {site / "c": "changed"}


def test_urls_are_fetched_in_the_order_of_their_priority(serve, crawl):
    class ByNumber(Extension):
        def url_priority(self, url):
            return {"a": -1, "c": 0.5, "d": 1e30}.get(url[-1], 0)

    site = serve({"/": page("Spiders", *"abcd")}, lambda request: page(request.path))
    crawl(site.url, extensions=[ByNumber()], per_host=1)
    assert [path for path in site.paths if len(path) == 2] == ["/d", "/c", "/b", "/a"]


class Faulty(Extension):
    file_extensions = (".epub",)

    def refuse_url(self, url):
        return True if url.endswith("/refusal") else None

    def url_priority(self, url):
        return "high" if url.endswith("/priority") else 0

    def change_page(self, page):
        return {
            "Home": lambda: json.loads("{"),
            "none": lambda: None,
            "title": lambda: replace(page, title=3),
            "fields": lambda: replace(page, fields={"price": "9"}),
            "exit": lambda: sys.exit(3),
        }.get(page.title, lambda: page)()

    def read_file(self, file):
        return "text"


def test_a_fault_costs_one_page_and_is_explained(serve, crawl, collection, fate, recrawl):
    faults = {
        "": "change_page raised JSONDecodeError: Expecting",
        "refusal": "refuse_url returned True and not a reason or None",
        "priority": "url_priority returned 'high' and not a number",
        "none": "change_page returned None and not an EditablePage or a Drop",
        "title": "change_page returned 3 as `title` and not a string",
        "fields": "change_page returned '9' as `fields['price']` and not a list of strings",
        "exit": "change_page raised SystemExit: 3",
        "book.epub": "read_file returned 'text' and not a FileText",
    }
    pages = {f"/{name}": page(name, title=name) for name in (*faults, "good")}
    site = serve(pages | {"/": page("Spiders", *faults, "good", title="Home"), "/book.epub": BOOK})
    notes = crawl(site.url, extensions=[Faulty()]).notes

    assert any("An extension failed on 8 URLs" in note for note in notes)
    for name, fault in faults.items():
        assert fate(site / name) == "failed extension-error"
        assert collection.why(site / name).detail.startswith(f"Faulty: {fault}")
    line = inspect.getsourcelines(Faulty.change_page)[1] + 2
    assert collection.why(site.url).detail.endswith(f"in test_user_extensions.py, line {line}")
    assert [recrawl(extensions=[Faulty()]) for _ in range(2)] == [{}, {}]
    assert fate(site / "good") == "indexed"

    corrected = Extension()
    corrected.name = "Faulty"
    crawl(extensions=[corrected])
    assert fate(site.url) == fate(site / "refusal") == "indexed"


def test_a_fault_never_removes_a_stored_page(serve, crawl, collection, found, move_clock):
    class Fragile(Extension):
        is_broken = False

        def change_page(self, page):
            assert not self.is_broken, "broken"
            return page

    site, extension = serve({"/": page("silk")}), Fragile()
    crawl(site.url, extensions=[extension])
    site.routes["/"], extension.is_broken = page("venom"), True
    for version in ("", "", "2"):
        extension.version = version
        result = collection.recrawl(all=True, accept=True, extensions=[extension])
        assert any("An extension failed on 1 URL" in note for note in result.notes)
        assert found("silk") == [site.url]
        assert "Fragile: change_page raised AssertionError" in collection.why(site.url).detail
        move_clock(10)
    extension.is_broken = False
    assert not collection.recrawl(extensions=[extension]).notes
    assert (found("venom"), collection.why(site.url).detail) == ([site.url], "")


def test_a_collection_insists_on_its_extensions_until_they_are_reset(
    serve, crawl, collection, fate, found
):
    site = serve(routes())
    crawl(site.url)
    crawl(extensions=[Editor()])  # it applies to what is stored
    assert (fate(site / "draft"), found("hunter2")) == ("fetched extension-dropped", [])
    assert (fate(site / "refused"), fate(site / "notes")) == (
        "skipped extension-refused",
        "indexed",
    )

    for run in (crawl, collection.recrawl, collection.index):
        for options in ({}, {"extensions": []}, {"extensions": [Faulty()]}):
            with pytest.raises(
                UsageError, match=r"extension Editor, which this run lacks.*--reset"
            ):
                run(**options)
    crawl(extensions=None)
    assert (fate(site / "draft"), found("hunter2")) == ("indexed", [site / "secret"])
    crawl()


def test_get_stream_and_import_apply_extensions(serve, collection, tmp_path):
    site = serve(routes())
    assert "redacted" in spinrag.get(site / "secret", extensions=[Editor()]).markdown
    assert spinrag.get(site / "book.epub", extensions=[Editor()]).text == "Funnel webs"
    for name, reason in (("draft", "it is a draft"), ("refused", "it is private")):
        with pytest.raises(spinrag.SpinragError, match=f"Editor: {reason}"):
            spinrag.get(site / name, extensions=[Editor()])

    pages = collection.stream(site.url, delay=0, archive=True, extensions=[Editor()])
    streamed = {page.url: (page.title, page.text) for page in pages}
    assert streamed[site / "twin2"][0] == "Twin at twin2"
    assert site / "draft" not in streamed

    imported = spinrag.Collection(tmp_path / "imported", database="")
    files = list(collection.path.glob("archive/*.warc.gz"))
    imported.import_warc(*files, extensions=[Editor()])
    assert {page.url: (page.title, page.text) for page in imported.export()} == streamed
    with pytest.raises(UsageError, match="which this run lacks"):
        imported.import_warc(*files)


@pytest.mark.parametrize(
    ("extensions", "message"),
    [
        ([Editor], "an instance of a subclass of spinrag.Extension"),
        ([Editor(), Editor()], "two extensions have the name Editor"),
        ([type("One", (Editor,), {"file_extensions": ".epub"})()], "must be a tuple of strings"),
        ([type("Two", (Extension,), {"media_types": ["a/b"]})()], "needs both the method"),
        (["os:system"], "there is no extension named 'os:system'"),
    ],
)
def test_a_wrong_extension_is_refused_at_once(crawl, collection, dead_url, extensions, message):
    with pytest.raises(UsageError, match=message):
        crawl(dead_url, extensions=extensions)
    assert not collection.path.exists()


def test_an_object_that_cannot_be_sent_keeps_to_one_worker(serve, crawl, found, monkeypatch):
    site, extension = serve({"/": page("silk")}), Editor()
    extension.lock = threading.Lock()
    with pytest.raises(UsageError, match=r"Editor cannot be sent to a worker process.*workers=1"):
        crawl(site.url, extensions=[extension], workers=2)
    add_workers_at_once(monkeypatch)
    crawl(site.url, extensions=[extension])
    assert found("silk") == [site.url]


def add_workers_at_once(monkeypatch):
    monkeypatch.setattr("spinrag.crawl.workers.supervisor.count_cores", lambda: 3)
    monkeypatch.setattr(
        WorkerSupervisor,
        "_needs_another",
        lambda self: not self._endings and len(self._workers) < self._count.most,
    )


SCRIPT = """
import dataclasses, os, sys, spinrag

class Stamp(spinrag.Extension):
    def change_page(self, page):
        return dataclasses.replace(page, title=str(os.getpid()))

collection = spinrag.Collection(sys.argv[1], database="")
collection.crawl(*sys.argv[2:], delay=0, workers=2, extensions=[Stamp()])
print(*(int(page.title) != os.getpid() for page in collection.export()))
"""


@pytest.mark.slow
def test_a_class_from_the_main_script_runs_in_worker_processes(serve, tmp_path):
    sites = [serve({"/": page(f"silk {n}")}, address=f"127.0.0.{n}").url for n in (1, 2)]
    command = [sys.executable, "-c", SCRIPT, tmp_path / "stamped", *sites]
    assert subprocess.check_output(command, text=True) == "True True\n"


PACKAGE = """
import dataclasses, spinrag

class Shout(spinrag.Extension):
    def change_page(self, page):
        return dataclasses.replace(page, title=page.title.upper())

class OnlyOnce(Shout):
    def __init__(self):
        open(__file__ + ".lock", "x").close()
"""
ENTRY_POINTS = """
[spinrag.extensions]
shout = spinrag_shout:Shout
only-once = spinrag_shout:OnlyOnce
unnamed = spinrag_unnamed:Unnamed
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A folder on the path, in which a package with three extensions is installed."""
    folder = tmp_path / "site-packages"
    (info := folder / "spinrag_shout-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: spinrag-shout\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    (folder / "spinrag_shout.py").write_text(PACKAGE)
    (folder / "spinrag_unnamed.py").write_text("open(__file__ + '.imported', 'w')\n1 / 0")
    monkeypatch.syspath_prepend(folder)
    yield folder
    sys.modules.pop("spinrag_shout", None)


@pytest.mark.slow
def test_only_the_named_entry_point_is_loaded(installed, serve, crawl, collection, records):
    site = serve({"/": page("silk", title="Orbs")})
    with pytest.raises(UsageError, match="installed extensions are: only-once, shout, unnamed"):
        crawl(site.url, extension="shuot")
    crawl(site.url, extension="shout")
    site.routes["/"] = page("silk", title="Funnels")
    collection.recrawl(all=True)
    assert records()[site.url].title == "FUNNELS"
    assert not list(installed.glob("*.imported"))
    with pytest.raises(UsageError, match=r"unnamed .* cannot be loaded: ZeroDivisionError"):
        crawl(extensions=["shout", "unnamed"])

    (installed / "spinrag_shout-1.0.dist-info/entry_points.txt").unlink()
    with pytest.raises(UsageError, match=r"no extension named 'shout'.*--reset extension"):
        collection.recrawl()


@pytest.mark.slow
def test_a_toml_file_names_an_extension_for_several_workers(
    installed, serve, cli, records, tmp_path
):
    site = serve({"/": page("silk", title="Orbs")})
    (tmp_path / "crawl.toml").write_text('extension = ["shout"]\nworkers = 2')
    path = os.pathsep.join([str(installed), *filter(None, sys.path)])
    result = cli("crawl", site.url, "--config", "crawl.toml", env={"PYTHONPATH": path})
    assert result.returncode == 0, result.stderr
    assert records()[site.url].title == "ORBS"


@pytest.mark.slow
def test_an_added_worker_that_cannot_load_an_extension_does_not_end_the_crawl(
    installed, serve, crawl, records, monkeypatch, caplog
):
    def answer_after_the_warning(request):
        wait_until(lambda: "goes on without adding workers" in caplog.text)
        return page("silk", title="Orbs")

    site = serve({"/": answer_after_the_warning})
    add_workers_at_once(monkeypatch)
    crawl(site.url, extension="only-once")
    assert records()[site.url].title == "ORBS"
