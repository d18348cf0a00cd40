import gzip
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spinrag.extract.sitemap import reader, text
from spinrag.extract.sitemap.reader import Sitemap, SitemapEntry, sniff_sitemap
from spinrag.model.dates import iso
from tests.support.cases import CASES, load

seeded = settings(derandomize=True, deadline=None, database=None)

SITE = "https://a.example"
MIB = 1024 * 1024
PHP_WARNING = b"<br />\n<b>Warning</b>:  No such key in <b>/map.php</b> on line <b>3</b><br />\n"


def urlset(*paths: str, encoding: str = "UTF-8") -> str:
    return (
        f'<?xml version="1.0" encoding="{encoding}"?>\n'
        '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
        + "".join(f"<url><loc>{SITE}{path}</loc></url>\n" for path in paths)
        + "</urlset>"
    )


def entries(body: str | bytes) -> tuple[list[SitemapEntry], str]:
    listing = Sitemap(body.encode() if isinstance(body, str) else body, f"{SITE}/maps/sitemap.xml")
    return list(listing), listing.problem


def read(body: str | bytes) -> tuple[list[str], str]:
    """The paths in a file, and its problem."""
    found, problem = entries(body)
    return [entry.url.removeprefix(SITE) for entry in found], problem


def pack(data: bytes, layers: int = 1) -> bytes:
    return pack(gzip.compress(data, 1, mtime=0), layers - 1) if layers else data


TWO_PAGES = urlset("/1", "/2").encode()


def test_the_files_of_crawler_commons_give_their_urls():
    kinds = {"urlset": "sitemap", "index": "sitemap", "rss": "feed", "atom": "feed", "text": None}

    def passes(case: dict) -> bool:
        body = (CASES / "sitemaps" / case["file"]).read_bytes()
        listing = Sitemap(body, case["served_at"])
        return (
            [entry.is_sitemap for entry in listing] == [case["kind"] == "index"] * case["count"]
            and not listing.problem
            and sniff_sitemap(body) == kinds[case["kind"]]
        )

    assert [case["file"] for case in load("sitemaps/expected.json") if not passes(case)] == []


def test_a_sitemap_gives_pages_and_dates_but_not_images_or_videos():
    assert entries("""<urlset><url>
        <image:image><image:loc>/a.png</image:loc></image:image><video:loc>/a.mp4</video:loc>
        <lastmod> 2024-05-01 </lastmod><loc> page#top </loc>
        </url><url><loc/></url><url><loc>http://[oops</loc></url>
        <url><loc>https://b.example/</loc></url></urlset>""") == (
        [
            SitemapEntry(f"{SITE}/maps/page", modified="2024-05-01"),
            SitemapEntry("https://b.example/"),
        ],
        "",
    )


def test_an_index_gives_sitemaps_whatever_its_prefix():
    body = f"""<s:sitemapindex><s:sitemap><s:loc>/a.xml</s:loc></s:sitemap>
        <s:sitemap>{SITE}/b.xml</s:sitemap></s:sitemapindex>"""
    assert entries(body) == (
        [SitemapEntry(f"{SITE}/a.xml", True), SitemapEntry(f"{SITE}/b.xml", True)],
        "",
    )


def test_a_text_file_gives_the_lines_that_are_urls():
    body = f"\ufeff{SITE}/1\r\n\n# a note\r  {SITE}/2?a&amp;b \n{SITE}/3"
    assert read(body) == (["/1", "/2?a&amp;b", "/3"], "")


