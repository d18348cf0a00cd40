"""Copies and near-copies are one hit. Pages that only look alike are not."""

import pytest

from tests.support.corpus import article, prose

STORY, HALF, TERMS = prose("story", 150), prose("half", 60), prose("terms", 600)


@pytest.fixture(scope="module")
def find(corpus):
    find = corpus(
        {
            **dict.fromkeys(("same", "same?from=feed"), article(f"amber {prose(1)}")),
            "monday": article(f"basalt {STORY} Seen 12 times on Monday", "Story"),
            "friday": article(f"basalt {STORY} Seen 98 times on Friday", "Story"),
            "print": article(f"basalt {STORY}", "Story (print version)"),
            **{f"half{n}": article(f"cobalt {HALF} {prose(n, 60)}", "Site") for n in (1, 2)},
            "whole": article(f"flint {prose(2, 200)}", "Site"),
            "excerpt": article(f"flint {prose(2, 100)}", "Site"),
            **{
                colour: article(f"A garnet ring in {colour}, made by hand in our shop.", colour)
                for colour in ("red", "green", "blue")
            },
            **{f"terse{n}": article(f"jasper {n}", "Site") for n in (1, 2)},
            **{
                f"contract{n}": article(f"onyx {TERMS} {prose(n, 1500)} {TERMS}", "Site")
                for n in (1, 2)
            },
        }
    )
    find.add({"mirrored": article(f"basalt {STORY} Mirrored nightly", "Story")})
    return find


def test_identical_pages_are_one_hit_under_the_shortest_url(find):
    assert find("amber") == ["same"]


def test_near_copies_are_one_hit_that_counts_the_others(find):
    results = find.collection.search("basalt")
    assert (results.total, [hit.copies for hit in results.hits]) == (1, [3])


@pytest.mark.parametrize("name", ["monday", "friday", "mirrored"])
def test_the_near_copy_that_matches_best_is_shown(find, name):
    assert find(f"basalt {name}") == [name]


def test_a_filter_finds_the_near_copy_that_meets_it(find):
    assert find(f"basalt site:{find.sites[1].url}") == ["mirrored"]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("cobalt", "half1 half2"),
        ("flint", "excerpt whole"),
        ("garnet", "blue green red"),
        ("jasper", "terse1 terse2"),
        ("onyx", "contract1 contract2"),
    ],
    ids=["half shared", "an excerpt", "variants", "too short to tell", "the same at both ends"],
)
def test_pages_that_only_look_alike_stay_apart(find, query, names):
    assert find.all(query) == names
