"""Progress where there is no terminal."""

from spinrag.cli.progress import display
from spinrag.crawl.run.progress import Progress
from spinrag.model.figures import Harvest
from spinrag.model.options import Options


def test_a_log_gets_a_plain_line_now_and_then_and_a_hint_once(capsys):
    with display() as show:
        for pages in range(1, 101):
            show(Progress(pages, 1000 - pages, 2, 1, pages / 4, "", Options()))
    first, second = capsys.readouterr().err.splitlines()
    assert first.startswith("40 done, 960 queued, 4.0 pages/s")
    assert ("--delay 0" in first, "--delay 0" in second) == (True, False)
    assert second.endswith("1 host, 2 errors")


def test_a_focused_crawl_shows_its_harvest(capsys):
    with display() as show:
        show(Progress(40, 10, 0, 1, 10, "", Options(topic="silk"), Harvest(40, 30, 0.75)))
    assert capsys.readouterr().err.startswith("40 done, harvest 75%, 10 queued")


def test_the_time_left_counts_the_urls_that_fail_without_a_request(capsys):
    with display() as show:
        for second in range(1, 21):
            failed = max(0, second - 10) * 100  # the dead hosts are first tried again
            show(Progress(second // 9, 10_000 - failed, failed, 200, second, "", Options()))
    first, second = capsys.readouterr().err.splitlines()
    assert ("waiting" in first, "3 min left" in second) == (True, True)
