"""Lists of other pages stay out of the way, and pages that only look like lists do not."""

import pytest

from spinrag.policy.pages.list_pages import words_of
from spinrag.store.derived import list_pages
from tests.support.corpus import prose
from tests.support.sites.blog import ENTRY_STYLES, Blog, document

POSTS = [f"post{number}/" for number in range(7)]
PUBLISHED = '<meta property="article:published_time" content="2024-03-09">'
INTRODUCTION = "These notes are about the granite that we found on our long walks in the hills."


def paths(urls):
    return sorted(url.partition("#")[0].split("/", 3)[3] for url in urls)


def chunked(collection):
    return sorted(set(paths(chunk.page for chunk in collection.chunks())))


@pytest.mark.parametrize("style", ENTRY_STYLES)
def test_lists_stay_indexed_but_out_of_results_and_chunks(style, serve, crawl, collection, found):
    site = serve(Blog(style).routes)
    crawl(site.url)

    assert paths(found("quartz about")) == POSTS
    assert chunked(collection) == POSTS
    lists = [record for record in collection.export() if "post" not in record.url]
    assert [record.page_type for record in lists] == ["listing"] * 6


@pytest.fixture(scope="module")
def find(corpus):
    blog = Blog()
    blog.introductions["/tag/common/"] = INTRODUCTION
    others = "".join(f'<li><a href="http://other.invalid/{n}">{prose(n, 4)}</a>' for n in range(9))
    titles = "".join(f'<li><a href="/{path}">About {path[:-1]}</a>' for path in POSTS)
    rows = "".join(
        f'<tr><td><a href="/{path}">About {path[:-1]}</a><td>cobalt {prose(path, 4)}'
        for path in POSTS
    )
    parts = [f"<p>Part {n} is where you learn {prose([n], 12)}</p>" for n in range(2)]
    replies = "".join(
        f'<h2><a href="/thread?p={n}">Re: Thread</a></h2><p>onyx {prose([n, n])}</p>'
        for n in range(6)
    )
    tasks = "".join(
        f'<tr><td>Open<td>Normal<td><a href="/{path}">About {path[:-1]}</a><td>2024-03-01'
        for path in POSTS
    )
    _, opening, rest = blog.posts["post6"]
    pages = {
        "elsewhere": document("Reading", f"<ul><li>amber{others}</ul>"),
        "contents": document("Chapter 2. Minerals", f"<ul>{titles}</ul>"),
        "table": document("Hardness", f"<table>{rows}</table>"),
        "stub": document("Moved", '<p>Basalt: see <a href="/post1/">About post1</a></p>'),
        "essay": document("Essay", f"<p>flint {prose('essay', 150)}</p><ul>{titles}</ul>"),
        "heir": document("Heir", f"<ul>{titles}</ul><p>{opening}</p>{parts[1]}<p>{rest}</p>"),
        "thread": document("Thread", replies),
        **{f"thread?p={n}": document("Thread", f"{replies}<p>Reply {n}</p>") for n in range(6)},
        "tracker": document("Tasks", f"<p>Filter by owner</p><table>{tasks}</table>"),
        "terse": document("Terse", f"<p>jasper</p><ul>{titles}</ul>"),
        "dated": document("Off", f"<p>Off: beryl</p><ul>{titles}</ul>", PUBLISHED),
        "parent": document("Course", f"<p>{prose('parent', 300)}</p>{''.join(parts)}"),
        "child": document("Part", f'<p><a href="/parent">Course</a></p>{parts[0]}<p>garnet</p>'),
    }
    routes = {path[1:]: body for path, body in blog.routes.items()} | pages
    links = "".join(f'<a href="/{path}">.</a>' for path in pages)
    routes[""] += f"<nav>{links}</nav>"
    return corpus(routes)


def test_a_list_is_found_when_it_is_asked_for(find):
    assert {"", "contents", "tag/rare/", "tracker"} <= set(find("post0 type:listing"))
    assert "post0/" not in find("post0 type:listing")
    assert find("Tagged rare")[:2].count("tag/rare/") == 1
    assert "tag/rare/" not in find("rare")
    assert "tag/rare/" in find("inurl:rare")
    assert find.hit("post0 type:listing").page_type == "listing"


def test_a_list_is_found_when_nothing_else_matches(find):
    assert "tag/rare/" in find("march")
    assert "tag/rare/" in find('"3 March 2024"')


def test_the_home_page_is_found_by_its_name_but_its_further_pages_are_not(find):
    assert find("field notes")[0] == ""
    assert not [path for path in find("field notes") if path.startswith("page/")]


def test_an_index_is_found_by_its_name_and_its_own_text_only(find):
    assert find("granite") == ["tag/common/"]
    assert "tag/common/" in find("common")
    assert "tag/common/" not in find("quartz")
    assert [path for path in chunked(find.collection) if "tag" in path] == ["tag/common/"]


def test_a_table_of_contents_is_found_by_words_of_its_title(find):
    assert find("mineral") == ["contents"]
    assert "contents" not in find("post3")


