import gzip
import json
import ntpath
import re
import shutil
import unicodedata
import zlib
from pathlib import Path, PureWindowsPath
from random import Random
from urllib.parse import unquote

import brotli
import pytest
import turbohtml
import zstandard

import spinrag
from spinrag.export.mirror import bodies, manifest
from tests.support.servers.gopher import Hole
from tests.support.servers.http import Reply, page, redirect

# The one came with Python 3.13, and the other goes with 3.15.
is_reserved = getattr(ntpath, "isreserved", lambda name: PureWindowsPath(name).is_reserved())


def typed(media_type, body, **headers):
    return Reply(headers={"Content-Type": media_type, **headers}, body=body)


def hrefs(file: Path) -> list[str]:
    return [a.attr("href") for a in turbohtml.parse(file.read_bytes()).find_all("a")]


def followed(file: Path) -> list[Path]:
    return [(file.parent / unquote(href.partition("#")[0])).resolve() for href in hrefs(file)]


def files_in(folder: Path) -> dict[str, bytes]:
    paths = (p for p in folder.rglob("*") if p.is_file() and p.name != ".spinrag-mirror")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def archived(serve, crawl, out):
    """Crawls a site whose home links to all its routes. Gives it, and its folder in the mirror."""

    def make(routes, **options):
        site = serve(routes)
        site.routes.setdefault("/", page("home", *(site.origin + path for path in routes)))
        crawl(site.url, archive=True, **options)
        return site, out / f"127.0.0.1_{site.port}"

    return make


def test_every_url_gets_a_file_of_its_own_that_any_file_system_accepts(archived, collection, out):
    paths = """/a /a.html /a/ /a/index.html /a/b /A/b /a.html/b /Case.html /case.html /%C3%A9
    /e%CC%81 /%E9 /%E8 /q?x=1 /q?x=2 /q?x=../../y /q? /q /..%2F..%2Fup /%2F /a%2Fb /a%5Cb /a//b
    /CON /nul.html /com1/x /aux%20.html /dot. /dot./x /space%20/x /space/x /c:x* /%00%0A
    /.git/config /b /b.html /PROGRA~1/x /100%25 /a%23b /stra%C3%9Fe /strasse""".split()
    paths += ["/" + "n" * 300 + end for end in "12"] + ["/" + "%E8%AA%9E" * 100]
    paths += ["".join(f"/{'folder' * 5}{n}" for n in range(20)) + end for end in ("/x", "a/x")]
    _, home = archived({path: page(f"page{n}.") for n, path in enumerate(paths)})
    result = collection.mirror(out)

    targets = followed(home / "index.html")
    assert [f"page{n}." in file.read_text() for n, file in enumerate(targets)] == [True] * len(
        paths
    )
    assert result.pages == len(paths) + 1
    assert sorted(p.name for p in out.parent.iterdir()) == ["collection", "out"]
    names = [path.relative_to(out).as_posix() for path in (home, *home.rglob("*"))]
    assert len({unicodedata.normalize("NFC", name).casefold() for name in names}) == len(names)
    for name in names:
        last = name.rpartition("/")[2]
        assert len(name) <= 200 and len(last.encode()) <= 143
        assert last.isprintable() and last == last.strip(". ") and not set(last) & set('<>:"\\|?*~')
        assert not is_reserved(last)
    assert all(file.suffix == ".html" for file in targets)
    for plain in ("/b.html", "/a/index.html", "/case.html"):
        assert targets[paths.index(plain)] == home / plain[1:]


def test_a_file_is_named_for_what_it_holds(archived, collection, out):
    png = b"\x89PNG\r\n\x1a\n\0\0\r\n<a href=x>"
    routes = {
        "/style.php": typed("text/css", "a{b:url(/photo)}"),
        "/plain.css": typed("text/plain", "a{b:url(/photo)}"),
        "/app": typed("text/javascript; charset=latin1", b"'\xe9'"),
        "/logo": typed("image/svg+xml", "<svg/>"),
        "/photo": typed("image/png", png),
        "/wrong.png": typed("text/html", png),
        "/source.html": typed("text/plain", "Write <script> to run it."),
        "/bare": typed("", "<html><a href=/logo>"),
        "/a.tgz": typed("application/x-tar", gzip.compress(b"tar"), **{"Content-Encoding": "gzip"}),
    }
    _, home = archived(routes)
    collection.mirror(out)
    files = files_in(home)
    del files["index.html"]
    assert gzip.decompress(files.pop("a.tgz")) == b"tar"
    assert files == {
        "style.php.css": b'a{b:url("photo.png")}',
        "plain.css": b'a{b:url("photo.png")}',
        "app.js": "'é'".encode("utf-8-sig"),
        "logo.svg": b"<svg/>",
        "photo.png": png,
        "wrong.png": png,
        "source.html.txt": b"Write <script> to run it.",
        "bare.html": '<html><a href="logo.svg">'.encode("utf-8-sig"),
    }


