"""Builds the query for one token: a word, an identifier or unspaced characters."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

from spinrag.search.analysis.analyzers import (
    PULLI,
    UNSPACED,
    guess_inflections,
    stemmer,
    unfolded_words,
    words_of,
)
from spinrag.search.analysis.flags import flag_of, flag_tag
from spinrag.search.analysis.identifiers import first_identifier, split_camel_case
from spinrag.search.analysis.stopwords import is_stop_word
from spinrag.search.query.combinators import (
    PhrasePrefix,
    Prefix,
    Query,
    Term,
    all_of,
    any_of,
    boost,
    constant,
    dis_max,
    phrase,
    term,
)
from spinrag.search.searcher import Searcher

TIE_BREAKER = 0.2  # title, URL and heading mostly agree, so only the best counts in full
JOINED_WEIGHT = 0.3  # this is added for the parts of a compound side by side
PARTS_WEIGHT = 0.2  # this weighs hash and map in a search for HashMap
INFLECTION_WEIGHT = 0.7  # this weighs an inflection that is only guessed
FLAG_WEIGHT = 2.0  # this weighs -name in a search for -name
FLAG_WORDS_WEIGHT = 0.3  # this weighs name in a search for -name
BIGRAM_WEIGHT = 0.5  # each unspaced character is in two bigrams

SHORT_RUN = 3  # so many unspaced characters are one word
PARTICLES = "은는이가을를의에와과로도"  # Korean attaches these to the end of a word
NAME_SUFFIXES = ("+", "#")  # an identifier may end in these, as C++ and C# do
MAX_PARTS = 24
MAX_PREFETCHED_WORDS = 100
# A stem on more pages, and on half of all, weighs almost nothing. It earns no more for its exact
# form or for being in the first sentences, as each of those would read all its pages again.
VERY_COMMON_PAGES = 50_000
MAX_EXPANSIONS = 20  # so many completions of a prefix are scored, though all of them match

_TOKEN = re.compile(rf"{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern[:-1]})[^\s,;!?()\[\]{{}}<>=|&])+")
_APOSTROPHE = re.compile("['\u2019]")

Weights = Mapping[str, float]


@dataclass(frozen=True, slots=True)
class FieldBoosts:
    """The fields to search, each with its boost. Labels are short fields such as the title."""

    body: str
    labels: Weights = field(default_factory=dict)
    constant_labels: Weights = field(default_factory=dict)
    """These ignore the field's length, so a heading counts as much among hundreds."""
    lead: Weights = field(default_factory=dict)
    """These add to the score of a word that the page begins with."""
    exact: Weights = field(default_factory=dict)
    """These add to the score of a word that is in exactly the form that was typed."""
    phrases: Weights = field(default_factory=dict)
    names: Weights = field(default_factory=dict)


PAGE = FieldBoosts(
    "text",
    labels={"title": 0.8, "url": 0.5, "headings": 0.3, "description": 0.2, "comments": 0.2},
    constant_labels={"headings": 0.3},
    lead={"lead": 0.7},
    exact={"words": 0.2, "title_words": 0.1},
    phrases={"words": 1, "title_words": 1, "heading_words": 0.5, "url_words": 0.3},
    names={"names": 0.5, "label_names": 1},
)
ANCHORS = FieldBoosts("text", exact={"words": 0.1}, phrases={"words": 1})
TITLE = FieldBoosts("title", exact={"title_words": 0.2}, phrases={"title_words": 1})
URL = FieldBoosts("url", exact={"url_words": 0.2}, phrases={"url_words": 1})
LAST_RESORT = replace(PAGE, labels={**PAGE.labels, "last_resort": 1})


def split_tokens(text: str) -> list[str]:
    """Split text into words, identifiers and runs of unspaced characters."""
    return [token for token in _TOKEN.findall(text) if words_of(token)]


def likely_terms(searcher: Searcher, text: str) -> Iterator[Term]:
    """Yield the terms whose numbers of pages a search for `text` will probably need."""
    fields = LAST_RESORT
    parts = " ".join(split_camel_case(text))
    for word in list(dict.fromkeys(unfolded_words(f"{text} {parts}")))[:MAX_PREFETCHED_WORDS]:
        yield from (term(name, folded) for name in fields.phrases for folded in words_of(word))
        if "nl" in searcher.languages:
            yield from (term("words", form) for form in guess_inflections(word))
        stems = {stem for code in searcher.languages for stem in stemmer(code).analyze(word)}
        for name in (fields.body, *fields.lead, *fields.labels):
            yield from (term(name, stem) for stem in stems)


