"""Pages as Markdown, and Markdown in parts."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from spinrag.extract.markdown.blocks import group_blocks, split_blocks
from spinrag.extract.markdown.convert import from_html, from_text
from spinrag.model.document import TERM, Document, Heading, Selection
from tests.extract.pages import markdown
from tests.extract.test_limits import bodies

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)


def joined(sections) -> str:
    return "\n\n".join(block for section in sections for block in section.blocks)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<nav>menu</nav><h2 id=a>max_size<a href=#a>¶</a></h2>", "## max_size"),
        ("<pre class=language-c>a\n\n  # b<br>c</pre>", "```c\na\n\n  # b\nc\n```"),
        ("<div class=highlight-sh><pre>ls *_a</pre></div>", "```sh\nls *_a\n```"),
        ("<a href='../a (b)#c'>x</a>", "[x](http://a.example/a%20%28b%29#c)"),
        ("<base href=/v2/><code><a href=f>f</a></code>", "[`f`](http://a.example/v2/f)"),
        ("<a href=javascript:go()>x</a><img src=data:,1 alt=y>", "x y"),
        ("<b>a:</b>b <em>c</em><form>d</form><center>e</center>", "a:b *c*\n\nd\n\ne"),
        ("<ul><li><h3>a</h3><p>b<li>c</ul>", "### a\n\nb\n\nc"),
        ("<table><tr><td>a<td><pre>b\nc</pre></table>", "a\n\n```\nb\nc\n```"),
        ("<dl><dt class=sig id=f><b>f</b>(<em>*a</em>)<dd>does</dl>", "`f(*a)`\n\ndoes"),
        (
            "<table><tr><th colspan=2>a|b<tr><td rowspan=2>1<td>2<tr><td>3</table>",
            "| a\\|b |  |\n| --- | --- |\n| 1 | 2 |\n| 1 | 3 |",
        ),
    ],
)
def test_markdown_keeps_the_structure_of_a_page(markup, expected):
    assert markdown(markup) == expected


def test_without_links_their_words_stay_and_their_icons_go():
    assert (
        markdown("<a href=/>home<img src=i alt=icon></a><img src=w alt=web>", url="") == "home web"
    )


def test_selectors_choose_what_is_written():
    page = "<main>no</main><nav><h2>a</h2><i class=ad>no</i></nav><table><tr><td class=x>b</table>"
    assert markdown(page, content=("nav", ".x"), drop=(".ad",)) == "## a\n\nb"


def test_text_that_looks_like_markup_stays_text():
    lines = ["<script>x</script>", "# a", "1. [b](c) *d* __e__ &amp;", "```", "---"]
    html = MarkdownIt().render(joined(from_text(Document("\n".join(lines)))))
    assert set(re.findall(r"<(\w+)", html)) == {"p"}


def test_a_document_is_written_from_its_text_and_headings():
    headings = (Heading(1, "Silk", "page=1", 0), Heading(TERM, "", "page=2", 12))
    sections = from_text(Document("Silk\nis fine\nand strong", headings=headings))
    assert [section.blocks for section in sections] == [[], ["# Silk", "is fine"], ["and strong"]]


@seeded
@given(bodies, st.sampled_from([(), ("a", "td", "h1"), ("*",)]))
def test_any_page_gives_markdown_that_is_safe_to_show(body, content):
    text = joined(from_html(body, "utf-8", Selection(content), "http://a.example/"))
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", text)


def test_a_long_table_repeats_its_header_and_long_code_its_fences():
    head, rows = "| a | b |\n| --- | --- |\n", [f"| {n} | x |" for n in range(40)]
    tables = list(group_blocks([head + "\n".join(rows)], 100))
    assert [row for table in tables for row in table.split("\n")[2:]] == rows
    assert all(table.startswith(head) for table in tables)
    for code in group_blocks(["```py\n" + "  x = 1\n" * 40 + "```"], 100):
        assert re.fullmatch(r"```py\n(  x = 1\n)+```", code)


def test_code_that_fits_in_a_part_is_not_cut():
    code = "```\n" + "a\n\n" * 30 + "```"
    assert list(group_blocks(split_blocks(f"# Title\n\n{code}\n\nend"), 100)) == [
        "# Title",
        code,
        "end",
    ]


@seeded
@given(st.lists(st.sampled_from([*"\n |-é", "\n\n", "```\n", "~~~", "| - |\n", "é" * 70, ". "])))
def test_parts_are_within_their_size_and_lose_nothing(pieces):
    parts = list(group_blocks(split_blocks("".join(pieces)), 40))
    assert all(0 < len(part) <= 40 for part in parts)
    assert "".join(parts).count("é") >= "".join(pieces).count("é")
