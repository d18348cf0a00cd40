"""Endless holes end on default settings, and large ones lose nothing."""

import re
from hashlib import sha256
from itertools import product

import pytest

MOST_WASTE = 500


def counter(selector):
    number = re.fullmatch(r"/t\?page (\d+)|/t()", selector)
    return number and [f"iPage {number[1]}", f"1Next\t/t?page {int(number[1] or 0) + 1}"]


def ever_new(selector):
    names = (sha256(f"{selector}{door}".encode()).hexdigest()[:8] for door in range(3))
    return [f"1Room {name}\t/t/{name}" for name in names] if selector.startswith("/t") else None


def loop(selector):
    return ["iA loop", f"1Again\t{selector}/again"] if selector.startswith("/t") else None


def knows_its_own(selector):
    is_known = re.fullmatch(r"/t(/[012])*", selector)
    return is_known and [f"iAt {selector}", *(f"1Door\t{selector}/{door}" for door in range(3))]


@pytest.mark.parametrize("trap", [counter, ever_new, loop, knows_its_own])
@pytest.mark.slow
def test_endless_menus_end(serve_gopher, crawl, found, records, trap):
    hole = serve_gopher(
        {"": ["1Trap\t/t", "1Real\t/r"], "/r": ["0Text\t/r/a"], "/r/a": "silk"}, trap
    )
    crawl(hole.url, max_pages=2 * MOST_WASTE)
    assert len(hole.items) < MOST_WASTE
    assert "trap" in {record.reason for record in records().values()}
    assert found("silk") == [hole / "0/r/a"]


def tree():
    paths = ["/".join(["/r", *path]) for depth in range(6) for path in product("012", repeat=depth)]
    return {
        path: [f"1Part {n}\t{path}/{n}" for n in range(3)] if path.count("/") < 6 else ["iEmpty"]
        for path in paths
    }


def series():
    pages = {f"/r/{n}": [f"iPage {n}", f"1Next\t/r/{min(n + 1, 249)}"] for n in range(250)}
    return {"/r": ["1First\t/r/0"], **pages}


def opaque():
    boxes = {sha256(bytes(n)).hexdigest()[:16]: n for n in range(200)}
    return {
        "/r": [f"1Box {n}\t{box}" for box, n in boxes.items()],
        **{box: [f"0Card {n}\t{box}?card"] for box, n in boxes.items()},
        **{f"{box}?card": f"Card {n}" for box, n in boxes.items()},
    }


@pytest.mark.parametrize("routes", [tree, series, opaque])
@pytest.mark.slow
def test_a_large_hole_of_terse_menus_loses_nothing(serve_gopher, crawl, routes):
    hole = serve_gopher({"": ["1Real\t/r"], **routes()})
    crawl(hole.url)
    assert set(hole.routes) - set(hole.items) == set()
