"""Pages that are made to break a parser."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spinrag.extract.html.links import MAX_LINKS, refresh_target, resolve_links
from spinrag.extract.html.page import MAX_META_TAGS
from spinrag.extract.html.reader import read_html
from spinrag.extract.html.sections import MAX_OUTLINE_CHARACTERS
from spinrag.extract.html.tree import MAX_TAGS
from spinrag.extract.text import MAX_TEXT_CHARACTERS, normalise_text, read_plain
from spinrag.model.document import UnreadableError
from spinrag.model.url import MAX_URL_CHARACTERS

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)

PAGE = "http://a.example/"
UNSAFE_IN_TEXT = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
UNSAFE_IN_A_LINE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def read(markup: str):
    return read_html(markup.encode(), "utf-8")


def numbered(form: str, count: int) -> str:
    return "".join(map(form.format, range(count)))


def test_a_page_with_too_many_tags_is_unreadable():
    with pytest.raises(UnreadableError, match="tags"):
        read("<p>" * (MAX_TAGS + 1))


@pytest.mark.parametrize("reader", [read_html, read_plain])
def test_an_endless_word_is_cut_with_a_remark(reader):
    reading = reader(b"a" * 17_000_000, "")
    assert len(reading.document.text) == MAX_TEXT_CHARACTERS
    assert "characters" in reading.remark


def test_a_link_after_more_text_than_is_kept_is_still_found():
    reading = read("spider silk " * 500_000 + "<a href=/end>end</a>")
    assert [href for href, _, _ in reading.references] == ["/end"]


def test_text_after_megabytes_of_inline_image_and_script_is_whole():
    filler = "AAAA" * 800_000
    reading = read(f'<img src="data:,{filler}" alt="x"><script>{"a<b; " * 99_000}</script><p>silk')
    assert (reading.document.text, reading.remark) == ("silk", "")


def test_links_are_limited_in_number():
    reading = read(numbered("<a href={}>", MAX_LINKS + 1))
    assert (len(reading.references), reading.remark[:21]) == (MAX_LINKS, "only the first 50,000")


def test_links_are_limited_in_size_each_and_together():
    reading = read(numbered("<a href=/{}" + "x" * 9000 + ">", 800))
    assert len(reading.references) < 800
    assert "links" in reading.remark
    assert {len(link.url) for link in resolve_links(PAGE, reading)} == {MAX_URL_CHARACTERS + 1}


def test_a_huge_link_that_is_reopened_in_every_paragraph_is_unreadable():
    with pytest.raises(UnreadableError, match="links"):
        read(f"<p><a href={'x' * 100_000}>" + "<p>x" * 1000)


def test_headings_and_meta_tags_are_limited():
    page = numbered("<meta name=robots content={}>", 1000) + f"<h1>{'x' * 300}</h1>" * 2000
    document = read(page).document
    assert len(document.meta) == 2 * MAX_META_TAGS
    assert sum(len(heading.text) for heading in document.headings) == MAX_OUTLINE_CHARACTERS


@pytest.mark.parametrize(
    "markup",
    [
        pytest.param(numbered("<a href={}><object>", 300), id="nested links"),
        pytest.param("<h1><div>" * 300, id="nested headings"),
        pytest.param("<table><td>" * 20, id="nested tables"),
        pytest.param("<main></main>" * 5000, id="many mains"),
        pytest.param("<table>" + "<tr><td colspan=1000 rowspan=60000>" * 5000, id="spans"),
        pytest.param("<p>" + numbered("<b id={}>", 400) + "<p> " * 110_000, id="formatting"),
        pytest.param("<p" + numbered(" a{}=1", 300_000) + "> ", id="attributes"),
    ],
)
def test_the_text_after_hostile_markup_is_read(markup):
    assert read(markup + "silk").document.text.endswith("silk")


TAGS = """a area b base body br button div frameset h1 html iframe main math meta nav noframes
    option p pre script select svg table td template textarea title tr xmp""".split()
ATTRIBUTES = ["href", "src", "alt", "id", "role", "name=robots content", "rel=canonical href"]
PIECES = ["&#xD800;", "&#27;", "&#x9b;", "mailto:", "//", "main", "search", *"\0\x1b\t\n\r\x85<é?/"]
scraps = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=4).map("".join)
tags = st.sampled_from(TAGS)
markup = st.one_of(
    scraps,
    tags.map("</{}>".format),
    tags.map("<{}/>".format),
    st.builds('<{} {}="{}">'.format, tags, st.sampled_from(ATTRIBUTES), scraps),
)
bodies = st.lists(markup.map(str.encode) | st.binary(max_size=3), max_size=20).map(b"".join)


@seeded
@given(bodies, st.sampled_from(["", "utf-8", "utf-16", "shift_jis", "iso-2022-kr", "x\0"]))
@pytest.mark.slow
def test_any_page_gives_text_and_links_that_are_safe_to_store_and_show(body, charset):
    reading = read_html(body, charset)
    document = reading.document
    lines = [document.title, document.description, document.language]
    lines += [part for tag in document.meta for part in tag]
    lines += [part for heading in document.headings for part in heading[1:3]]
    lines += [part for link in resolve_links(PAGE, reading) for part in link]
    assert not UNSAFE_IN_A_LINE.search("".join(lines))
    assert not UNSAFE_IN_TEXT.search(document.text + read_plain(body, charset).document.text)


@seeded
@given(st.text(st.sampled_from("05.;, \n'\"=urlURL/x")))
def test_the_target_of_a_refresh_is_a_part_of_it(content):
    assert refresh_target(content) in content


@seeded
@given(
    st.sampled_from(["0;{}", "0; URL={}", " 1.5 , url = '{}' x", '0 url="{}"']),
    st.text(st.sampled_from("ab/?;=,"), max_size=8).map("/{}".format),
)
def test_the_target_of_a_refresh_is_found_however_it_is_written(form, href):
    assert refresh_target(form.format(href)) == href


@seeded
@given(st.text(st.sampled_from(" \n\t\r\0\x1b\xa0\ud800ab")))
def test_tidy_text_has_the_same_letters_and_no_gaps_and_stays_as_it_is(text):
    tidied, _ = normalise_text(text)
    assert re.findall("[ab]+", tidied) == re.findall("[ab]+", text)
    assert not UNSAFE_IN_TEXT.search(tidied)
    assert not re.search(r"  |^\s|\s$|\s\n|\n\s", tidied)
    assert normalise_text(tidied) == (tidied, "")
