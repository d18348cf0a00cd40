"""A program that was written against any release keeps working."""

from tests.released import surface


def test_all_that_was_released_is_there_and_all_that_is_new_is_listed():
    current, pinned = surface.current(), surface.pinned()
    assert sorted(pinned - current) == [], "these were released, and must stay"
    assert sorted(current - pinned) == [], "`make reference` lists these, for good"
