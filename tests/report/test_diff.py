"""Diffs that people can read, of any text."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spinrag.model.document import Document, Heading
from spinrag.report.diff import MAX_CHARACTERS, diff, highlight_diff
from spinrag.system.diff import edits

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def changed_words(text: str) -> list[str]:
    return [
        words for line in highlight_diff(text) for words, is_changed in line.parts if is_changed
    ]


def test_a_change_stands_under_its_heading_between_its_neighbours():
    text = "Webs\nOrb\nSheet\nSilk\nOne\nTwo\nIt costs {} euro\nThree\nFour"
    headings = (Heading(2, "Webs", "", 0), Heading(2, "Silk", "", 15))
    old = Document(text.format(3), "Shop", "Cheap", headings=headings)
    new = Document(text.format(4), "Store", "", headings=headings)
    assert diff(old, new).split("\n") == [
        *("@@ (title) @@", "-Shop", "+Store", "@@ (description) @@", "-Cheap"),
        *("@@ Silk @@", " Two", "-It costs 3 euro", "+It costs 4 euro", " Three"),
    ]
    assert changed_words(diff(old, new)) == ["Shop", "Store", "3", "4"]


@pytest.mark.parametrize("filler", ["thread ", "蜘蛛の糸", "thread " * 5000], ids=len)
def test_a_long_paragraph_is_cut_down_to_what_changed(filler):
    old, new = (Document(f"{filler * 80} {word} {filler * 80}") for word in ("dry", "wet"))
    text = diff(old, new)
    assert len(text) < 400
    assert changed_words(text) == ["dry", "wet"]
    assert text.count("…") == 4


def test_few_changes_in_a_long_page_are_all_found_also_past_a_moved_line():
    lines = [f"line {number}" for number in range(20_000)]
    edited = [*lines[1:7], "new", *lines[7:15_000], *lines[15_001:], lines[0]]
    text = diff(Document("\n".join(lines)), Document("\n".join(edited)))
    signed = [line for line in text.split("\n") if line[0] in "+-"]
    assert signed == ["-line 0", "+new", "-line 15000", "+line 0"]


@pytest.mark.parametrize("gap", ["\n", " "])
def test_repetitive_text_gives_a_short_diff(gap):
    old, new = (Document(gap.join(unit * 30_000)) for unit in ("ab", "bba"))
    assert 0 < len(diff(old, new)) < MAX_CHARACTERS


def test_a_page_that_changed_throughout_says_that_there_is_more():
    old, new = (Document("".join(f"{n}\n{word} {n}\n" for n in range(5000))) for word in "ab")
    text = diff(old, new)
    assert text.endswith("… and more") and len(text) < MAX_CHARACTERS + 20


@pytest.mark.parametrize(("kinds", "more"), [(2, 0), (2, 9), (150, 0), (150, 9), (5000, 9)])
def test_the_edits_turn_the_old_into_the_new(kinds, more):
    chance = random.Random(kinds)
    old, new = ([str(chance.randrange(kinds)) for _ in range(n)] for n in (400, 400 + more))
    patched = list(old)
    for taken, put in reversed(list(edits(old, new))):
        patched[taken.start : taken.stop] = new[put.start : put.stop]
    assert patched == new


texts = st.lists(st.sampled_from(["a", " ", "\n", "-", "\x1b", "é " * 130, "b" * 300, " " * 300]))


@seeded
@given(texts.map("".join), texts.map("".join))
def test_marking_a_diff_keeps_its_text_and_no_control_character(old, new):
    text = diff(Document(old), Document(new))
    lines = ["".join(part for part, _ in line.parts) for line in highlight_diff(text)]
    assert sorted(lines) == sorted(text.splitlines())
    assert "\x1b" not in text
