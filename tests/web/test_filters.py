"""The links that switch a filter of the search page off."""

import pytest

from spinrag.web.filters import groups


@pytest.mark.parametrize(
    ("query", "rest"),
    [
        ("silk lang:en OR lang:nl", "silk lang:nl"),
        ("lang:en OR lang:nl silk", "lang:nl silk"),
        ("lang:nl OR lang:en silk", "lang:nl silk"),
        ("silk AND (lang:en OR lang:nl)", "silk lang:nl"),
        ('silk OR "a OR b" lang:en', 'silk OR "a OR b"'),
    ],
)
def test_a_filter_that_is_switched_off_takes_its_operator_with_it(query, rest):
    choices = groups(query, None, lambda wider: None)["Language"]
    assert [choice.query for choice in choices if choice.label == "English"] == [rest]
