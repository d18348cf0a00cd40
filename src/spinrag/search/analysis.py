"""From text to the terms of the index. Pages and queries pass through the same functions."""

import re
import unicodedata
from functools import cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

MAX_WORD_BYTES = 80
DEFAULT_LANGUAGE = "en"  # for a page that is too short to tell

STEMMED = dict(
    pair.split(":")
    for pair in """
    ar:arabic da:danish de:german el:greek en:english es:spanish fi:finnish fr:french hu:hungarian
    it:italian nb:norwegian nl:dutch nn:norwegian no:norwegian pt:portuguese ro:romanian ru:russian
    sv:swedish ta:tamil tr:turkish
    """.split()
)

UNSPACED = re.compile(  # Thai, Lao, Burmese, Khmer, kana, Han and Hangul
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff]+"
)
"""Scripts that do not set words apart. Each character is a term, and a word is a phrase."""

_ASCII = bytes(range(128))
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u2060\ufeff"  # they say where a word may break
_RESPELT = {"\u0130": "I", "\u0451": "\u0435", "\u0401": "\u0415", **dict.fromkeys(_INVISIBLE, "")}


def analyzer(*filters: Filter) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    for step in (Filter.remove_long(MAX_WORD_BYTES), Filter.lowercase(), *filters):
        builder = builder.filter(step)
    return builder.build()


AS_WRITTEN = analyzer()
WORDS = analyzer(Filter.ascii_fold())


@cache
def stemmer(language: str) -> TextAnalyzer:
    name = STEMMED.get(language or DEFAULT_LANGUAGE)
    if name is None:
        return WORDS
    if name in ("english", "dutch"):  # their stemmers have no use for accents
        return analyzer(Filter.ascii_fold(), Filter.stemmer(name))
    return analyzer(Filter.stemmer(name), Filter.ascii_fold())


def beyond_ascii(text: str) -> set[str]:
    """The characters of `text` that are not ASCII, found far sooner than by looking at each."""
    return set() if text.isascii() else set(text.encode().translate(None, _ASCII).decode())


def normalised(text: str) -> str:
    """One spelling for ligatures, wide letters and loose accents."""
    rare = beyond_ascii(text)
    for character in rare.intersection(_RESPELT):
        text = text.replace(character, _RESPELT[character])
    if not all(unicodedata.is_normalized("NFKC", "a" + character) for character in rare):
        text = unicodedata.normalize("NFKC", text.replace("\u2122", " "))  # not glued on as TM
    return text


def prepared(text: str) -> str:
    """`text`, ready for an analyzer."""
    if text.isascii():
        return text
    text = normalised(text)
    if UNSPACED.search("".join(beyond_ascii(text))):
        return UNSPACED.sub(lambda run: f" {' '.join(run[0])} ", text)
    return text


def words_of(text: str) -> list[str]:
    return WORDS.analyze(prepared(text))
