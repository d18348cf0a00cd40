"""Check an archive with other people's WARC readers, and compare it with the served files."""

import random
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from hashlib import sha1
from pathlib import Path

import apsw
from warcio.archiveiterator import ArchiveIterator

from bench.harness import nginx
from bench.harness.archiving import crawl_command, expect_same, file_at, replay, requests_in, run
from bench.harness.measure import Limit
from bench.harness.sites import Site
from tests.support import programs
from tests.support.programs import BenchError

_WARCIO = Path(sys.executable).with_name("warcio")
_CAPTURES = "SELECT url, name, start, length FROM captures JOIN warcs ON warcs.id = warc"


def check(
    served: Sequence[Site], scratch: Path, options: Sequence[str], kills: int, pywb: Path | None
) -> Iterator[str]:
    undisturbed, killed, log = scratch / "calm", scratch / "killed", scratch / "access.log"
    with nginx.serving(served, log):
        run(crawl_command(served, undisturbed, "--archive", *options), scratch)
    requested, log_bytes = {request.url for request in requests_in(log)}, log.stat().st_size
    yield "Undisturbed: " + _examine(undisturbed, served, requested)

    log.unlink()
    command, done = crawl_command(served, killed, "--archive", *options), 0
    with nginx.serving(served, log):
        # By the size of the log, so that the kills fall within the crawl on any machine.
        for at in sorted(random.uniform(0, 0.8 * log_bytes) for _ in range(kills)):
            done += _killed(command, scratch, log, max(at, log.stat().st_size))
        run(command, scratch)
    if not done:
        raise BenchError("The crawl had ended before it could be killed.")
    yield f"After {done} kills: " + _examine(killed, served, requested)
    if pywb:
        yield from replay.check(pywb, killed / "archive", served, scratch)


def _killed(command: programs.Command, scratch: Path, log: Path, at: float) -> bool:
    def passed() -> Limit | None:
        return Limit.REQUESTS if log.stat().st_size > at else None

    return run(command, scratch, (0, -signal.SIGKILL), passed).exit_code != 0


def _examine(collection: Path, served: Sequence[Site], requested: set[str]) -> str:
    warcs = sorted(collection.glob("archive/*.warc.gz"))
    programs.output([programs.find("gzip"), "-t", *warcs])
    programs.output([_WARCIO, "check", *warcs])
    records, compared = set(), 0
    for url, digest, place in _answers(warcs):
        records.add((url, *place))
        if digest and (file := file_at(url, served)):
            if digest != sha1(file.read_bytes()).digest():
                raise BenchError(f"The copy of {url} differs from {file}.")
            compared += 1
    with closing(apsw.Connection(str(collection / "store.sqlite"))) as store:
        sizes = set(store.execute("SELECT name, size FROM warcs"))
        captures = set(store.execute(_CAPTURES))
    expect_same("Files against the store", sizes, {(w.name, w.stat().st_size) for w in warcs})
    expect_same("Records against the store", captures, records)
    expect_same("Records against the server's log", requested, requested & {r[0] for r in records})
    lines = (collection / "archive/index.cdxj").read_bytes().splitlines()
    if lines != sorted(lines):
        raise BenchError("index.cdxj is not sorted.")
    expect_same("index.cdxj against the records", records, set(map(replay.place_of, lines)))
    return (
        f"`gzip -t` and `warcio check` pass on {len(warcs)} files of"
        f" {sum(size for _, size in sizes) / 1e6:,.1f} MB. Their {len(records):,} answers agree"
        f" with store, index and server log, and {compared:,} payloads equal their files."
    )


def _answers(warcs: Sequence[Path]) -> Iterator[tuple[str, bytes | None, tuple[str, int, int]]]:
    """Yield each response's URL, the SHA-1 of its payload if it is a 200, and its position."""
    digests: dict[str, bytes] = {}
    for warc in warcs:
        with warc.open("rb") as file:
            for record in (reader := ArchiveIterator(file)):
                fields = record.rec_headers
                if record.rec_type == "response":
                    digest = digests[fields["WARC-Record-ID"]] = sha1(
                        record.raw_stream.read()
                    ).digest()
                elif record.rec_type == "revisit":
                    digest = digests[fields["WARC-Refers-To"]]
                else:
                    continue
                is_file = record.http_headers.get_statuscode() == "200"
                place = (warc.name, reader.get_record_offset(), reader.get_record_length())
                yield fields["WARC-Target-URI"], digest if is_file else None, place
