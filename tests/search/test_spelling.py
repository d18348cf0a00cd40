"""Did-you-mean, and suggestions as one types."""

import pytest

from tests.support.corpus import article

TEXTS = [
    "The spider spins silk in the garden.",
    "A spider installs silk threads with max_depth.",
    "Spider venom and a silver chat on configuration.",
    "A spiker plays volleyball in silence near a café.",
    "Паутина висит. 東海道新幹線",
]


@pytest.fixture(scope="module")
def collection(corpus):
    return corpus({f"p{n}": article(text) for n, text in enumerate(TEXTS)}).collection


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("spidr", "spider"),
        ("spiider", "spider"),
        ("sipder", "spider"),
        ("spiter", "spider"),
        ("Gardn", "garden"),
        ("confgurtion", "configuration"),
        ("паутена", "паутина"),
        ("spidr vennom", "spider venom"),
        ('"spidr spins" +sillk -gardn lang:en', '"spider spins" +silk -gardn lang:en'),
        ("title:gardn", "title:garden"),
        ("what is a spidr?", "what is a spider?"),
    ],
)
def test_a_word_that_is_on_no_page_gets_a_correction(collection, typed, meant):
    assert collection.search(typed).correction == meant


@pytest.mark.parametrize(
    "typed",
    ["spider", "spiker", "spiders", "cafe", "xylophone", "spid*", "site:spidr.org", "what silk"],
)
def test_other_queries_get_none(collection, typed):
    assert collection.search(typed).correction is None


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("spid", ["spider"]),
        ("GAR", ["garden"]),
        ("max_d", ["max_depth"]),
        ("пау", ["паутина"]),
        ("venom sil", ["venom silver"]),
        ("volleyball spi", ["volleyball spiker"]),
        ("how do I inst", ["how do I installs"]),
        ("silk sil", []),
        ('"spider ve', ['"spider venom']),
        ("spider +ven", ["spider +venom"]),
        ("spider -gar", ["spider -garden"]),
        ("lang:nl spi", []),
        ("site:sil", []),
        ("xyl", []),
        ("s", []),
        ("", []),
    ],
)
def test_the_last_word_is_finished_from_the_pages_that_match_the_rest(collection, typed, offered):
    assert collection.suggest(typed) == offered


def test_the_commonest_word_is_suggested_first(collection):
    assert collection.suggest("sil") == ["silk", "silence", "silver"]
    assert [collection.suggest("sil", limit) for limit in (0, 1)] == [[], ["silk"]]
    assert len(collection.suggest("sil", 10**30)) == 3
