"""From text to the terms of the index. Pages and queries pass through the same functions."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

MAX_WORD_BYTES = 80
DEFAULT_LANGUAGE = "en"  # for a page that is too short to tell
AS_DEFAULT = ("", DEFAULT_LANGUAGE, "ja", "ko", "th", "zh")  # their Latin words are mostly English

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

PULLI = "\u0bcd"
"""A mark in most Tamil words. It is no letter, so the usual tokenizer parts them there."""

_ASCII = bytes(range(128))
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u2060\ufeff"  # they say where a word may break
_RESPELT = {"\u0130": "I", "\u0451": "\u0435", "\u0401": "\u0415", **dict.fromkeys(_INVISIBLE, "")}


def analyzer(*filters: Filter, tokenizer: Tokenizer | None = None) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(tokenizer or Tokenizer.simple())
    for step in (Filter.remove_long(MAX_WORD_BYTES), Filter.lowercase(), *filters):
        builder = builder.filter(step)
    return builder.build()


AS_WRITTEN = analyzer()
WORDS = analyzer(Filter.ascii_fold())
NAMES = analyzer(tokenizer=Tokenizer.whitespace())


@cache
def stemmer(language: str) -> TextAnalyzer:
    name = STEMMED.get(DEFAULT_LANGUAGE if language in AS_DEFAULT else language)
    if name is None:
        return WORDS
    if name in ("english", "dutch"):  # their stemmers have no use for accents
        return analyzer(Filter.ascii_fold(), Filter.stemmer(name))
    return analyzer(Filter.stemmer(name), Filter.ascii_fold(), tokenizer=tokenizer_for(name))


def tokenizer_for(name: str) -> Tokenizer | None:
    return Tokenizer.regex(rf"[\p{{Alphabetic}}\p{{N}}{PULLI}]+") if name == "tamil" else None


def beyond_ascii(utf8: bytes) -> set[str]:
    """The characters that are not ASCII, found far sooner than by looking at each."""
    return set(utf8.translate(None, _ASCII).decode())


def normalised(text: str) -> str:
    """One spelling for ligatures, wide letters and loose accents."""
    return _normalised(text, beyond_ascii(text.encode()))


def _normalised(text: str, rare: set[str]) -> str:
    for character in rare.intersection(_RESPELT):
        text = text.replace(character, _RESPELT[character])
    if any(map(_has_other_form, rare)):  # seldom, and normalising is slow
        text = unicodedata.normalize("NFKC", text.replace("\u2122", " "))  # not glued on as TM
    return text


@cache
def _has_other_form(character: str) -> bool:
    """Spaces and punctuation do not matter: no term holds them."""
    kind = unicodedata.category(character)
    is_jamo = "\u1100" <= character <= "\u11ff"
    return (
        kind[0] == "M"
        or is_jamo
        or (kind[0] in "LN" and not unicodedata.is_normalized("NFKC", character))
    )


def prepared(text: str, spaced: Callable[[str], str] = " ".join) -> str:
    """`text`, ready for an analyzer."""
    if text.isascii():
        return text
    rare = beyond_ascii(text.encode())
    text = _normalised(text, rare)
    if UNSPACED.search(unicodedata.normalize("NFKC", "".join(rare))):
        return UNSPACED.sub(lambda run: f" {spaced(run[0])} ", text)
    return text


def words_of(text: str) -> list[str]:
    return WORDS.analyze(prepared(text))
