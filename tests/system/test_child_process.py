import asyncio
import os
from contextlib import closing

import pytest

from spinrag.crawl.parsing.parser_process import ParserProcess
from spinrag.extract.html.reader import read_html
from spinrag.system.child_process import ChildLostError, ChildProcess


def test_a_child_gives_results_and_errors_until_it_dies():
    with closing(ChildProcess("test")) as child:
        assert child.call(os.getpid) == child.pid
        assert child.call(print, "this is no result") is None
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            child.call(divmod, 1, 0)
        with pytest.raises(ChildLostError):
            child.call(os._exit, 3)


def test_the_parser_process_parses_many_bodies_at_once_and_may_die():
    bodies = [b"<title>%d</title>%s" % (n, b"<p>word" * 10_000) for n in range(30)]

    async def scenario():
        with closing(ParserProcess()) as parser:
            await parser.start()
            async with asyncio.timeout(60):
                while not await parser.read(read_html, b"ready?", ""):
                    await asyncio.sleep(0.01)
            results = await asyncio.gather(*(parser.read(read_html, body, "") for body in bodies))
            assert [one.document.title for one in results] == [str(n) for n in range(30)]
            parser._process.kill()
            assert await parser.read(read_html, bodies[0], "") is None

    asyncio.run(scenario())
