"""No text is an error. An error of tantivy's would start a check of the whole index."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from spinrag import SpinragError
from spinrag.search.index import indexer
from tests.support.corpus import article, link

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)

WORDS = [
    *"silk the de weaving max_depth HashMap C++ e-mail l'eau 3.11 café Straße İ ǆ ŉ ½ ™ ⑴".split(),
    *"新幹線 학교를 ｺﾞ ข้าว புத்தகம் हिन्दी كَتَبَ ﷺ ⓵ ❶ ꜳ 🕷".split(),
    *("e\u0301", "\u0301", "\u00ad", "\u0345", "x" * 79, "é" * 45),
]
SIGNS = [
    *"""" " + - * ( ) [ { \\ . : / ' ? ^ ~ # _ % @ OR AND""".split(),
    *"title: inurl: site: filetype: lang: after: before: link: http:// 0001 9999-12-31".split(),
    *("\x00", "\ud800", "\n"),
]
texts = st.lists(
    st.sampled_from(WORDS) | st.sampled_from(SIGNS) | st.just(" ") | st.text(max_size=3),
    max_size=10,
).map("".join)


@pytest.fixture(scope="module")
def collection(corpus):
    spaced, glued = " ".join(WORDS), "".join(WORDS)
    pages = {
        lang: article(f"{spaced}<h2 id=a>{glued}</h2>{link('/en', spaced)}{lang}", lang, lang)
        for lang in ("en", "nl", "de", "tr", "ta", "ja")
    }
    terse = article(spaced, glued, head="<meta name=robots content=max-snippet:9>")
    collection = corpus(pages | {"terse": terse}).collection
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(indexer, "index_damage", lambda *_: pytest.fail("tantivy failed on it"))
        yield collection


@seeded
@given(texts, st.booleans())
@example("a the-" + "x" * 90, False)
@example("+aB" + "x" * 90 + "-a -a-" + "x" * 79, False)
@example("silk " * 2000, False)
@example('"' + "silk weaving " * 500 + '"', False)
@example("新幹線" * 1000, False)
@example("+" + "新幹線" * 1000, False)
@example("ﷺ" * 3000, False)
@example("silk OR " * 400, False)
@example("(" * 3000, False)
@example("a* " * 1000, False)
@example("x" * 79 + "*", False)
@example("link:http://[ site:http://[ link:mailto:a site:mailto:a", False)
@pytest.mark.slow
def test_any_query_is_answered_with_highlights_inside_their_snippets(collection, query, public):
    found = collection.search(query, public=public, facets=True)
    assert found.total == len(found.hits)
    for hit in found.hits:
        edges = [edge for span in hit.highlights for edge in span]
        assert edges == sorted(set(edges))
        assert all(0 <= edge <= len(hit.snippet) for edge in edges)


@seeded
@given(texts, st.sampled_from(["", "si", " si", " max_d"]))
def test_any_text_can_be_completed(collection, text, ending):
    assert len(collection.suggest(text + ending, 3)) <= 3


@settings(seeded, max_examples=50)
@given(texts)
def test_any_word_can_be_counted_and_any_site_asked_for(collection, text):
    usage = collection.words(text)
    assert usage.count == sum(place.count for place in usage.where)
    try:
        collection.words("silk", site=text)
    except SpinragError as error:
        assert "no page of" in str(error)
