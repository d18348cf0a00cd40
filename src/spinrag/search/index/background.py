"""Indexing behind a running crawl.

A crawl of any size hands the work to a process of its own, which has its own core and its own
interpreter lock. Should that process fail, the work comes back here, where errors can be told.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial

from spinrag.search.index.indexer import COMMIT_SECONDS, indexing
from spinrag.store.db.database import with_retry
from spinrag.store.location import CollectionLocation
from spinrag.system.process import start_module, tune_interpreter

POLL_SECONDS = 0.1
LOCK_SECONDS = 3600  # a search may be catching up
SMALL_CRAWL_PAGES = 200
PASS_SECONDS = 15  # the link pass runs when the collection has doubled, but no more often than this

_DONE = b"."


def follow(folder: CollectionLocation, until: threading.Event) -> None:
    folder = folder.for_a_run()
    here = partial(_follow_here, folder, until)
    if not (with_retry(lambda: here(SMALL_CRAWL_PAGES)) or _follow_apart(folder, until)):
        with_retry(here)


def _follow_here(
    folder: CollectionLocation, until: threading.Event, pages: float = float("inf")
) -> bool:
    """Whether it indexed the crawl to its end, which it does unless there are more `pages`."""
    with indexing(folder, LOCK_SECONDS) as indexer:
        next_pass, passed_at = time.monotonic() + PASS_SECONDS, 0
        while not until.wait(POLL_SECONDS):
            if indexer.added + indexer.backlog > pages:
                return False
            indexer.catch_up()
            if indexer.backlog < SMALL_CRAWL_PAGES:
                indexer.commit(unless_within=COMMIT_SECONDS)
            if indexer.position > 2 * passed_at and time.monotonic() > next_pass:
                indexer.settle()
                next_pass, passed_at = time.monotonic() + PASS_SECONDS, indexer.position
        indexer.settle()
        return True


def _follow_apart(folder: CollectionLocation, until: threading.Event) -> bool:
    with start_module(__name__, stdin=subprocess.PIPE) as process:
        assert process.stdin
        with suppress(OSError):  # it is gone already
            os.write(process.stdin.fileno(), pickle.dumps(folder))  # it may hold a password
        while process.poll() is None and not until.wait(POLL_SECONDS):
            pass
        process.communicate(_DONE)
    return process.returncode == 0


def _listen(done: threading.Event) -> None:
    if sys.stdin.buffer.read(1) == _DONE:
        done.set()
    else:
        os._exit(1)  # the crawl was killed: do not outlive it


if __name__ == "__main__":
    tune_interpreter()
    followed, crawled = pickle.load(sys.stdin.buffer), threading.Event()
    threading.Thread(target=_listen, args=(crawled,), daemon=True).start()
    with_retry(lambda: _follow_here(followed, crawled))
    os._exit(0)  # all is on disk, and the crawl is waiting