class TermQueryFactory:
    """Builds queries for tokens, phrases and prefixes in one set of fields."""

    def __init__(self, searcher: Searcher, fields: FieldBoosts) -> None:
        self._searcher = searcher
        self._fields = fields

    def token(self, text: str, skip_stops: bool = False) -> Query:
        """Match a token. With `skip_stops`, skip the languages in which it is a stop word."""
        return any_of(self.alternatives(text, skip_stops))

    def alternatives(self, text: str, skip_stops: bool = False) -> list[Query]:
        """Return queries of which any matches a token, and whose scores add up to that of it.

        Each union in a query handles every match again, so one flat union is faster than several
        nested ones.
        """
        if (flag := flag_of(text)) and self._fields.names:
            return [self._flag(flag, text.lstrip("-"), skip_stops)]
        parts = unfolded_words(text)[:MAX_PARTS]
        if UNSPACED.match(text):
            return [self._unspaced_run(parts)]
        if PULLI in text:
            others = [language for language in self._searcher.languages if language != "ta"]
            return [self._word(text, skip_stops), self._in_languages(others, self.whole(text))]
        if len(parts) > 1:
            return [self._compound(text, parts)]
        word, name = parts[0], first_identifier(text)
        if name and name.endswith(NAME_SUFFIXES) and self._fields.names:  # C++ is not C
            return [all_of([any_of(self._identifier(name))], [self._word(word)])]
        if name:
            return [all_of([self._word(word)], self._identifier(name))]
        if len(pieces := unfolded_words(" ".join(split_camel_case(text)))) > 1:
            whole = all_of([self._word(word)], self._identifier(word))
            return [dis_max([whole, boost(all_of(map(self._word, pieces)), PARTS_WEIGHT)])]
        return self._word_alternatives(word, skip_stops)

    def exact_token(self, text: str) -> Query:
        """Match a token only as a whole, so that -max_depth spares a page with max and depth."""
        if PULLI in text or _APOSTROPHE.search(text):
            return self.token(text)
        if len(words := words_of(text)) > 1:
            forms = [self.whole(text), *([self._word("".join(words))] if "-" in text else [])]
        elif len(parts := split_camel_case(text)) > 1:
            forms = [self._word(text), self.whole(" ".join(parts))]
        else:
            return self.token(text)
        return all_of([constant(any_of(forms), 0)], [self.token(text)])

    def whole(self, text: str) -> Query:
        """Match the words of `text` as a phrase."""
        return self.phrase(words_of(text)[:MAX_PARTS])

    def phrase(self, words: list[str], slop: int = 0) -> Query:
        """Match these words in this order, or at most `slop` moves away from that."""
        fields = self._fields_with(self._fields.phrases, *words)
        return any_of(boost(phrase(f, words, slop), w) for f, w in fields)

    def prefix(self, words: list[str]) -> Query:
        """Match a phrase whose last word is a prefix."""
        if len(words) == 1:
            return any_of(self._completions(words[0]))
        fields = self._fields.phrases.items()
        return any_of(boost(PhrasePrefix(name, tuple(words)), weight) for name, weight in fields)

    def _completions(self, start: str) -> Iterator[Query]:
        """Give all completions of a prefix the same IDF, or the rarest would win."""
        for name, weight in self._fields.phrases.items():
            if frequent := self._searcher.terms(name, start, limit=MAX_EXPANSIONS + 1):
                idf, pages = self._searcher.idf, sum(count for _, count in frequent)
                scaled = (boost(term(name, word), idf(pages) / idf(n)) for word, n in frequent)
                yield boost(dis_max(scaled, TIE_BREAKER), weight)
            if len(frequent) > MAX_EXPANSIONS or not self._searcher.lists_every_term:
                yield constant(Prefix(name, start), 0.01)

    def _word(self, word: str, skip_stops: bool = False) -> Query:
        return any_of(self._word_alternatives(word, skip_stops))

    def _word_alternatives(self, word: str, skip_stops: bool) -> list[Query]:
        languages: defaultdict[str, list[str]] = defaultdict(list)
        for language in self._searcher.languages:
            if not (skip_stops and is_stop_word(word, language)):
                if len(stems := stemmer(language).analyze(word)) == 1:
                    languages[stems[0]].append(language)
        # A stem that only a small language uses is rare, though the word is not.
        idf = self._searcher.idf(sum(self._searcher.doc_freq("text", stem) for stem in languages))
        typed = [
            query
            for stem, codes in languages.items()
            for query in self._stem(word, stem, codes, idf)
        ]
        if not any("nl" in codes for codes in languages.values()):
            return typed
        forms = {*stemmer("nl").analyze(" ".join(self._searcher.dutch_forms(word)))}
        forms.difference_update(stemmer("nl").analyze(word))
        others = (any_of(self._stem("", stem, ["nl"], idf)) for stem in sorted(forms))
        guessed = [boost(other, INFLECTION_WEIGHT) for other in others]
        return [dis_max([any_of(typed), *guessed], TIE_BREAKER)] if guessed else typed

    def _stem(self, word: str, stem: str, languages: list[str], idf: float) -> list[Query]:
        """Return the alternatives that match a stem on the pages in these languages.

        `idf` tempers each field's own, as "how" is rare only in titles.
        """

        def idf_ratio(name: str) -> float:
            return idf / self._searcher.idf(self._searcher.doc_freq(name, stem))

        def in_short_fields(weights: Weights) -> list[Query]:
            found = self._fields_with(weights, stem)
            return [boost(term(f, stem), w * idf_ratio(f) ** 0.5) for f, w in found]

        fields, words = self._fields, words_of(word)
        very_common = max(VERY_COMMON_PAGES, self._searcher.num_docs / 2)
        if self._searcher.doc_freq("text", stem) > very_common:
            exact_labels = {f: weight for f, weight in fields.exact.items() if f != "words"}
            fields = replace(fields, lead={}, exact=exact_labels)
        constant_labels = self._fields_with(fields.constant_labels, stem)
        labels = in_short_fields(fields.labels)
        labels += [constant(term(f, stem), w * idf) for f, w in constant_labels]
        exact = (boost(phrase(f, words), w) for f, w in self._fields_with(fields.exact, *words))
        body = boost(term(fields.body, stem), idf_ratio("text"))
        best_label = [dis_max(labels, TIE_BREAKER)] if len(labels) > 1 else labels
        queries = [body, *in_short_fields(fields.lead), *best_label, *exact]
        is_for_all = len(languages) == len(self._searcher.languages)
        return queries if is_for_all else [self._in_languages(languages, any_of(queries))]

    def _fields_with(self, weights: Weights, *terms: str) -> Iterator[tuple[str, float]]:
        """Yield the fields that have all the terms. A clause costs time even if it cannot match."""
        for name, weight in weights.items():
            if all(self._searcher.doc_freq(name, one) for one in terms):
                yield name, weight

    def _in_languages(self, languages: list[str], query: Query) -> Query:
        if len(languages) == len(self._searcher.languages):
            return query
        tags = any_of(term("tags", f"lang:{language}") for language in languages)
        return all_of([query, constant(tags, 0)])

    def _identifier(self, name: str) -> list[Query]:
        idf = self._searcher.idf(self._searcher.doc_freq("names", name))
        return [constant(term(f, name), w * idf) for f, w in self._fields.names.items()]

    def _flag(self, flag: str, words: str, skip_stops: bool) -> Query:
        """Match a flag as it is written, and with less weight its words without the dashes."""
        tag = flag_tag(flag)
        idf = self._searcher.idf(self._searcher.doc_freq("tags", tag))
        written = constant(term("tags", tag), FLAG_WEIGHT * idf)
        if len(words) <= 2 and words.isalpha():  # without the dash, so few letters mean nothing
            return written
        return any_of([written, boost(self.token(words, skip_stops), FLAG_WORDS_WEIGHT)])

    def _compound(self, text: str, parts: list[str]) -> Query:
        """Require all parts of a compound, and score it higher if they are side by side."""
        together = self.whole(text)
        if all(map(str.isdigit, parts)):  # 3.11 is not 11 and 3
            return together
        should = [boost(together, JOINED_WEIGHT)]
        if name := first_identifier(text):
            return all_of(map(self._word, parts), should + self._identifier(name))
        if _APOSTROPHE.search(text):  # as in l'eau and in John's
            parts = [part for part in parts if len(part) > 2] or parts
        apart = all_of(map(self._word, parts), should)
        return any_of([apart, self._word("".join(parts))]) if "-" in text else apart

    def _unspaced_run(self, characters: list[str]) -> Query:
        """Match a short unspaced run as one word, and a long one by some of its bigrams."""
        whole = self.phrase(characters)
        if len(characters) < SHORT_RUN + (characters[-1] not in PARTICLES):
            return whole
        bigrams = [self.phrase([*pair]) for pair in pairwise(characters)]
        enough = any_of(bigrams, minimum=1 + len(bigrams) // 8)
        return boost(all_of([enough], [whole]), BIGRAM_WEIGHT)