def test_links_lead_through_redirects_or_else_to_the_live_site(archived, collection, out):
    routes = {"/old": redirect("/older", 301), "/older": redirect("/d/new"), "/d/new": page("new")}
    routes |= {"/loop": redirect("/loop"), "/": page("home", "/old#part", "/lost#x", "/loop")}
    site, home = archived(routes)
    front = Path(collection.mirror(out).front_page)
    assert hrefs(home / "index.html") == ["d/new.html#part", site / "lost#x", site / "loop"]
    assert (front, followed(front)) == (out / "index.html", [home / "index.html"])


def test_nothing_but_a_link_leads_to_the_live_site(archived, collection, out):
    home = """<link rel=preconnect href=/a><meta http-equiv=refresh content="9; url=/b">
        <link rel=stylesheet href=/style.css><img srcset="/c 2x"><a href=/d>"""
    site, folder = archived({"/": home, "/style.css": typed("text/css", "@import '/e';")})
    collection.mirror(out)
    text = b"".join(files_in(folder).values()).decode()
    assert re.findall(rf"(?<!data:,#){site.url}(\w)", text) == ["d"]
    assert sorted(re.findall(rf"data:,#{site.url}(\w)", text)) == ["a", "b", "c", "e"]


def test_a_page_with_scripts_loads_the_replay_script_first(archived, collection, out):
    code = typed("text/javascript", "onclick = () => import('./late.js')")
    routes = {"/": page("home", "/d/a"), "/d/a": "<!doctype html><head><script src=/m.js></script>"}
    site, folder = archived(routes | {"/m.js": code, "/late.js": typed("text/javascript", "0")})
    collection.mirror(out)
    policy, first, second = turbohtml.parse((folder / "d/a.html").read_bytes()).find("head")
    assert policy.attr("content").startswith("default-src 'self'")
    assert (first.attr("src"), second.attr("src")) == ("../spinrag-replay.js", "../m.js")
    assert '"/late.js": "late.js"' in (folder / "spinrag-replay.js").read_text()

    collection.forget(site / "d/a")
    collection.mirror(out)
    assert sorted(files_in(folder)) == ["index.html", "late.js", "m.js"]


@pytest.mark.slow
def test_a_rerun_follows_the_site_but_not_its_outages(archived, collection, out):
    paths = ("/same", "/edited", "/down", "/walled", "/d/gone", "/moved", "/Name", "/retyped")
    site, home = archived({path: page(f"first {path}") for path in paths})
    collection.mirror(out)
    assert collection.mirror(out).written == 0
    site.routes |= {
        "/edited": page("second", "/name"),
        "/name": page("newcomer"),
        "/down": Reply(500),
        "/walled": redirect("/login"),
        "/d/gone": Reply(410),
        "/moved": redirect("/same", 301),
        "/retyped": typed("text/plain", "words"),
    }
    collection.recrawl(all=True)
    result = collection.mirror(out)

    assert hrefs(home / "index.html") == [
        *("same.html", "edited.html", "down.html", "walled.html", site / "d/gone"),
        *("same.html", "Name.html", "retyped"),
    ]
    assert "first /down" in (home / "down.html").read_text()
    assert "newcomer" in followed(home / "edited.html")[0].read_text()
    assert result.removed == 3
    assert not any((home / name).exists() for name in ("d", "moved.html", "retyped.html"))


def test_what_is_not_ours_is_never_touched(archived, collection, out, tmp_path):
    paths = ("/mine.html", "/linked/a.html", "/later/a.html", "/notes.html", "/swapped.html")
    site, home = archived({path: page(path) for path in paths})
    (outside := tmp_path / "outside").mkdir()
    (outside / "a.html").write_text("outside")
    home.mkdir(parents=True)
    (home / "linked").symlink_to(outside)
    for file in (out / "index.html", home / "mine.html"):
        file.write_text("mine")
    result = collection.mirror(out)
    assert followed(Path(result.front_page)) == [home / "index.html"]
    assert all(
        p in f.read_text() for p, f in zip(paths, followed(home / "index.html"), strict=True)
    )

    shutil.rmtree(home / "later")
    (home / "later").symlink_to(outside)
    (home / "swapped.html").unlink()
    (home / "swapped.html").symlink_to(outside / "b.html")
    (out / ".spinrag-0123abcd").symlink_to(outside / "a.html")
    (home / "notes.html").write_text("mine")
    assert collection.mirror(out).kept == 3
    site.routes |= dict.fromkeys(paths)
    collection.recrawl(all=True)
    collection.mirror(out)
    assert files_in(outside) == {"a.html": b"outside"}
    for file in (out / "index.html", home / "mine.html", home / "notes.html"):
        assert file.read_text() == "mine"


def test_a_mirror_that_was_copied_or_interrupted_is_still_ours(
    archived, collection, out, tmp_path, monkeypatch
):
    site, home = archived({"/a": page("first")})
    collection.mirror(out)
    site.routes["/a"] = page("second")
    collection.recrawl(all=True)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Path, "replace", lambda *_: 1 / 0)
        collection.mirror(out)
    copy = shutil.copytree(out, tmp_path / "copy", copy_function=shutil.copy)
    result = collection.mirror(copy)
    assert (result.written, result.kept) == (1, 0)
    assert "second" in (copy / home.name / "a.html").read_text()


