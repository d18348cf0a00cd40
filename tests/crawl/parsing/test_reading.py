"""One reading of a page feeds search, exports and changes, and is renewed with the extractor."""

import io
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from spinrag.crawl.pipeline.page_pipeline import PagePipeline
from spinrag.store.write import reparse
from tests.support.corpus import prose
from tests.support.servers.http import Reply, page

NAMES = "ant bee cicada dragonfly earwig".split()
FACTS = {"@type": "BlogPosting", "author": {"name": "Ann Lee"}, "datePublished": "2024-05-06"}


def post(name, text="", sidebar="Floods", comment="Well said"):
    return f"""<title>On the {name} | Field Notes</title>
        <script type=application/ld+json>{json.dumps(FACTS)}</script>
        <article><h1>On the {name}</h1><p>{prose(name)}<h2>Diet</h2><p>{text or name}</article>
        <ol class=comment-list><li class=comment>{comment}</ol>
        <aside><a href="/ant?{sidebar}" rel=nofollow>{sidebar}</a></aside>"""


@pytest.fixture
def blog(serve):
    posts = {f"/{name}": post(name) for name in NAMES}
    return serve({"/": page("home", *posts), **posts})


def test_metadata_and_comments_are_in_every_export(blog, crawl, collection, records):
    crawl(blog.url)
    bee = records()[blog / "bee"]
    facts = ("On the bee", "Ann Lee", "2024-05-06", "article")
    assert (bee.title, bee.author, bee.published, bee.page_type) == facts
    assert (bee.text[-8:], bee.comments, bee.structured_data) == ("Diet\nbee", "Well said", [FACTS])
    assert (records()[blog.url].published, records()[blog.url].structured_data) == (None, [])

    _, diet, comments = (chunk for chunk in collection.chunks() if chunk.page == bee.url)
    assert (diet.title, diet.author, diet.published, diet.page_type) == facts
    assert (diet.is_comments, comments.is_comments) == (False, True)
    assert comments.text == "## Comments\n\nWell said"
    assert collection.markdown(diet.url).endswith("---\n\n## Diet\n\nbee\n")
    assert 'published: "2024-05-06"\nauthor: "Ann Lee"\n' in collection.markdown(bee.url)
    collection.export_to(table := io.BytesIO(), "csv")
    assert b",2024-05-06,Ann Lee,article,Well said" in table.getvalue()


def test_a_comment_is_found_and_ranks_below_an_article(blog, crawl, collection):
    blog.routes |= {"/ant": post("ant", comment="aphids"), "/bee": post("bee", "aphids")}
    crawl(blog.url)
    hits = collection.search("aphids").hits
    assert [hit.url for hit in hits] == [blog / "bee#:~:text=Diet", blog / "ant#comments"]
    assert "aphids" in hits[1].snippet


def test_a_page_s_own_furniture_is_the_last_resort_of_a_search(blog, crawl, found):
    blog.routes |= {"/ant": post("ant", sidebar="nectar pollen"), "/bee": post("bee", "nectar")}
    crawl(blog.url)
    assert found("pollen") == [blog / "ant"]
    assert [url.partition("#")[0] for url in found("nectar")] == [blog / "bee"]


def test_the_furniture_that_a_site_repeats_is_never_found(blog, crawl, found):
    crawl(blog.url)
    assert found("floods") == []


def test_a_heading_that_the_text_has_said_before_is_told_by_what_follows(serve, crawl, collection):
    crawl(serve({"/": "<h1>Ants</h1><p>Their diet varies<h2>Diet</h2><p>Leaf-cutters farm"}).url)
    assert collection.search("farm").hits[0].url.endswith("#:~:text=Diet,-Leaf%2Dcutters%20farm")


def test_the_day_on_which_a_site_was_built_is_not_the_date_of_its_pages(serve, crawl, collection):
    def built(name, day):
        return Reply(200, {"Last-Modified": f"{day} May 2024 10:00:00 GMT"}, page(name))

    pages = {f"/{name}": built(name, "Mon, 06") for name in NAMES}
    pages["/fly"] = built("fly", "Tue, 07")
    crawl(serve({"/": page("home", *pages), **pages}).url)
    assert [collection.search(name).hits[0].date for name in ("bee", "fly")] == ["", "2024-05-07"]


def test_a_new_sidebar_changes_nothing_and_a_new_comment_does(blog, crawl, recrawl, collection):
    crawl(blog.url)
    cursor = collection.export_to(io.BytesIO())
    blog.routes["/ant"] = post("ant", sidebar="Drought")
    blog.routes["/bee"] = post("bee", sidebar="Drought", comment="Not so")
    assert recrawl() == {blog / "bee": "changed"}
    assert [record.url for record in collection.export(since=cursor)] == [blog / "bee"]
    assert "@@ Comments @@\n Comments\n-Well said\n+Not so" in collection.changes().changes[0].diff
    assert collection.show(blog / "ant").furniture == "Drought"


@pytest.mark.parametrize("command", ["reindex", "recrawl"])
def test_a_new_extractor_reads_the_stored_pages_again_and_reports_no_change(
    blog, crawl, collection, records, found, monkeypatch, command
):
    async def read_badly(self, *arguments):
        parsed = await read_again(self, *arguments)
        return replace(parsed, document=replace(parsed.document, text="garbled", author=""))

    crawl(blog.url)
    right, read_again = records()[blog / "bee"], PagePipeline.read_again
    with monkeypatch.context() as patch:
        patch.setattr(reparse, "EXTRACTOR_VERSION", 0)
        patch.setattr(PagePipeline, "read_again", read_badly)
        collection.reindex()
    assert len(found("garbled")) > 0
    blog.requests.clear()

    getattr(collection, command)()
    assert (records()[blog / "bee"].text, records()[blog / "bee"].author) == (right.text, "Ann Lee")
    assert (found("garbled"), collection.changes().changes) == ([], ())
    assert command == "recrawl" or not blog.requests


def test_a_plain_page_does_not_load_the_model():
    script = "from spinrag.extract.html.reader import read_html as r; import sys; r(b'<p>a', '')"
    loaded = subprocess.check_output([sys.executable, "-c", f"{script}; print(*sys.modules)"])
    assert b"numpy" not in loaded
