"""Tells a flag such as `find -name` from an exclusion such as `silk -egg`, by what pages write."""

from itertools import islice

from spinrag.search.analysis.analyzers import words_of
from spinrag.search.analysis.flags import flag_of, flag_tag
from spinrag.search.analysis.stopwords import guess_language
from spinrag.search.query.combinators import Query, all_of, any_of, phrase, term
from spinrag.search.query.parser import Clause, Occur, parse
from spinrag.search.searcher import Searcher

MAX_FLAGS = 8  # so many excluded words of one query are looked up
MAX_COMMAND_WORDS = 4  # so many of the words before a flag may be its command
NEAR_WORDS = 4  # other arguments may stand between a command and its flag


def flags_among(searcher: Searcher, clauses: list[Clause]) -> set[str]:
    """Return those of the excluded words that are meant as flags, each with its dash."""
    commands_by_flag: dict[str, list[str]] = {}
    before: list[str] = []
    for occur, (first, *_) in clauses:
        if occur is not Occur.MUST_NOT:
            before += [] if first.operator else words_of(first.text)
        elif first.is_plain and (flag := flag_of(f"-{first.text}")):
            commands_by_flag[flag] = before[-MAX_COMMAND_WORDS:]
    checked = islice(commands_by_flag.items(), MAX_FLAGS)
    return {flag for flag, words in checked if _is_written_as_flag(searcher, flag, words)}


def finish_flag(searcher: Searcher, query: str) -> str:
    """Complete a flag at the end of a query that is being typed, unless pages write it just so."""
    typed = query.rpartition(" ")[2]
    if not flag_of(typed.rstrip("-")):
        return query
    tags = [tag for tag, _ in searcher.terms("tags", flag_tag(typed))]
    if not tags or flag_tag(typed) in tags:
        return query
    flag = tags[0].removeprefix(flag_tag(""))
    finished = query.removesuffix(typed) + flag
    is_flag = flag.startswith("--") or flag in flags_among(searcher, parse(finished))
    return finished if is_flag else query


def _is_written_as_flag(searcher: Searcher, flag: str, before: list[str]) -> bool:
    """Return whether pages write it as a flag of a word before it, or seldom in any other way."""
    has_flag, words = term("tags", flag_tag(flag)), words_of(flag)
    if not (pages := searcher.count(has_flag)):  # -la is a flag of ls if -l is one
        return len(flag) == len("-la") and _is_written_as_flag(searcher, flag[:2], before)
    if not before or 2 * pages > searcher.count_phrase(*words):
        return True
    _, stop_words = guess_language(before, searcher.languages)
    commands = (_is_about(word, words[0]) for word in before if word not in stop_words)
    return searcher.count(all_of([has_flag, any_of(commands)])) > 0


def _is_about(command: str, word: str) -> Query:
    return any_of([term("title_words", command), phrase("words", [command, word], NEAR_WORDS)])