@pytest.mark.parametrize(
    "body",
    [
        """<!DOCTYPE rss SYSTEM "rss-0.91.dtd"><rss version="0.91"><channel><link>/</link>
        <image><url>/logo</url></image><item><title>Caf&eacute;&nbsp;& bar</title>
        <link>/post</link><pubDate>today</pubDate></item></channel></rss>""",
        f"""<rss><channel><item><media:title>No</media:title><title><![CDATA[Café & bar]]></title>
        <guid>{SITE}/post</guid><pubDate>today</pubDate></item>
        <item><guid>1234</guid></item></channel></rss>""",
        """<rdf:RDF xmlns="http://purl.org/rss/1.0/"><channel><link>/</link></channel><item>
        <title>Caf&#233; &amp; bar</title><link>/post</link><dc:date>today</dc:date></item>
        </rdf:RDF>""",
        """<feed><link href="/"/><entry><source><link href="/no"/><title>No</title></source>
        <title type="xhtml"><div>Café <b>&amp;</b> bar</div></title><link rel="edit" href="/no"/>
        <link href="/post"/><published>once</published><updated>today</updated></entry></feed>""",
    ],
    ids=["rss-0.91", "rss-2.0", "rss-1.0", "atom"],
)
def test_a_feed_gives_its_items_with_title_and_date(body):
    assert sniff_sitemap(body.encode()) == "feed"
    assert entries(body) == ([SitemapEntry(f"{SITE}/post", False, "today", "Café & bar")], "")


WRAPPED = {
    "gzip": pack(TWO_PAGES),
    "gzip twice": pack(TWO_PAGES, 2),
    "gzip in members": pack(TWO_PAGES[:9]) + pack(TWO_PAGES[9:]),
    "gzip, then junk": pack(TWO_PAGES) + b"\n<!-- cached -->",
    "blank lines": b"\n \r\n" + TWO_PAGES,
    "BOM": b"\xef\xbb\xbf\n" + TWO_PAGES,
    "late BOM": b"\n\xef\xbb\xbf" + TWO_PAGES,
    "comment": b'<!-- not <html> or <rss> --><?xml-stylesheet href="a.xsl"?>' + TWO_PAGES,
    "warnings": PHP_WARNING + TWO_PAGES + PHP_WARNING,
    "capitals": TWO_PAGES.replace(b"url", b"URL").replace(b"loc", b"Loc"),
    "UTF-16": TWO_PAGES.decode().encode("utf-16"),
    "UTF-16 without BOM": TWO_PAGES.decode().encode("utf-16-be"),
}


@pytest.mark.parametrize("wrapping", WRAPPED)
def test_wrapping_makes_no_difference(wrapping):
    assert sniff_sitemap(WRAPPED[wrapping]) == "sitemap"
    assert read(WRAPPED[wrapping]) == (["/1", "/2"], "")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("/?a=1&copy=2&b", "/?a=1&copy=2&b"),
        ("/?a&amp;b&#38;c&#x26;d&unknown;", "/?a&b&c&d&unknown;"),
        ("/<![CDATA[?a&b&amp;c]]>&amp;d", "/?a&b&amp;c&d"),
        ("/a\x0b\x00b", "/ab"),
    ],
)
def test_only_whole_references_are_resolved(written, meant):
    assert read(urlset(written)) == ([meant], "")


