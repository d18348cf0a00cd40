"""A collection with logged-in content is its owner's alone, and so is all that is made from it."""

import os
import stat

import pytest

import spinrag
from spinrag.store import privacy
from spinrag.store.location import CollectionLocation
from tests.store.accounts import NOBODY, needs_root
from tests.support.servers.http import page

pytestmark = [
    pytest.mark.skipif(os.name != "posix", reason="Windows has no file modes"),
    pytest.mark.usefixtures("usual_umask"),
]


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def open_to_others(root):
    return {path for path in (root, *root.rglob("*")) if mode_of(path) & 0o077}


def open_up(root):
    """Give it the modes that an older release would have left."""
    for path in (root, *root.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)


def write_everything(collection, out):
    out.mkdir(exist_ok=True)
    collection.export_to(out / "pages.jsonl")
    collection.export_to(out / "pages.wacz")
    collection.export_to(out / "markdown", "markdown")
    collection.mirror(out / "mirror")
    with (out / "redirected").open("wb") as stream:
        collection.export_to(stream)


def test_a_collection_and_its_exports_are_closed_from_the_first_login_on(
    serve, crawl, collection, database, tmp_path
):
    crawl(serve({"/": page("public", "/a/b.txt"), "/a/b.txt": "text"}).url, archive=True)
    write_everything(collection, out := tmp_path / "out")
    assert {mode_of(path) for path in (collection.path, *out.rglob("*"))} == {0o755, 0o644}
    assert {mode_of(path) for path in collection.path.glob("[sa]*")} <= {0o755, 0o644}
    with CollectionLocation(collection.path, database).open() as db:
        assert not privacy.holds_private_content(db)

    modes_at_request = []

    def members(request):
        modes_at_request.append(mode_of(collection.path))
        return page("secret")

    crawl(serve({"/": members}, address="127.0.0.2").url, bearer="key")
    assert set(modes_at_request) == {0o700}
    assert open_to_others(collection.path) == set()
    write_everything(collection, out)
    assert open_to_others(out) == {out, out / "markdown", out / "mirror"}
    write_everything(collection, fresh := tmp_path / "fresh")
    assert open_to_others(fresh) == {fresh}

    open_up(collection.path)
    collection.status()
    assert open_to_others(collection.path) == set()
    collection.copy(tmp_path / "copy")
    assert open_to_others(tmp_path / "copy") == set()

    (imported := tmp_path / "imported").mkdir()
    (imported / "notes.txt").touch()
    spinrag.Collection(imported, database="").import_warc(fresh / "pages.wacz", archive=True)
    assert open_to_others(imported) == {imported, imported / "notes.txt"}


def test_other_things_in_the_folder_keep_their_modes(serve, crawl, collection):
    (collection.path / "archive").mkdir(parents=True)
    theirs = {collection.path / name for name in ("index.html", "poetry.lock", "archive/tax.pdf")}
    for file in theirs:
        file.touch()
    crawl(serve({"/": page("secret")}).url, bearer="key", archive=True)
    assert list(collection.path.glob("archive/*.warc.gz"))
    assert open_to_others(collection.path) == {
        *theirs,
        collection.path,
        collection.path / "archive",
    }


@pytest.mark.sqlite
def test_a_login_in_a_copy_leaves_the_public_original_open(serve, crawl, collection, tmp_path):
    site = serve({"/": page("public")})
    crawl(site.url, archive=True)
    before = open_to_others(collection.path)
    collection.copy(tmp_path / "copy")
    spinrag.Collection(tmp_path / "copy", database="").crawl(site.url, bearer="key", delay=0)
    assert (mode_of(tmp_path / "copy"), open_to_others(collection.path)) == (0o700, before)


@needs_root
@pytest.mark.sqlite
def test_another_account_is_told_why_and_loses_its_pooled_connections(serve, folder, become):
    folder.create().close()
    reader = become(NOBODY)
    reader.run("pool = folder.kept_open(); pool.__enter__()")
    count = "borrowed('SELECT count(*) FROM contents')"
    assert reader.ask(count) == 0
    site = serve({"/": page("secret")})
    spinrag.Collection(folder.path, database="").crawl(site.url, bearer="key", delay=0)
    for expression in (count, "collection.status()", "folder.exists()", "folder.create()"):
        assert "private to its owner" in reader.ask(expression)
