"""The formats of `spinrag export`."""

import csv
import io
import json
import re

import networkx
import pytest

import spinrag
from tests.support.servers.http import Reply, page, redirect

GUIDE = """<title>Guide</title><meta name=date content=2024-05-06><nav>menu</nav>
<h1 id=top>Guide</h1><h2 id=silk>1. Silk</h2><p>Silk is <a href=/strong>strong</a>.
<h3>Kinds</h3><p>Seven.<h2 id="wéb s">2. Webs</h2><p>{webs}"""


def exported(collection, format, **options) -> bytes:
    collection.export_to(output := io.BytesIO(), format, **options)
    return output.getvalue()


def files(folder) -> dict[str, str]:
    return {p.relative_to(folder).as_posix(): p.read_text("utf-8") for p in folder.rglob("*.md")}


def test_csv_holds_no_formula_and_no_cell_that_a_spreadsheet_would_spill(serve, crawl, collection):
    titles = ["=1+1", "+1", "-1", "@A1", 'é, "b";=1;-SUM(A1)']
    pages = {f"/{n}": page("text", title=title) for n, title in enumerate(titles)}
    crawl(serve(pages | {"/": page("🕷 " * 12_000, *pages, "/lost")}).url)
    data = exported(collection, "csv", all=True)
    rows = list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))

    assert data.startswith(b"\xef\xbb\xbf")
    expected = {"", "'=1+1", "'+1", "'-1", "'@A1", "é, \"b\";'=1;'-SUM(A1)"}
    assert {row["title"] for row in rows} == expected
    [long] = [row for row in rows if row["truncated"] == "yes"]
    assert 32_700 < len(long["text"].encode("utf-16-le")) // 2 <= 32_767
    assert "404" in {row["status"] for row in rows}


def test_the_graph_joins_links_to_redirects_and_copies_with_their_page(serve, crawl, collection):
    title = "&lt;a&gt; &amp; ]]&gt; \uffff\x1b"
    site = serve(
        {
            "/": page("home", "/old", "/b-copy", "/b", "/lost", "/", title=title),
            "/old": redirect("/a?x=1&y=2"),
            "/a?x=1&y=2": page("<a href=/>up</a>"),
        }
        | dict.fromkeys(("/b", "/b-copy"), page("silk"))
    )
    crawl(site.url)
    home, a, b = site.url, site / "a?x=1&y=2", site / "b"

    graph = networkx.parse_graphml(exported(collection, "graphml"))
    assert sorted(graph.edges()) == [(home, a), (home, b), (a, home)]
    assert (len(graph), graph.nodes[a]["depth"], graph.edges[a, home]["text"]) == (3, 1, "up")
    assert graph.nodes[home]["title"].strip() == "<a> & ]]>"

    graph = networkx.parse_graphml(exported(collection, "graphml", all=True))
    assert graph.edges[site / "old", a]["via"] == "redirect"
    assert graph.edges[site / "b-copy", b]["via"] == "copy"
    assert graph.nodes[site / "lost"]["status"] == 404


def test_chunks_know_their_place_and_keep_their_ids_after_an_edit(
    serve, crawl, collection, tmp_path
):
    webs = " ".join(f"Web {number} is round." for number in range(30))
    site = serve({"/": GUIDE.format(webs=webs)})
    crawl(site.url)
    silk, kinds, *rest = chunks = list(collection.chunks(chunk_size=200))

    assert (silk.url, silk.title) == (site / "#silk", "Guide")
    assert silk.text == "# Guide\n\n## 1. Silk\n\nSilk is strong."
    assert (kinds.url, kinds.headings) == (site / "#:~:text=Kinds", ("Guide", "1. Silk", "Kinds"))
    assert {chunk.url for chunk in rest} == {site / "#w%C3%A9b%20s"}
    assert " ".join(chunk.text for chunk in rest) == f"## 2. Webs\n\n{webs}"
    assert max(len(chunk.text) for chunk in chunks) <= 200
    assert len({chunk.id for chunk in chunks}) == len(chunks)

    edited = GUIDE.replace("1. Silk", "1. Eggs</h2>Many.<h2>2. Silk").replace("2. Webs", "3. Webs")
    site.routes["/"] = edited.format(webs=webs)
    again = spinrag.Collection(tmp_path / "again")
    again.crawl(site.url, delay=0)
    _, *later = again.chunks(chunk_size=200)
    assert [chunk.id for chunk in later] == [chunk.id for chunk in chunks]
    assert [a.digest == b.digest for a, b in zip(later, chunks, strict=True)][:2] == [False, True]


def test_what_a_site_repeats_is_left_out_of_every_export(serve, crawl, collection):
    frame = "<h2>Notes</h2><p>{}<table><tr><th>Key<th>Value<tr><td>n<td>{}</table><p>© <a href=/>We"
    words = "ant bee cicada dragonfly earwig".split()
    pages = {f"/{w}": f"<title>{w}</title>" + frame.format(f"{w} " * 9, w) for w in words}
    site = serve(pages | {"/": page("home", *pages)})
    crawl(site.url)
    for text in (collection.markdown(site / "bee"), exported(collection, "chunks").decode()):
        assert "We" not in text
        assert "## Notes" in text and "| Key | Value |" in text
    bee = next(record for record in collection.export() if record.title == "bee")
    assert bee.text.startswith("Notes\nbee bee") and bee.text.endswith("\nn bee")
    assert "© We" in collection.show(site / "bee").furniture


