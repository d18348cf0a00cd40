"""From text to the terms by which pages and links are compared."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterable, Set
from functools import lru_cache
from itertools import chain

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

REMEMBERED_WORDS = 50_000  # of a language
MAX_WORD_CHARACTERS = 60
KIN_LETTERS = 6  # that two words must share to count as one, where no stemmer says so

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
_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ONE_AT_A_TIME = threading.Lock()  # an analyzer is not for two threads


class Lexicon(dict[bytes, tuple[str, ...]]):
    """The terms of each word of one language. Any form of a topic's word gives that word itself."""

    def __init__(self, language: str, topic: str) -> None:
        self._analyzer = _analyzer(_STEMMED.get(language, "english"))
        parts = [part for word in _words(topic) for part in _parts(word.decode())]
        stems = {self._stem(part): part for part in parts}
        stems.pop("", None)
        self._stems = stems or {part: part for part in parts}  # "IT" or "The Who"
        self._as_written = frozenset(self._stems.values())
        self.topic = tuple(self._stems.values())

    def __missing__(self, word: bytes) -> tuple[str, ...]:
        if len(self) > REMEMBERED_WORDS:
            self.clear()
        text = word.decode()
        parts = _parts(text, with_humps=True) if len(text) <= _longest(text) else []
        terms = chain.from_iterable(map(self._terms_of, parts))
        found = self[word] = tuple(dict.fromkeys(terms))
        return found

    def terms(self, text: str) -> frozenset[str]:
        return frozenset(chain.from_iterable(map(self.__getitem__, _words(text))))

    def counts(self, text: str) -> Counter[str]:
        return Counter(chain.from_iterable(map(self.__getitem__, _words(text))))

    def spellings(self, text: str, terms: Set[str]) -> list[str]:
        """The words of `text` that have one of `terms`."""
        words = (word for word in _words(text) if not terms.isdisjoint(self[word]))
        return [word.decode()[:MAX_WORD_CHARACTERS] for word in dict.fromkeys(words)]

    def _terms_of(self, part: str) -> Iterable[str]:
        if part in self._as_written:
            return (part,)
        if len(part) < 2 or part.isdigit() or not (stem := self._stem(part)):
            return ()
        if stem in self._stems:
            return (self._stems[stem],)
        return [word for own, word in self._stems.items() if _is_kin(stem, own)] or (stem,)

    def _stem(self, part: str) -> str:
        with _ONE_AT_A_TIME:
            return "".join(self._analyzer.analyze(part))


def _is_kin(stem: str, own: str) -> bool:
    """Whether `stem` is a compound of `own`, short for it, or the same but for its ending."""
    if len(own) < KIN_LETTERS:
        return len(own) == KIN_LETTERS - 1 and len(stem) > len(own) + 3 and own in stem
    shared = stem[: max(KIN_LETTERS, len(stem) - 2)]
    return own in stem or (len(shared) >= KIN_LETTERS and own.startswith(shared))


def _words(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_TO_WORDS).split()


def _longest(word: str) -> int:
    return MAX_WORD_CHARACTERS if word.isascii() else 100 * MAX_WORD_CHARACTERS


def _parts(word: str, with_humps: bool = False) -> list[str]:
    """In lower case. Beyond ASCII, what lies between two spaces may be a whole sentence."""
    parts = []
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word.replace("\u00ad", "").replace("\u0130", "I"))
        word = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in word)
        for run in _UNSPACED.findall(word):
            parts += [run[at : at + 2] for at in range(max(1, len(run) - 1))]
        word = _UNSPACED.sub(" ", word)
    for piece in word.split():
        humps = _HUMP.split(piece) if with_humps else ()
        parts += [piece, *humps] if len(humps) > 1 else [piece]
    return [part.lower() for part in parts if len(part) <= MAX_WORD_CHARACTERS]


@lru_cache
def _analyzer(name: str) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.raw())
    if name not in _WITHOUT_STOP_WORDS:
        builder = builder.filter(Filter.stopword(name))
    if name == "english":
        builder = builder.filter(Filter.custom_stopword(_ENGLISH_STOP_WORDS))
    return builder.filter(Filter.stemmer(name)).filter(Filter.ascii_fold()).build()
