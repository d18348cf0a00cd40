"""Reading option values."""

from pathlib import Path

import pytest

from spinrag import UsageError
from spinrag.model.options import flag, read_options


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_size", "1e308GB"),
        ("timeout", "1e308w"),
        ("include", "a{99999999999999999999}"),
        ("exclude", "(" * 2000),
    ],
    ids=lambda text: text[:10],
)
def test_a_value_that_overflows_is_wrong_usage(name, value):
    with pytest.raises(UsageError, match=f"{flag(name)} wants"):
        read_options({name: value})


def test_a_tilde_that_names_no_user_is_part_of_a_file_name():
    assert Path(read_options({"cookies": "~jar.txt"})["cookies"]).name == "~jar.txt"