def test_every_page_gets_a_file_with_a_safe_name_of_its_own(serve, crawl, collection, tmp_path):
    paths = ["/a", "/A", "/a.html", "/a/", "/a.md/b", "/a?x=1", "/CON.txt", "/nul/", "/.git/x"]
    paths += ["/..%2F..%2Fout", "/%00%1B:*%5C", "/" + "%C3%A9" * 300, "/" + "x" * 70 + "/y" * 3]
    site = serve({path: page(f"page {'x' * n}") for n, path in enumerate(paths)})
    crawl([site / path for path in paths])
    collection.export_to(tmp_path / "out", "markdown")
    written = files(tmp_path / "out")

    assert len({name.casefold() for name in written}) == len(paths)
    assert f"127.0.0.1-{site.port}/a/index.md" in written
    for part in "/".join(written).split("/"):
        assert re.fullmatch(r"(?!(con|nul)\b)\w([\w.-]{0,100}\w)?", part)
    collection.export_to(tmp_path / "out", "markdown")
    assert files(tmp_path / "out") == written


def test_markdown_files_leave_other_files_alone(serve, crawl, collection, tmp_path):
    notes = Reply(200, {"Content-Type": "text/markdown"}, "Notes\r\n=====\r\n\r\n* [a](b)\r\n")
    site = serve({"/": GUIDE.format(webs="Round."), "/strong": notes})
    crawl(site.url)
    folder = tmp_path / "out" / f"127.0.0.1-{site.port}"
    folder.mkdir(parents=True)
    (folder / "index.md").write_text("mine")
    collection.export_to(tmp_path / "out", "markdown")
    written = files(folder)

    assert written.pop("index.md") == "mine"
    assert written.pop("strong.md").endswith("---\n\nNotes\n=====\n\n* [a](b)\n")
    [(name, guide)] = written.items()
    assert guide.startswith(f'---\ngenerator: spinrag\nurl: "{site.url}"\ntitle: "Guide"\n')
    assert 'published: "2024-05-06"\npage_type: "article"\n---\n\n# Guide\n' in guide
    assert f"[strong]({site / 'strong'})" in guide
    assert ("Notes",) in [chunk.headings for chunk in collection.chunks()]

    (folder / name).write_text("mine too")
    with pytest.raises(spinrag.SpinragError, match="not made by spinrag"):
        collection.export_to(tmp_path / "out", "markdown")


def test_one_page_or_section_is_read_by_any_url_that_leads_to_it(serve, crawl, collection):
    site = serve({"/": redirect("/guide"), "/guide": GUIDE.format(webs="Round.")})
    crawl(site.url)
    whole = collection.markdown(site / "guide")
    assert collection.markdown(f"127.0.0.1:{site.port}#unknown") == whole
    assert re.findall("#+ .*", collection.markdown(site / "#silk")) == ["## 1. Silk", "### Kinds"]
    assert collection.markdown(site / "#w%C3%A9b%20s").endswith("---\n\n## 2. Webs\n\nRound.\n")
    with pytest.raises(spinrag.SpinragError, match="not among the indexed pages"):
        collection.markdown(site / "strong")


def test_a_wrong_export_is_refused_and_changes_nothing(serve, crawl, collection, tmp_path):
    crawl(serve({"/": page("silk")}).url)
    (old := tmp_path / "old").write_text("kept")
    for output, format, options, message in [
        (old, "xml", {}, "jsonl, csv, markdown"),
        (old, "markdown", {}, "wants a folder"),
        (old, "chunks", {"all": True}, "--all"),
        (old, "chunks", {"chunk_size": 0}, "--chunk-size wants"),
        (old, "csv", {"chunk_size": 500}, "--chunk-size goes"),
        (collection.path / "store.sqlite", "urls", {}, "part of the collection"),
    ]:
        with pytest.raises(spinrag.UsageError, match=message):
            collection.export_to(output, format, **options)
    assert old.read_text() == "kept"
    assert [(record.filetype, record.date) for record in collection.export()] == [("html", "")]


@pytest.mark.slow
def test_the_command_writes_utf8_to_a_file_or_to_standard_output(serve, crawl, cli, tmp_path):
    crawl(serve({"/": page("蜘蛛")}).url)
    assert cli("export", "-o", "pages.csv").returncode == 0
    assert (tmp_path / "pages.csv").read_text("utf-8-sig").startswith("url,state")
    latin = {"PYTHONIOENCODING": "latin-1"}
    assert "蜘蛛" in cli("export", "--format", "markdown", env=latin).stdout
    assert json.loads(cli("export", "--format", "chunks", "--chunk-size", 100).stdout)["id"]
