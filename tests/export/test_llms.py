"""llms.txt and llms-full.txt, and the names that an export may have."""

import io
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from spinrag.export.output_names import choose_format
from spinrag.model.errors import UsageError
from tests.support.sites.changing import prose

ODD = "a](http://x.example) <b> *c* _d_ `e` &amp; \\ ![f](g) #"


def doc(title, *links, description="Spiders and their silk.", language="en"):
    menu = "".join(f'<a href="{link}">more</a>' for link in links)
    return (
        f"<html lang={language}><title>{title} | Acme</title>"
        f'<meta name=description content="{description}"><nav>{menu}</nav>'
        f"<main><h1>{title}</h1><p>This page is about {title}.</p><p>{prose(title)}</p></main>"
    )


def escaped(text):
    return text.replace("&", "&amp;").replace("<", "&lt;")


def manual():
    posts = [f"blog/post-{n}" for n in range(4)]
    excerpts = "".join(
        f"<article><h2><a href=/{name}>{name}</a></h2><p>{prose(name)}</p></article>"
        for name in posts
    )
    return {
        "": doc("Welcome", "guide/zebra", "guide/", "about", "odd(1)", "blog/all", "nl/about"),
        "about": doc("About", "optional/a", "optional/b", description="Who we are."),
        "nl/about": doc("Over ons", description="Wie wij zijn.", language="nl"),
        "guide/": doc("User guide", "apple", "/v2.0/", "/v1.0/"),
        "guide/zebra": doc("Zebra"),
        "guide/apple": doc("Apple"),
        "odd(1)": doc(escaped(ODD), description=f"## x\n{escaped(ODD)}"),
        "optional/a": doc("Extra A"),
        "optional/b": doc("Extra B"),
        "blog/all": f"<title>All posts | Acme</title><main>{excerpts}</main>",
        **{name: doc(name) for name in posts},
        **{
            f"v{version}/{name}": doc(f"API {name}".strip(), "read", "write") + f"<p>{version}"
            for version in ("1.0", "2.0")
            for name in ("", "read", "write")
        },
    }


@pytest.fixture(scope="module")
def acme(corpus):
    pages = manual()
    for name in ("", "read", "write"):
        pages[f"v1.0/{name}"] = pages[f"v1.0/{name}"].replace("</main>", "<p>It is old.</main>")
    return corpus(pages)


def written(made, format):
    made.collection.export_to(output := io.BytesIO(), format)
    return output.getvalue().decode()


def sections(text):
    """Return the paths that each section links to."""
    _, *rest = re.split(r"^## (.*)\n", text, flags=re.MULTILINE)
    paths = (re.findall(r"^- \[[^\]]+\]\(http://[^/]+/([^)]*)\)", s, re.M) for s in rest[1::2])
    return list(zip(rest[::2], paths, strict=True))


def test_the_index_follows_the_folders_and_the_menus_of_the_site(acme):
    text = written(acme, "llms-txt")
    assert text.startswith("# Acme\n\n> Spiders and their silk.\n\nThis file lists the pages of ")
    assert sections(text) == [
        ("Pages", ["", "about", "odd%281%29"]),
        ("User guide", ["guide/", "guide/zebra", "guide/apple"]),
        ("API", ["v2.0/", "v2.0/read", "v2.0/write"]),
        ("Optional (2)", ["optional/a", "optional/b"]),
        ("Blog", [f"blog/post-{n}" for n in range(4)]),
        ("Optional", ["blog/all", "nl/about", "v1.0/", "v1.0/read", "v1.0/write"]),
    ]
    assert f"- [About]({acme.url('about')}): Who we are.\n" in text
    assert f"- [Zebra]({acme.url('guide/zebra')}): This page is about Zebra.\n" in text
    assert "[Over ons (language nl)]" in text


def test_the_text_of_a_page_stays_text_in_the_index(acme):
    html = MarkdownIt().render(written(acme, "llms-txt"))
    shown = escaped(ODD).replace(">", "&gt;")
    assert f'<li><a href="{acme.url("odd%281%29")}">{shown}</a>: ## x {shown}</li>' in html


def test_the_full_text_has_each_page_with_its_source_in_the_order_of_the_index(acme):
    text = written(acme, "llms-full")
    listed = [path for _, paths in sections(written(acme, "llms-txt")) for path in paths]
    sources = re.findall(r"^Source: http://[^/]+/(\S*)", text, re.MULTILINE)
    assert sources == [path.replace("%281%29", "(1)") for path in listed if path != "blog/all"]
    start = f"\n# Zebra\n\nSource: {acme.url('guide/zebra')}\n\nThis page is about Zebra.\n\n"
    assert f"{start}{prose('Zebra')}\n\n---\n" in text


