"""The section that a hit links to, and the passage that it quotes."""

import re
from dataclasses import replace

import pytest

from spinrag.cli.search import show_results
from spinrag.search.hits import HitSection
from spinrag.search.search import Results
from tests.support.corpus import article, prose
from tests.support.documents import pdf
from tests.support.servers.http import Reply

GUIDE = f"""<h1 id=top>Spider guide</h1><p>An opening about husbandry. {prose(1, 60)}
<h2 id=food>Feeding</h2><p>{prose(2, 60)}. They eat crickets before moulting. {prose(3, 60)}
<h3>Drinks</h3><p>A sponge will do. {prose(4)}
<h2 id="mue é">Moulting</h2><p>{prose(5)} Remove live crickets and raise the humidity.
<section id=bites><h2>Bites</h2><p>Rinse the wound.</section>
<h2>Unanchored</h2><p>Terrarium sizes."""
KILN = f"""<h1>Kiln</h1><p>{prose(11)}
<h2 id=ash>Ash</h2><p>This glaze needs a hot kiln. Keep the kiln shut.
<h2 id=salt>Salt</h2><p>This glaze pits. {prose(12)}
<h2 id=tin>Tin</h2><p>This glaze is white. {prose(13)}
<h2 id=celadon>Celadon</h2><p>This glaze is green. {prose(14)}
<h2 id=load>Loading the kiln</h2><p>Leave room in the kiln."""
TWICE = "<h2 id=a>First</h2><p>Bisque once.<h2 id=b>Second</h2><p>Bisque it once more."
SECRET = f"<h2 id=s>Recipe</h2><p>{prose(6, 20)} %s and more {prose(7, 20)}"

COMMENTED = f"""<title>Raku</title><main><article><h1>Raku</h1><p>Fire it fast. {prose(15, 80)}
</article><div id=comments class=comments-area><ol class=comment-list><li class=comment>
<p>My raku cracked in the sawdust.</ol></div></main>"""


def limited(word: str, rule: str) -> str:
    head = f'<meta name=robots content="{rule}"><meta name=description content="Told in full">'
    return article(SECRET % word, f"About {rule[:3]}", head=head)


@pytest.fixture(scope="module")
def find(corpus):
    described = "<meta name=description content='All about tarantulas.'>"
    return corpus(
        {
            "guide": article(GUIDE, "Spider guide"),
            "kiln": article(KILN, "Kiln"),
            "commented": COMMENTED,
            "twice": article(TWICE, "Firing", head='<meta name=robots content="max-snippet:40">'),
            "described": article(prose(8), "Theraphosidae", head=described),
            "scattered": article(f"amber {prose(9, 80)} amber beads glow {prose(10, 80)} beads"),
            "markup": article("Write &lt;blink&gt; &amp; 🕷 quartz."),
            "none": limited("saffron", "nosnippet"),
            "zero": limited("nutmeg", "max-snippet:0"),
            "forty": limited("ginger", "max-snippet:40"),
            "any": limited("cumin", "max-snippet:-1"),
            "header": Reply(200, {"X-Robots-Tag": "max-snippet: 25"}, article(SECRET % "clove")),
            "paper": Reply(body=pdf("First leaf.", "Second leaf, on pedipalps.")),
        }
    )


@pytest.mark.parametrize(
    ("query", "fragment", "section"),
    [
        ("feeding", "#food", "Feeding"),
        ("moulting", "#mue%20%C3%A9", "Moulting"),
        ("crickets humidity", "#mue%20%C3%A9", "Moulting"),
        ('"eat crickets"', "#food", "Feeding"),
        ("spider wounds", "#bites", "Bites"),
        ("spong*", "#:~:text=Drinks", "Drinks"),
        ("terrarium", "#:~:text=Unanchored", "Unanchored"),
        ("husbandry", "", ""),
        ("spider guide", "", ""),
    ],
)
def test_a_hit_links_to_the_section_that_matches_best(find, query, fragment, section):
    hit, page = find.hit(query), find.url("guide")
    assert (hit.url, hit.page, hit.section) == (page + fragment, page, section)


