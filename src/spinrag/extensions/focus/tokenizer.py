"""Turning text into the terms by which pages and links are compared."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterable, Set
from functools import lru_cache
from itertools import chain

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

REMEMBERED_WORDS = 30_000  # This limits the cache of one language.
REMEMBERED_TERMS = 6  # A word with more terms is a sentence, and will not come again.
MAX_WORD_CHARACTERS = 60
PREFIX_LETTERS = 6  # Words that share this many letters count as one, whatever their stems.
COGNATE = "~"
"""This marks a word that shares only its stem with a topic word ("relative", "relational")."""

_ENGLISH = "english"
_STEMMED = dict(
    pair.split(":")
    for pair in """
    ar:arabic da:danish de:german el:greek es:spanish fi:finnish fr:french hu:hungarian it:italian
    nb:norwegian nl:dutch nn:norwegian no:norwegian pt:portuguese ro:romanian ru:russian sv:swedish
    tr:turkish
    """.split()
)
_WITHOUT_STOP_WORDS = ("arabic", "greek", "romanian", "turkish")
_ENGLISH_STOP_WORDS = """
    about all also any been can do does each from had has have he her here his how its may more
    must one only other our see she should so some than them those use used was we were what when
    where which who why would you your htm html php asp aspx www http https
    """.split()
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul: pairs of characters stand in for their words.
_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af]+)"
)
_SEPARATORS = bytes(b for b in range(128) if not chr(b).isalnum())
_TO_WORDS = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_CAMEL_CASE = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_INFLECTION = re.compile(r"(?:ies|ied|ing|e[sd]?|s|y)$")
_ANALYZER_LOCK = threading.Lock()  # An analyzer is not thread-safe.


def stemmer_of(language: str) -> str:
    return _STEMMED.get(language, _ENGLISH)


class TermExtractor(dict[bytes, tuple[str, ...]]):
    """Maps the words of a language to terms. Any form of a topic word maps to that word itself."""

    def __init__(self, language: str, topic: str) -> None:
        self._language = stemmer_of(language)
        parts = [part for word in _words(topic) for part in _parts(word.decode())]
        stems = {part: self._stems_of(part) for part in parts}
        content_words = {both[0]: part for part, both in stems.items() if all(both)}
        # A topic such as "IT" or "The Who" has only stop words.
        self.topic = tuple(content_words.values() or stems)
        self._stems = {stem: word for word in self.topic for stem in stems[word] if stem}

    def __missing__(self, word: bytes) -> tuple[str, ...]:
        if len(self) > REMEMBERED_WORDS:
            self.clear()  # Two threads share this cache, and a BoundedCache is not thread-safe.
        parts = _parts(word.decode(), split_camel_case=True)
        terms = tuple(chain.from_iterable(map(self._terms_of, parts)))
        if len(word) <= MAX_WORD_CHARACTERS and len(terms) <= REMEMBERED_TERMS:
            self[word] = terms
        return terms

    def terms(self, text: str) -> frozenset[str]:
        return frozenset(chain.from_iterable(map(self.__getitem__, _words(text))))

    def counts(self, text: str) -> Counter[str]:
        return Counter(chain.from_iterable(map(self.__getitem__, _words(text))))

    def spellings(self, text: str, terms: Set[str]) -> list[str]:
        """Return the words of `text` that have one of `terms`."""
        words = (word for word in _words(text) if not terms.isdisjoint(self[word]))
        return [word.decode()[:MAX_WORD_CHARACTERS] for word in dict.fromkeys(words)]

    def _terms_of(self, part: str) -> Iterable[str]:
        if part in self.topic:
            return (part,)
        if len(part) < 2 or part.isdigit() or not all(stems := self._stems_of(part)):
            return ()
        native, english = stems
        if word := self._stems.get(native) or self._stems.get(english):
            return (word + COGNATE * (self._language == _ENGLISH and _root(part) != _root(word)),)
        # Not the native stem: a word must be one term also where a page's language is mistaken.
        related = [word for own, word in self._stems.items() if _is_related(part, native, own)]
        return related or (english if english.isascii() else english[:PREFIX_LETTERS],)

    def _stems_of(self, part: str) -> tuple[str, str]:
        """Return the native stem and the English one, as sites mix both. Stop words have none."""
        with _ANALYZER_LOCK:
            english = "".join(_analyzer(_ENGLISH).analyze(part))
            if self._language == _ENGLISH:
                return english, english
            return "".join(_analyzer(self._language).analyze(part)), english


def _root(word: str) -> str:
    """Strip an English inflection. A stemmer strips much more, and with it some of the meaning."""
    return _INFLECTION.sub("", word)


def _is_related(word: str, stem: str, own: str) -> bool:
    """Return whether a word is a compound of `own`, short for it, or differs only in its ending."""
    if len(own) < PREFIX_LETTERS:
        return len(own) == PREFIX_LETTERS - 1 and len(stem) > len(own) + 3 and own in stem
    if word != stem and len(stem) < len(own) - 1:  # "directly" is not short for "directory"
        return False
    shared = stem[: max(PREFIX_LETTERS, len(stem) - 2)]
    return own in stem or (len(shared) >= PREFIX_LETTERS and own.startswith(shared))


def _words(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_TO_WORDS).split()


def _parts(word: str, split_camel_case: bool = False) -> list[str]:
    """Split a word into lower-case parts. Beyond ASCII, one "word" may be a whole sentence."""
    parts = []
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word.replace("\u00ad", "").replace("\u0130", "I"))
        word = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in word)
        for run in _UNSPACED.findall(word):
            parts += [run[at : at + 2] for at in range(max(1, len(run) - 1))]
        word = _UNSPACED.sub(" ", word)
    for piece in word.split():
        if len(piece) > MAX_WORD_CHARACTERS:
            continue
        subwords = _CAMEL_CASE.split(piece) if split_camel_case else ()
        parts += [piece, *subwords] if len(subwords) > 1 else [piece]
    return [part.lower() for part in parts]


@lru_cache
def _analyzer(name: str) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.raw())
    if name not in _WITHOUT_STOP_WORDS:
        builder = builder.filter(Filter.stopword(name))
    if name == _ENGLISH:
        builder = builder.filter(Filter.custom_stopword(_ENGLISH_STOP_WORDS))
    return builder.filter(Filter.stemmer(name)).filter(Filter.ascii_fold()).build()
