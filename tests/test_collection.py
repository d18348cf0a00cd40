"""The Python API, from plain code, async code and notebooks."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

import spinrag
from tests.support.servers.http import Gate, page

PAGES = {"/": page("home", "/a"), "/a": page("silk")}


def test_every_public_name_can_be_imported():
    assert [getattr(spinrag, name).__name__ for name in spinrag.__all__] == spinrag.__all__


def test_a_crawl_works_inside_a_running_loop_as_in_a_notebook(serve, crawl, found):
    site = serve(PAGES)

    async def cell():
        crawl(f"127.0.0.1:{site.port}")
        return found("silk")

    assert asyncio.run(cell()) == [site / "a"]


def test_a_crawl_works_in_any_thread(serve, crawl):
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(crawl, serve(PAGES).url).result().pages == 2


def test_an_async_crawl_leaves_the_loop_free(serve, collection):
    gate = Gate(page("silk"))
    site = serve(PAGES | {"/a": gate})

    async def main():
        run = asyncio.create_task(collection.crawl_async(site.url, delay=0))
        await asyncio.to_thread(gate.wait_for_request)
        assert not run.done()
        gate.open()
        return await run

    assert asyncio.run(main()).pages == 2


def test_a_cancelled_async_crawl_frees_the_collection_and_resumes(serve, collection, crawl):
    gate = Gate(page("silk"))
    site = serve(PAGES | {"/a": gate})

    async def main():
        run = asyncio.create_task(collection.crawl_async(site.url, delay=0))
        await asyncio.to_thread(gate.wait_for_request)
        run.cancel()
        with pytest.raises(asyncio.CancelledError):
            await run
        assert not collection.status().running

    asyncio.run(main())
    gate.open()
    assert crawl().status.states["indexed"] == 2
    assert site.pages == ["/", "/a", "/a"]


def test_an_error_in_the_progress_callback_ends_the_run_cleanly(serve, crawl, collection):
    gate = Gate(page("silk"))
    site = serve(PAGES | {"/a": gate})
    with pytest.raises(ZeroDivisionError):
        crawl(site.url, on_progress=lambda progress: 1 / 0)
    gate.open()
    assert not collection.status().running
    assert crawl().status.states["indexed"] == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_page": 1}, "did you mean max_pages"),
        ({"max_pages": 0}, "--max-pages wants"),
        ({"max_depth": -1}, "--max-depth wants"),
        ({"delay": "nan"}, "--delay wants"),
        ({"scope": "site"}, "prefix, host, domain or any"),
        ({"include": "("}, "regular expression"),
        ({"max_size": "big"}, "--max-size wants"),
        ({"allow_network": "intranet"}, "--allow-network wants"),
        ({"user_agent": "a\r\nX-Extra: b"}, "one line"),
        ({"robot_name": "two words"}, "one word"),
        ({"ignore_robots": "no"}, "true or false"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_made(collection, dead_url, options, message):
    with pytest.raises(spinrag.UsageError, match=message):
        collection.crawl(dead_url, **options)
    assert not collection.path.exists()


def test_reading_a_collection_that_does_not_exist_does_not_make_it(collection):
    for command in (lambda: collection.search("silk"), collection.status, collection.reindex):
        with pytest.raises(spinrag.SpinragError, match="no collection"):
            command()
    assert not collection.path.exists()
