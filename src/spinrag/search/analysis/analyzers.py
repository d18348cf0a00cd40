"""Turns text into the terms of the index. Pages and queries pass through the same functions."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

# Each rule has a pattern for the end of a Dutch word, and another ending that the word may have.
_DUTCH_ENDINGS = (
    (r"$", "en"),  # fiets, fietsen
    (r"$", "eren"),  # kind, kinderen
    (r"$", "e"),  # klein, kleine
    (r"(?<=[aiouy])$", "s"),  # auto, autos
    (r"(?<=[aeiou])([^aeiou])$", r"\1\1en"),  # adres, adressen
    (r"([aeou])\1([^aeiou])$", r"\1\2e"),  # groot, grote
    (r"(?<=e[lr])en$", "d"),  # verwijderen, verwijderd
    (r"(?<=e[lr])en$", "t"),
    # The remaining rules reverse those above.
    (r"(?<=...)en?$", ""),
    (r"(?<=...)eren$", ""),
    (r"(?<=..[aiouy])s$", ""),
    (r"([^aeiou])\1en$", r"\1"),
    (r"(?<=[^aeiou])([aeou])([^aeiou])e$", r"\1\1\2"),
    (r"(?<=..e[lr])[dt]$", "en"),
)

MAX_WORD_BYTES = 80
DEFAULT_LANGUAGE = "en"  # it is assumed for a page that is too short to detect its language
# These use the default stemmer, because their words in Latin letters are mostly English.
USES_DEFAULT_STEMMER = ("", DEFAULT_LANGUAGE, "ja", "ko", "th", "zh")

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
"""These scripts put no spaces between words. Each character is a term, and a word is a phrase."""

PULLI = "\u0bcd"
"""Most Tamil words have this mark. It is no letter, so the simple tokenizer would split there."""

_ASCII = bytes(range(128))
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u2060\ufeff"  # they say where a word may break
_CHAR_MAP = {"\u0130": "I", "\u0451": "\u0435", "\u0401": "\u0415", **dict.fromkeys(_INVISIBLE, "")}


def guess_inflections(word: str) -> set[str]:
    """Guess the Dutch inflections of a lower-case word. Most are no words, and match nothing."""
    if len(word) < 3:
        return set()
    return {re.sub(ending, other, word, count=1) for ending, other in _DUTCH_ENDINGS} - {word}


def analyzer(*filters: Filter, tokenizer: Tokenizer | None = None) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(tokenizer or Tokenizer.simple())
    for step in (Filter.remove_long(MAX_WORD_BYTES), Filter.lowercase(), *filters):
        builder = builder.filter(step)
    return builder.build()


UNFOLDED_WORDS = analyzer()
WORDS = analyzer(Filter.ascii_fold())
NAMES = analyzer(tokenizer=Tokenizer.whitespace())


@cache
def stemmer(language: str) -> TextAnalyzer:
    """Return the analyzer that stems a language, or one that only folds if it has no stemmer."""
    name = STEMMED.get(DEFAULT_LANGUAGE if language in USES_DEFAULT_STEMMER else language)
    if name is None:
        return WORDS
    if name in ("english", "dutch"):  # their stemmers have no use for accents
        return analyzer(Filter.ascii_fold(), Filter.stemmer(name))
    return analyzer(Filter.stemmer(name), Filter.ascii_fold(), tokenizer=tokenizer_for(name))


def tokenizer_for(name: str) -> Tokenizer | None:
    return Tokenizer.regex(rf"[\p{{Alphabetic}}\p{{N}}{PULLI}]+") if name == "tamil" else None


def non_ascii_in(utf8: bytes) -> set[str]:
    """Return the characters that are not ASCII. This is far faster than testing each character."""
    return set(utf8.translate(None, _ASCII).decode())


def normalise(text: str) -> str:
    """Give ligatures, full-width letters and combining accents their standard spelling."""
    return _normalise(text, non_ascii_in(text.encode()))


def _normalise(text: str, non_ascii: set[str]) -> str:
    for character in non_ascii.intersection(_CHAR_MAP):
        text = text.replace(character, _CHAR_MAP[character])
    if any(map(_needs_nfkc, non_ascii)):  # this is rare, and normalising is slow
        text = unicodedata.normalize("NFKC", text.replace("\u2122", " "))  # TM must not join a word
    return text


@cache
def _needs_nfkc(character: str) -> bool:
    """Return whether NFKC may change it. Spaces and punctuation are in no term, so do not count."""
    kind = unicodedata.category(character)
    is_jamo = "\u1100" <= character <= "\u11ff"
    return (
        kind[0] == "M"
        or is_jamo
        or (kind[0] in "LN" and not unicodedata.is_normalized("NFKC", character))
    )


def prepare_text(text: str, spaced: Callable[[str], str] = " ".join) -> str:
    """Normalise text for an analyzer, and split runs of unspaced characters with `spaced`."""
    if text.isascii():
        return text
    non_ascii = non_ascii_in(text.encode())
    text = _normalise(text, non_ascii)
    if UNSPACED.search(unicodedata.normalize("NFKC", "".join(non_ascii))):
        return UNSPACED.sub(lambda run: f" {spaced(run[0])} ", text)
    return text


def words_of(text: str) -> list[str]:
    """Split text into words in lower case and without accents."""
    return WORDS.analyze(prepare_text(text))


def unfolded_words(text: str) -> list[str]:
    """Split text into words in lower case, which keep their accents."""
    return UNFOLDED_WORDS.analyze(prepare_text(text))
