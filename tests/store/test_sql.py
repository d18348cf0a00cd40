"""The SQL that both databases share, and the one module that changes the state of a URL."""

import ast
import re
from pathlib import Path

import pytest

import spinrag
from spinrag.store.db.fragments import FRAGMENTS
from spinrag.store.location import CollectionLocation

SOURCE = Path(spinrag.__file__).parent

_SET_LIST = re.compile(r"\b(?:UPDATE urls|INTO urls\b.*?DO UPDATE)\b.*?\bSET\b(.*)", re.DOTALL)
_ASSIGNS_STATE = re.compile(r"(?:^|,)\s*(?:state|\([^()]*\bstate\b[^()]*\))\s*=")


def strings_in_source():
    """Yield each module's path with each of its strings. An f-string has _ for its values."""
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            parts = node.values if isinstance(node, ast.JoinedStr) else [node]
            if isinstance(node, ast.JoinedStr | ast.Constant):
                texts = (str(one.value) if isinstance(one, ast.Constant) else "_" for one in parts)
                yield path.relative_to(SOURCE).as_posix(), "".join(texts)


def assigns_state(sql):
    found = _SET_LIST.search(sql)
    return bool(_ASSIGNS_STATE.search(found[1]) if found else re.match(r"state = \S+,", sql))


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE urls SET state = 'gone'",
        "UPDATE urls SET due = NULL, (reason, state) = ('', 'gone')",
        "INSERT INTO urls (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET state = 'gone'",
        "state = 'gone', due = NULL",
    ],
)
def test_an_assignment_of_the_state_is_recognised(sql):
    assert assigns_state(sql)


def test_only_one_module_changes_the_state_of_a_url():
    modules = {path for path, text in strings_in_source() if assigns_state(text)}
    assert modules == {"store/frontier/states.py"}


def test_no_fragment_has_its_braces_doubled_outside_an_f_string():
    doubled = re.compile(r"\{\{(?:values|" + "|".join(FRAGMENTS) + ")[:}]")
    assert [path for path, text in strings_in_source() if doubled.search(text)] == []


@pytest.fixture
def db(tmp_path, new_database):
    with CollectionLocation(tmp_path / "collection", new_database()).create() as db:
        yield db


def test_quoted_text_is_neither_a_fragment_nor_a_parameter(db):
    assert db.rows("SELECT '{glob} ? it''s 5%', ?2 + 1, ?1 + 1", 1, 10) == [
        ("{glob} ? it's 5%", 11, 2)
    ]


def test_a_glob_heeds_case_and_has_one_wildcard(db):
    words = [("a_%1",), ("A_%1",), ("ab%1",), ("a_b1",)]
    sql = "WITH given (word) AS ({values}) SELECT word FROM given WHERE word {glob:a_%*}"
    assert db.with_values(sql, words) == [("a_%1",)]


def test_a_column_of_only_nulls_has_its_declared_type(db):
    sql = "WITH given AS ({values:id, size INTEGER}) SELECT id, coalesce(size, 7) FROM given"
    assert db.with_values(sql, [(1, None), (2, None)]) == [(1, 7), (2, 7)]


def test_of_two_upserted_rows_with_one_key_the_last_stays(db):
    sql = "INSERT INTO blocks {values} ON CONFLICT (id) DO UPDATE SET stamp = excluded.stamp"
    db.with_values(sql, [(1, "first"), (2, "other"), (1, "last")], key_columns=1)
    assert db.rows("SELECT * FROM blocks ORDER BY id") == [(1, "last"), (2, "other")]
