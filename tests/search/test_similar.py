"""The pages that belong together with one."""

import json

import pytest

import spinrag
from tests.support.corpus import article, link
from tests.support.servers.http import redirect


def prose(seed: object, words: int = 30) -> str:
    """Words that no other page has."""
    return " ".join(f"w{seed}x{number}" for number in range(words))


STORY = f"{prose('story', 80)} spinneret dragline spidroin"


@pytest.fixture(scope="module")
def find(corpus):
    find = corpus(
        {
            "silk": article(STORY, "Story"),
            "silk-again": article(STORY, "Story"),
            "silk-revised": article(f"{STORY} revised", "Story"),
            "glands": article(f"spinnerets dragline spidroin {prose(1)}"),
            "threads": article(f"dragline {prose(2)}"),
            "glossary": article(f"spinneret dragline spidroin {prose(3, 9_000)}"),
            "venom": article(f"The fang and the toxin {prose(4)} {link('/z-bite')}"),
            "bite": article(f"fang {prose(5)}"),
            "z-bite": article(f"fang {prose(6)} {link('/venom')}"),
            "alone": article(f"The and the {prose(7)}"),
            "old": redirect("/silk"),
            "hidden": article("dragline", head="<meta name=robots content=noindex>"),
        }
    )
    find.add(
        {"plans": article(f"fang toxin {prose(8)}"), "go": redirect(find.url("silk"))}, user="a:b"
    )
    return find


def names(find, name: str, **options) -> list[str]:
    hits = find.collection.similar(find.url(name), **options).hits
    return [hit.url.split("/", 3)[3] for hit in hits]


@pytest.mark.parametrize("name", ["silk", "silk-again", "silk-revised", "old", "silk#part"])
def test_pages_that_share_telling_words_are_listed_but_no_copies(find, name):
    assert names(find, name) == ["glands", "threads", "glossary"]


def test_near_copies_of_another_page_are_listed_once(find):
    assert len([name for name in names(find, "glands") if name.startswith("silk")]) == 1


def test_stop_words_make_no_pages_alike(find):
    assert names(find, "alone") == []


def test_a_page_that_links_both_ways_goes_first_among_equals(find):
    assert names(find, "venom") == ["plans", "z-bite", "bite"]


def test_in_public_a_private_page_is_neither_listed_nor_told_from_an_unknown_one(find):
    assert names(find, "venom", public=True) == ["z-bite", "bite"]
    for name in ("plans", "go", "absent"):
        with pytest.raises(spinrag.SpinragError, match=f"{name} is not among the indexed pages$"):
            find.collection.similar(find.sites[1] / name, public=True)


def test_an_unknown_url_is_told_from_one_that_is_not_indexed(find):
    for name, cause in (("absent", "not in this collection"), ("hidden", "not indexed")):
        with pytest.raises(spinrag.SpinragError, match=cause):
            names(find, name)


def test_the_command_gives_the_json_of_a_search(find, cli):
    done = cli("similar", find.url("silk"), "--limit", 1, "--json", "-C", find.collection.path)
    answer = json.loads(done.stdout)
    [hit] = answer["hits"]
    assert (hit["url"], hit["score"] > 0) == (find.url("glands"), True)
    assert hit["snippet"].startswith("spinnerets")


def test_a_long_chain_of_redirects_stands_for_the_page_at_its_end(corpus):
    hops = {f"r{n}": redirect(f"/r{n + 1}") for n in range(9)}
    find = corpus(hops | {"r9": article("silk and venom", "End"), "kin": article("venom or silk")})
    assert find.collection.show(find.url("r0")).title == "End"
    assert [hit.page for hit in find.collection.similar(find.url("r0")).hits] == [find.url("kin")]