@pytest.mark.parametrize(
    ("word", "path"),
    [
        ("amber", "elsewhere"),
        ("cobalt", "table"),
        ("basalt", "stub"),
        ("flint", "essay"),
        ("garnet", "child"),
        ("opens", "heir"),
        ("beryl", "dated"),
        ("jasper", "terse"),
        ("onyx", "thread"),
    ],
)
def test_a_page_that_says_something_itself_is_found_and_exported(find, word, path):
    assert path in find(f"{word} quartz")
    assert path in chunked(find.collection)


def test_lists_are_no_similar_pages(find):
    similar = paths(hit.page for hit in find.collection.similar(find.url("post0/"), 50).hits)
    assert "post1/" in similar
    assert not [path for path in similar if path.startswith(("tag/", "page/"))]


def test_a_list_of_pages_that_were_not_crawled_is_an_ordinary_page(serve, crawl, collection):
    site = serve(Blog().routes)
    crawl(site.url, max_depth=0)
    assert chunked(collection) == [""]

    crawl(site.url, max_depth=1)
    assert "" not in chunked(collection)


def test_a_list_waits_for_the_pages_that_it_links_to_until_the_run_ends(
    serve, crawl, collection, monkeypatch
):
    site = serve(Blog().routes)
    crawl(site.url, max_pages=3)
    assert collection.show(site.url).page_type == "listing"

    examined = []
    examine = list_pages.ListExaminer.examine

    def record(self, url, *rest):
        examined.append(url)
        return examine(self, url, *rest)

    monkeypatch.setattr(list_pages.ListExaminer, "examine", record)
    with collection._location.open() as db:
        list_pages.learn(db, may_wait=True)
        assert site.url not in examined
        list_pages.learn(db)
        assert site.url in examined


def test_ascii_text_has_the_same_words_as_any_other():
    text = "".join(f"A{chr(code)}b " for code in range(128))
    assert [*words_of(text), "é"] == words_of(f"{text} É")


def test_changes_name_the_posts_and_not_the_lists_that_show_them(serve, crawl, recrawl):
    blog = Blog()
    blog.introductions["/tag/common/"] = INTRODUCTION
    site = serve(blog.routes)
    crawl(site.url)

    blog.write("post0", "rare", f"A new opening that goes on with {prose('new', 20)}")
    blog.write("post7", "fresh")
    blog.write("post8", "common")
    site.routes.update(blog.routes)
    added = {site / "post7/": "added", site / "post8/": "added"}
    assert recrawl() == {site / "post0/": "changed", **added}

    blog.introductions["/tag/common/"] = INTRODUCTION.replace("granite", "marble")
    site.routes.update(blog.routes)
    assert site / "tag/common/" in recrawl()


def wiki(members):
    """Return the routes of three categories that count their pages. One has an introduction."""
    routes = {"/": document("Wiki", "".join(f'<a href="/{name}/">more</a>' for name in "abc"))}
    for name in "abc":
        count = members if name == "a" else 5
        titles = {f"/{name}{n}": prose([name, n], 12) for n in range(count)}
        items = "".join(f'<li><a href="{path}">{title}</a>' for path, title in titles.items())
        total = f"<p>The following {count} pages are in the category Group{name} now.</p>"
        own = f"<p>{INTRODUCTION}</p>" if name == "a" else ""
        routes[f"/{name}/"] = document(f"Group{name}", f"{own}{total}<ul>{items}</ul>")
        routes |= {path: document(title, prose(path, 40)) for path, title in titles.items()}
    return routes


def test_a_list_is_not_reported_for_its_count_or_because_the_recrawl_stopped(serve, crawl, recrawl):
    site = serve(wiki(6))
    crawl(site.url)
    site.routes.update(wiki(7))
    assert recrawl() == {site / "a6": "added"}

    site.routes.update(wiki(8))
    visits = site.paths.count("/a/")
    for _ in site.routes:
        assert recrawl(max_pages=1, per_host=1) == {}
        if site.paths.count("/a/") > visits:
            break
    assert "/a7" not in site.paths
    assert recrawl() == {site / "a7": "added"}


def test_a_list_that_becomes_an_article_is_reported_and_found(serve, crawl, recrawl, found):
    site = serve(Blog().routes)
    crawl(site.url)
    body = site.routes["/tag/rare/"]
    site.routes["/tag/rare/"] = body.replace("</h1>", f"</h1><p>quartz {prose('own', 500)}</p>")

    assert recrawl() == {site / "tag/rare/": "changed"}
    assert "tag/rare/" in paths(found("quartz"))


@pytest.mark.slow
def test_a_folder_of_markdown_loses_the_file_of_a_page_that_turns_out_a_list(
    serve, crawl, cli, tmp_path
):
    site = serve(Blog().routes)
    for depth in (0, 9):
        crawl(site.url, max_depth=depth)
        cli("export", "--format", "markdown", "--output", tmp_path / "pages")
    folders = sorted(f"{path.parent.name}/" for path in (tmp_path / "pages").rglob("*.md"))
    assert folders == POSTS
