"""Every URL has an answer."""

from tests.support.servers.http import page, redirect, sitemap


def test_why_gives_the_chain_from_the_seed_and_quotes_robots_txt(serve, crawl, collection):
    site = serve(
        {
            "/robots.txt": "# ours\nUser-agent: *\nDisallow: /priv*",
            "/": '<a href="/old">The <b>guide</b></a>',
            "/old": redirect("/guide"),
            "/guide": '<a href="/private"><img src=lock.png alt="Members"></a>',
        }
    )
    crawl(site.url)
    answer = collection.why(site / "private")
    assert (answer.state, answer.reason) == ("skipped", "robots")
    assert "line 3: Disallow: /priv*" in answer.detail
    assert "--ignore-robots" in answer.remedy
    assert [(step.url, step.via, step.text) for step in answer.chain] == [
        (site.url, "seed", ""),
        (site / "old", "link", "The guide"),
        (site / "guide", "redirect", ""),
        (site / "private", "link", "Members"),
    ]


def test_why_names_the_sitemap_that_listed_a_page(serve, crawl, collection):
    site = serve({"/": page("home"), "/a": page("a")})
    site.routes["/sitemap.xml"] = sitemap(site / "a")
    crawl(site.url)
    chain = collection.why(site / "a").chain
    assert [step.url for step in chain] == [site.url, site / "sitemap.xml", site / "a"]


def test_why_names_the_option_that_would_change_a_refusal(serve, crawl, collection):
    site = serve(name="docs.localhost")
    remedies = {
        site / "blog": "--scope host",
        f"http://blog.localhost:{site.port}/": "--scope domain",
        "http://elsewhere.example/": "--scope any",
        site / "docs/print": "exclude",
        site / "docs/deep": "--max-depth",
    }
    site.routes["/docs/"] = page("docs", *remedies)
    crawl(site / "docs/", exclude="print", max_depth=0)
    for url, remedy in remedies.items():
        assert remedy in collection.why(url).remedy


def test_why_quotes_the_tag_that_keeps_a_page_out_of_search(serve, crawl, collection):
    tag = '<meta name="robots" content="noindex">'
    site = serve({"/": page("home", head=tag)})
    crawl(site.url)
    assert collection.why(site.url).detail == tag


def test_why_takes_a_url_as_it_is_typed_and_knows_what_it_never_saw(serve, crawl, collection):
    site = serve({"/docs/": page("docs")})
    crawl(site / "docs/")
    assert collection.why(f"127.0.0.1:{site.port}/docs/#top").state == "indexed"
    inside, outside = collection.why(site / "docs/unlinked"), collection.why(site / "blog")
    assert (inside.state, outside.state) == (None, None)
    assert ("scope" in inside.detail, "scope" in outside.detail) == (False, True)


def test_why_leads_from_a_misspelt_url_or_a_redirect_to_the_page(serve, crawl, collection):
    home = page("home", "/guide/", "/faq", "/old")
    site = serve({"/": home, "/guide/": page("a"), "/faq": page("b"), "/old": redirect("/faq")})
    crawl(site.url)
    assert collection.why(site / "guide").state == "indexed"
    for typed in (site / "faq/", site / "FAQ.html?x=1", f"https://127.0.0.1:{site.port}/faq"):
        answer = collection.why(typed)
        assert (answer.state, answer.related_url) == (None, site / "faq")
    assert collection.why(site / "old").related_url == site / "faq"


def test_why_gives_only_advice_that_works(serve, crawl, collection):
    home = page("docs", "/docs/lost", "/private/linked")
    site = serve({"/robots.txt": "User-agent: *\nDisallow: /private", "/docs/": home})
    crawl(site / "docs/")
    unseen = collection.why(site / "private/unseen")
    assert "Disallow: /private" in unseen.detail
    assert "--ignore-robots" in unseen.remedy
    assert "robots.txt forbids it too" in collection.why(site / "private/linked").remedy
    assert "name it as a seed" in collection.why(site / "docs/lost").remedy
    site.routes["/docs/lost"] = page("found")
    crawl(site / "docs/lost")
    assert collection.why(site / "docs/lost").state == "indexed"