def test_a_folder_that_cannot_take_the_mirror_is_refused(archived, collection, out, tmp_path):
    site, _ = archived({})
    (tmp_path / "file").touch()
    (tmp_path / "door").symlink_to(collection.path)
    for target, words in (("file", "is a file"), ("door/sub", "within the collection")):
        with pytest.raises(spinrag.UsageError, match=words):
            collection.mirror(tmp_path / target)
    with pytest.raises(spinrag.SpinragError, match="cannot write to"):
        collection.mirror(tmp_path / "file/sub")
    collection.mirror(out)
    with (
        manifest.open_manifest(out / ".spinrag-mirror"),
        pytest.raises(spinrag.SpinragError, match="busy"),
    ):
        collection.mirror(out)
    other = spinrag.Collection(tmp_path / "other")
    other.crawl(site.url, delay=0, archive=True)
    with pytest.raises(spinrag.SpinragError, match="another collection"):
        other.mirror(out)


def test_a_damaged_or_missing_warc_is_named_and_costs_no_earlier_file(archived, collection, out):
    archived({"/noise.bin": typed("application/octet-stream", Random(1).randbytes(50_000))})
    collection.mirror(out)
    before = files_in(out)
    [warc] = collection.path.glob("archive/*.warc.gz")
    with warc.open("r+b") as file:
        file.seek(25_000)
        file.write(b"damage")
    with pytest.raises(spinrag.SpinragError, match=r"archive.* is damaged.*lacks 1 URL"):
        collection.mirror(out.with_name("second"))
    assert not any("noise" in name for name in files_in(out.with_name("second")))
    warc.unlink()
    with pytest.raises(spinrag.SpinragError, match=f"{warc.name} is missing"):
        collection.mirror(out)
    assert files_in(out) == before


PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstandard.compress}
PACKERS |= {"br": lambda data: brotli.compress(data, quality=1)}


@pytest.mark.slow
def test_large_files_are_unpacked_in_pieces_and_bombs_are_cut(
    archived, collection, out, monkeypatch
):
    data = b"".join(Random(n).randbytes(1000) * 20 for n in range(800))
    routes = {
        f"/{name}.bin": typed("application/x-data", pack(data), **{"Content-Encoding": name})
        for name, pack in PACKERS.items()
    }
    bomb = zstandard.compress(bytes(20_000_000))
    routes["/bomb.bin"] = typed("application/x-data", bomb, **{"Content-Encoding": "zstd"})
    _, home = archived(routes)
    monkeypatch.setattr(bodies, "IN_MEMORY_BYTES", 100_000)
    monkeypatch.setattr(bodies, "SPARE_BYTES", 3_000_000)
    sizes, decompress = [], bodies.MirrorBodies._decompress

    def noting_sizes(*arguments):
        for piece in decompress(*arguments):
            sizes.append(len(piece))
            yield piece

    monkeypatch.setattr(bodies.MirrorBodies, "_decompress", noting_sizes)
    result = collection.mirror(out)
    assert max(sizes) < len(data) / 2
    assert [name for name in PACKERS if (home / f"{name}.bin").read_bytes() != data] == []
    assert result.incomplete == 1 and (home / "bomb.bin").stat().st_size < 4_000_000


def test_ftp_folders_become_pages(pyftpdlib, crawl, collection, out):
    server = pyftpdlib({"index.html": "<p>own page", "pub/<b> #1?.txt": "odd name"})
    crawl(server.url, archive=True)
    [top] = followed(Path(collection.mirror(out).front_page))
    own, folder = sorted(followed(top))
    assert own.name == "index.html" and "own page" in own.read_text()
    up, file = followed(folder)
    assert (up, file.read_text()) == (top, "odd name")
    assert "&lt;b&gt; #1?.txt" in folder.read_text()


def test_gopher_menus_become_pages(crawl, collection, out):
    menu = [
        "i<script>",
        "0Text\t/../../up",
        "hOut\tURL:http://example.org/",
        "hBad\tURL:vbscript:x",
    ]
    hole = Hole({"": menu, "/../../up": "plain words\r\n"})
    try:
        crawl(hole.url, archive=True)
    finally:
        hole.close()
    [top] = followed(Path(collection.mirror(out).front_page))
    assert "&lt;script&gt;" in top.read_text()
    assert hrefs(top)[1:] == ["http://example.org/"]
    assert out in followed(top)[0].parents and followed(top)[0].read_text() == "plain words\n"


@pytest.mark.slow
def test_the_command_asks_for_an_archive_and_warns_of_private_copies(serve, crawl, cli, out):
    site = serve({"/": page("payroll")})
    crawl(site.url, user="ann:secret")
    done = cli("mirror", out)
    assert done.returncode == 1 and "spinrag crawl --archive" in done.stderr and not out.exists()
    crawl(site.url, user="ann:secret", archive=True)
    done = cli("mirror", out, "--json")
    assert json.loads(done.stdout)["front_page"] == str(out / "index.html")
    assert "1 file fetched with credentials" in done.stderr