def test_a_hit_in_a_pdf_links_to_its_page(find):
    assert find.hit("pedipalps").url == find.url("paper#page=2")


def test_the_snippet_starts_at_the_sentence_that_matches(find):
    assert find.hit("eat").snippet.startswith("They eat crickets")


def test_the_snippet_is_the_passage_with_most_of_the_words(find):
    assert "amber beads glow" in find.hit("amber beads").snippet


def test_without_a_match_in_the_text_the_description_is_quoted(find):
    assert find.hit("theraphosidae").snippet == "All about tarantulas."


def test_a_snippet_is_plain_text_and_is_marked_by_characters(find):
    assert find.hit("quartz").snippet == "Write <blink> & 🕷 quartz."
    assert find.marked("quartz") == ["quartz"]


def test_stop_words_and_excluded_words_are_not_marked(find):
    assert find.marked('the wound -"rinse it"') == ["wound"]


@pytest.mark.parametrize("query", ["saffron", "nutmeg", "title:nos"])
def test_a_page_that_forbids_snippets_is_found_but_not_quoted(find, query):
    hit = find.hit(query)
    assert (hit.snippet, hit.highlights, hit.section) == ("", (), "")


@pytest.mark.parametrize(("word", "least", "most"), [("ginger", 20, 40), ("clove", 10, 25)])
def test_a_snippet_is_no_longer_than_the_page_allows(find, word, least, most):
    assert least <= len(find.hit(word).snippet) <= most
    assert find.marked(word) == [word]


def test_a_comment_is_quoted_only_for_words_that_the_title_lacks(find):
    by_title, by_comment = find.hit("raku"), find.hit("raku sawdust")
    assert (by_title.snippet[:13], by_title.sections) == ("Fire it fast.", ())
    assert (by_comment.section, by_comment.snippet) == (
        "Comments",
        "My raku cracked in the sawdust.",
    )


def test_the_terminal_names_a_further_section_without_its_text_fragment(find, capsys):
    hit = find.hit("terrarium crickets sponge")
    sections = [HitSection(hit.page + end, "Tin", "", ()) for end in ("#tin", "#:~:text=Tin")]
    show_results(Results(total=1, hits=(replace(hit, sections=tuple(sections)),)))
    assert capsys.readouterr().out.endswith("    \u203a Tin  #tin\n    \u203a Tin\n\n")


def test_a_limit_of_minus_one_is_no_limit(find):
    assert len(find.hit("cumin").snippet) > 150


def test_a_hit_lists_its_best_sections_and_each_quotes_only_its_own_text(find):
    hit = find.hit("crickets")
    assert {one.url.removeprefix(hit.page) for one in hit.sections} == {"#food", "#mue%20%C3%A9"}
    best, other = hit.sections
    assert (best.url, best.heading, best.snippet) == (hit.url, hit.section, hit.snippet)
    assert hit.other_sections == (other,)
    assert [other.snippet[start:end] for start, end in other.highlights] == ["crickets"]
    assert not re.search("Drinks|Bites|Feeding|Moulting", other.snippet)


def test_a_hit_has_three_sections_at_most_and_none_that_match_far_worse(find):
    assert len(find.hit("glaze").sections) == 3
    assert [one.heading for one in find.hit("glaze celadon").sections] == ["Celadon"]


def test_a_query_that_the_title_answers_opens_the_top_and_offers_two_sections(find):
    hit = find.hit("kiln")
    assert hit.url == hit.page
    assert [one.heading for one in hit.sections] == ["Loading the kiln", "Ash"]


def test_a_page_that_limits_its_snippets_gets_no_further_ones(find):
    assert [one.heading for one in find.hit("bisque").sections] == ["First"]


def test_a_snippet_repeats_the_heading_of_its_section_only_if_that_has_the_only_match(find):
    assert find.hit("loading room").snippet == "Leave room in the kiln."
    assert find.hit("bites").snippet == "Bites Rinse the wound."


def test_a_snippet_ends_with_its_section(find):
    assert find.hit("rinse").snippet == "Rinse the wound."