def test_the_full_text_has_one_top_heading_for_a_page_whose_title_differs_from_its_h1(corpus):
    h1_of = {"Orb webs": "Orb <code>webs</code>", "Silk": "2.1 Silk", "Eggs": "Laying"}
    pages = {t[0]: doc(t).replace(f"<h1>{t}", f"<h1>{h1}") for t, h1 in h1_of.items()}
    text = written(corpus({"": doc("Home", *pages)} | pages), "llms-full")
    headings = re.findall(r"^#.*", text, re.MULTILINE)
    assert headings[2:] == ["# Orb webs", "# 2.1 Silk", "# Eggs | Acme", "## Laying"]


def test_each_of_several_sites_has_its_own_sections(corpus):
    made = corpus({"": doc("One", "a/x", "a/y", "b")} | {p: doc(p) for p in ("a/x", "a/y", "b")})
    made.add({"": doc("Two").replace("Acme", "Bolt")})
    text = written(made, "llms-txt")
    assert text.startswith("# Acme, Bolt\n\n> The pages of 2 sites")
    assert sections(text) == [("Acme", ["", "b"]), ("Acme / A", ["a/x", "a/y"]), ("Bolt", [""])]


def test_a_seed_that_only_redirects_neither_describes_the_site_nor_gives_text(corpus):
    moved = '<title>Moved</title><meta http-equiv=refresh content="0; url=start">Redirecting...'
    made = corpus({"": moved, "start": doc("Start", description="1. Silk. 2. Webs.")})
    text = written(made, "llms-txt")
    assert text.startswith("# Acme\n\n> 1\\. Silk. 2. Webs.\n")
    assert sections(text) == [("Pages", ["start"]), ("Optional", [""])]
    for format in ("llms-full", "markdown", "chunks"):
        text = written(made, format)
        assert ("about Start" in text, "Redirecting" in text) == (True, False)


def test_a_short_page_that_redirects_only_readers_without_scripts_is_not_optional(corpus):
    refresh = '<noscript><meta http-equiv=refresh content="0; url=enable-scripts"></noscript>'
    made = corpus({"": doc("Start", "app"), "app": f"<title>App</title>{refresh}<p>Plan a web."})
    assert sections(written(made, "llms-txt")) == [("Pages", ["", "app"])]


def test_the_two_names_choose_their_formats_and_a_wrong_name_writes_nothing(acme, tmp_path):
    for name, format in (("llms.txt", "llms-txt"), ("llms-full.txt", "llms-full")):
        acme.collection.export_to(tmp_path / name)
        with pytest.raises(UsageError, match=f"give --format {format}, or choose another name"):
            acme.collection.export_to(tmp_path / name, "csv")
        assert (tmp_path / name).read_text(encoding="utf-8") == written(acme, format)


@pytest.mark.parametrize(
    ("name", "given", "chosen"),
    [
        ("pages", None, "jsonl"),
        ("pages.txt", "urls", "urls"),
        ("pages.2024", "csv", "csv"),
        ("example.org", "markdown", "markdown"),
        ("OUT.MD", None, "markdown"),
        ("out.md", "llms-full", "llms-full"),
        ("chunks.jsonl", "chunks", "chunks"),
        ("pages.json", "jsonl", "jsonl"),
        ("graph.xml", "graphml", "graphml"),
    ],
)
def test_a_name_that_fits_or_says_nothing_is_allowed(name, given, chosen):
    assert choose_format(Path(name), given) == chosen


@pytest.mark.parametrize(
    ("name", "given", "remedy"),
    [
        ("pages.csv", "jsonl", "--format csv"),
        ("out.md", "chunks", "--format markdown"),
        ("pages.jsonl", "markdown", "--format jsonl"),
        ("x.xlsx", None, "-o pages.csv"),
        ("x.xlsx", "csv", "-o pages.csv"),
        ("pages.json", None, "name it .jsonl"),
        ("pages.json", "llms-txt", "choose another name"),
        ("pages.jsonl.gz", None, "gzip"),
    ],
)
def test_a_name_that_says_another_format_is_refused_with_a_remedy(name, given, remedy):
    with pytest.raises(UsageError, match=f"the name {name} says .*{remedy}"):
        choose_format(Path(name), given)