@pytest.mark.parametrize(
    ("declared", "actual", "word"),
    [
        ("ISO-8859-1", "cp1252", "é€"),
        ("Shift_JIS", "cp932", "新幹線①"),
        ("GB2312", "gbk", "镕"),
        *((label, "utf-8", "é") for label in ("UTF-16", "nonsense", "zlib", "idna", "undefined")),
    ],
)
def test_the_declared_encoding_is_used_if_it_can_be_right(declared, actual, word):
    assert read(urlset(f"/{word}", encoding=declared).encode(actual)) == read(urlset(f"/{word}"))


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (b"", "empty"),
        (pack(b" \n"), "empty"),
        (f"<!DOCTYPE html><p>\n{SITE}/\n<rss>".encode(), "HTML page"),
        (b"<svg/>", "not a sitemap"),
        (b"Not found", "not a sitemap"),
        (b"\x1f\x8b and no more gzip", "damaged"),
        (pack(TWO_PAGES, 3), "layers"),
        (pack(b"") * 5000, "members"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_gives_nothing_says_why(body, problem):
    assert sniff_sitemap(body) is None
    assert read(body)[0] == []
    assert problem in read(body)[1]


@pytest.mark.parametrize(
    "body",
    [
        b"<!-- a page -->\n<html><feed>",
        b"<doc><urlset></urlset></doc>",
        b"<feedback/>",
        b'<rdf:RDF xmlns:foaf="http://xmlns.com/foaf/0.1/">',
        b"How to write a sitemap:\n" + TWO_PAGES,
    ],
)
def test_other_documents_are_not_taken_for_listings(body):
    assert sniff_sitemap(body) is None


@pytest.mark.parametrize("layers", [0, 1, 2])
def test_a_file_cut_short_is_recognised_and_gives_its_whole_entries(layers):
    paths = [f"/{n * 7919}/end" for n in range(2000)]
    body = pack(urlset(*paths).encode(), layers)
    assert sniff_sitemap(body[:1000]) == "sitemap"
    found, problem = read(body[: len(body) // 2])
    assert len(found) > 500
    assert (found, problem) == (paths[: len(found)], "The file is cut short.")


def test_a_fault_costs_only_its_own_entry():
    body = "\n" + urlset("/1", "/a<b", "/2", "/</i>", "/3")
    assert read(body) == (["/1", "/2", "/3"], "The XML is malformed at line 5.")


def test_faults_all_through_a_long_feed_cost_no_links():
    item = "<item><description>a<br>b</description><link>/{}</link></item>"
    body = f"<rss><channel>{''.join(map(item.format, range(10_000)))}</channel></rss>"
    assert read(body) == ([f"/{n}" for n in range(10_000)], "The XML is malformed at line 1.")


@pytest.mark.parametrize(
    "body",
    [
        urlset("/1") + urlset("/2"),
        urlset("/1", "/2").replace("</url>", ""),
        urlset("/1", "/2").replace("<urlset", "<urlset bad"),
    ],
    ids=["two documents", "no end tags", "broken root"],
)
def test_entries_outlive_a_broken_structure(body):
    paths, problem = read(body)
    assert paths == ["/1", "/2"]
    assert "malformed" in problem


def test_declared_entities_are_neither_expanded_nor_fetched(tmp_path):
    (tmp_path / "secret").write_text("secret")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    outside = f'<!ENTITY file SYSTEM "{(tmp_path / "secret").as_uri()}">'
    doctype = f'<!DOCTYPE urlset [<!ENTITY e0 "ha">{laughs}{outside}]>'
    body = urlset("/&e12;", "/&file;", "/1").replace("<urlset", doctype + "<urlset")
    assert read(body) == (["/1"], "It declares entities, which are not expanded.")


@pytest.mark.parametrize(
    ("start", "filler", "problem"),
    [
        (b"<urlset><url><loc>/1</loc></url><url><loc>", b"a", "no entry"),
        (b'<urlset><url><loc>/1</loc></url><url a="', b"a", "no entry"),
        (b"<urlset><url><loc>/1</loc></url><!--", b"a", "no entry"),
        (b"<urlset><url><loc>/1</loc></url>", b"<a>", "deep"),
        (b"https://a.example/1\nhttps://a.example/", b"a", "no entry"),
    ],
)
def test_a_bomb_is_given_up_before_it_reaches_the_size_limit(start, filler, problem):
    paths, said = read(pack(pack(start) + pack(filler * MIB) * 500))
    assert paths == ["/1"]
    assert problem in said


def test_endless_new_names_end_the_reading():
    assert "names" in read("<urlset>" + "".join(f"<a{n}/>" for n in range(20_000)))[1]


def test_a_flood_of_markup_ends_the_reading():
    flood = pack(b"<url><a>" + b"&" * 500_000 + b"</a></url>") * 20
    assert "tags and references" in read(pack(b"<urlset>") + flood)[1]


def test_reading_stops_at_the_size_limit():
    paths, problem = read(pack(b"<urlset>") + pack(b"<url><loc>/1</loc></url>".ljust(MIB)) * 100)
    assert len(paths) == text.MAX_SITEMAP_BYTES // MIB
    assert "MiB when decompressed" in problem


def test_reading_stops_at_the_entry_limit(monkeypatch):
    monkeypatch.setattr(reader, "MAX_SITEMAP_ENTRIES", 2)
    assert read(urlset("/1", "/2")) == (["/1", "/2"], "")
    assert read(urlset("/1", "/2", "/3")) == (["/1", "/2"], "It has over 2 entries.")


def test_a_full_sitemap_is_read_whole():
    paths = [f"/page?id={n}&lang=nl" for n in range(50_000)]
    assert read(pack(urlset(*map(escape, paths)).encode())) == (paths, "")


@seeded
@given(
    paths=st.lists(st.text("ab1&;=", max_size=12).map("/?".__add__)),
    write=st.sampled_from([escape, "<![CDATA[{}]]>".format]),
    encoding=st.sampled_from(["utf-8", "utf-16", "euc-jp"]),
    layers=st.integers(0, 2),
    chunk_bytes=st.integers(256, 300),
)
def test_a_written_sitemap_reads_back_wherever_its_chunks_end(
    paths, write, encoding, layers, chunk_bytes
):
    body = pack(urlset(*map(write, paths), encoding=encoding).encode(encoding), layers)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_CHUNK_BYTES", chunk_bytes)
        assert read(body) == (paths, "")


FRAGMENTS = [
    *b"<urlset> <rss> <feed> <url> </url> <loc> </loc> <item> <entry> <link> </link> <url".split(),
    *b"<![CDATA[ ]]> <!-- & &#xD800; &#0; \xff\xfe \x1f\x8b https://a.example/ \xc3".split(),
]


@settings(seeded, max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=4), max_size=40), st.integers(0, 2))
def test_no_input_raises(fragments, layers):
    body = pack(b"".join(fragments), layers)
    for data in (body, body[:-9]):
        assert sniff_sitemap(data) in ("sitemap", "feed", None)
        assert all(entry.url.isascii() for entry in entries(data)[0])


def test_the_links_of_an_atom_feed_are_relative_to_its_xml_base():
    feed = b"""<feed xml:base="/blog/"><entry><link href="a"/></entry>
        <entry xml:base="2024/"><link xml:base="may/" href="b"/></entry>
        <entry xml:base="mailto:jo"><link href="c"/></entry></feed>"""
    assert [entry.url for entry in Sitemap(feed, "http://a.example/feeds/atom")] == [
        f"http://a.example/blog/{path}" for path in ("a", "2024/may/b", "c")
    ]


@pytest.mark.parametrize("kilobytes", [300, 600, 900])
def test_a_fault_after_a_very_long_tag_costs_no_entry(kilobytes):
    long_tag = f'<x y="{"z" * 1000 * kilobytes}"/></wrong>'
    paths, problem = read(urlset("/1", "/2").replace("</url>", f"</url>{long_tag}", 1))
    assert paths == ["/1", "/2"]
    assert "malformed" in problem


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2024", "2024-01-01T00:00:00"),
        (" 2024-03\n", "2024-03-01T00:00:00"),
        ("2024-03-05", "2024-03-05T00:00:00"),
        ("2024-03-05T10:20+01:00", "2024-03-05T09:20:00"),
        ("2024-03-05t10:20:30z", "2024-03-05T10:20:30"),
        ("2024-03-05T10:20:30.1234567-02:30", "2024-03-05T12:50:30"),
        ("Tue, 5 Mar 2024 10:20:30 GMT", "2024-03-05T10:20:30"),
        ("2024-13", None),
        ("0000", None),
        ("", None),
    ],
)
def test_every_w3c_form_of_a_date_is_read(written, meant):
    time = SitemapEntry(SITE, modified=written).modified_time
    assert (time and iso(time).removesuffix("+00:00")) == meant
