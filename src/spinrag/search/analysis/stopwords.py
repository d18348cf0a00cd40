"""Recognises stop words. They are still indexed, so that phrases can contain them."""

# ruff: noqa: RUF001

from functools import cache, lru_cache

from tantivy import Filter, TextAnalyzer

from spinrag.search.analysis.analyzers import DEFAULT_LANGUAGE, STEMMED, analyzer, tokenizer_for

# tantivy's English list lacks the words that questions are made of, and some languages have none.
_CUSTOM_LISTS = {
    "english": """
        a about also am an and any are as at be because been being but by can could did do does
        doing for from had has have having he her here him his how i if in into is it its me might
        must my of on or our s shall she should so some such t than that the their them then there
        these they this those to too us very was we were what when where whether which who whom
        whose why will with would you your
        """,
    "dutch": """
        aan al als ben bij daar dan dat de deze die dit doe doen door dus een en er had heb hebben
        heeft hem het hier hij hoe hun ik in is je jij jouw jullie kan kun kunnen kunt maar me met
        mij mijn moet naar nog nu of om ons onze ook op over te tot u uit uw van voor waar waarom
        wanneer waren was wat we wel welk welke werd wie wij wil worden wordt zal ze zich zij zijn
        zo zou
        """,
    "arabic": "أن أو إلى إن التي الذي على عن في كان كيف ما مع من هذا هذه هل هو هي و",
    "greek": "από για είναι ένα η θα και με μια να ο οι που πώς σε στο τα την της τι το του των",
    "romanian": "a al ca care ce cu cum de din este la o pe pentru sau se sunt să un în și",
    "tamil": "அது அந்த இது இந்த என்ன என்று ஒரு",
    "turkish": "bir bu da de en gibi ile için ki mi mu mü nasıl ne o ve veya ya çok şu",
}


@cache
def _stop_filter(language: str) -> TextAnalyzer:
    name = STEMMED.get(language or DEFAULT_LANGUAGE)
    if name is None:
        return analyzer()
    custom = _CUSTOM_LISTS.get(name)
    stops = Filter.custom_stopword(custom.split()) if custom else Filter.stopword(name)
    return analyzer(stops, tokenizer=tokenizer_for(name))


@lru_cache(maxsize=4096)
def is_stop_word(word: str, language: str) -> bool:
    return not _stop_filter(language).analyze(word)


def guess_language(words: list[str], languages: list[str]) -> tuple[str, set[str]]:
    """Guess the language of a query, and return it with the query's stop words in that language.

    The first of `languages` is the default. One stop word is not enough to choose another: "door"
    is a stop word in Dutch alone.
    """
    stops = {
        code: {w for w in words if w.isalpha() and is_stop_word(w, code)} for code in languages
    }
    likely = [languages[0], *(code for code in languages if len(stops[code]) > 1)]
    language = max(likely, key=lambda code: len(stops[code]))
    return language, stops[language]
