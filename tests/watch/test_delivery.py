"""--on-change and --webhook."""

import json
import shlex
import sys
from dataclasses import asdict

import pytest

from spinrag import UsageError
from spinrag.watch import destinations
from tests.support.servers.http import page, wait_until
from tests.support.servers.webhook import SECRET

RECORD = """import json, os, sys
seen = {"input": json.load(sys.stdin), "arguments": sys.argv[2:], "environment": dict(os.environ)}
print(json.dumps(seen), file=open(sys.argv[1], "a"))
print("output of the command")"""


def recorder(log, *arguments):
    return [sys.executable, "-c", RECORD, str(log), *arguments]


def recorded(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def files_with(collection, text):
    files = (path for path in collection.path.rglob("*") if path.is_file())
    return [path.name for path in files if text.encode() in path.read_bytes()]


def test_all_changes_go_out_as_one_post_and_only_once(serve, crawl, collection, receiver):
    site = serve({"/": page("home")})
    login = {"user": "ann:password", "header": "X-Key: key"}
    crawl(site.url, **login)
    added = {f"/{number}.txt": f"silk {number}" for number in range(105)}
    site.routes |= {"/": page("home", *added), **added}
    result = collection.recrawl(all=True, webhook=receiver.url, **login)
    [post] = receiver.posts
    assert (result.delivered, result.undelivered, result.added) == (1, 0, 105)
    assert post.json == json.loads(json.dumps(asdict(collection.changes())))
    assert post.headers["Content-Type"] == "application/json"
    assert not {"Authorization", "X-Key", "Cookie"} & set(post.headers)
    assert collection.recrawl(webhook=receiver.url, **login).delivered == 0
    assert len(receiver.posts) == 1


@pytest.mark.slow
def test_what_is_refused_goes_out_later_in_order_and_whole(site, collection, receiver, tmp_path):
    log = tmp_path / "log"
    named = {"webhook": receiver.url, "on_change": recorder(log)}
    for receiver.status, text in ((307, "first thread"), (500, "second thread")):
        site.routes["/a.txt"] = text
        result = collection.recrawl(all=True, **named)
    assert (result.delivered, result.undelivered) == (1, 2)
    assert "2 deliveries wait for the webhook: it answered with HTTP 500" in result.notes
    [(refused, path)] = {(post.id, post.path) for post in receiver.posts}
    assert (len(receiver.posts), path) == (4, f"/{SECRET}")
    assert files_with(collection, SECRET) == files_with(collection, str(log)) == []

    collection.prune(keep_versions=1)
    receiver.status, receiver.posts = 200, []
    unnamed = collection.recrawl()
    assert (unnamed.undelivered, receiver.posts) == (0, [])
    assert "2 deliveries wait for a recrawl with the same" in unnamed.notes[-1]
    result = collection.recrawl(**named)
    assert (result.delivered, result.undelivered, result.changed) == (2, 0, 0)
    first, second = receiver.posts
    assert refused == first.id != second.id
    assert [first.json, second.json] == [run["input"] for run in recorded(log)]
    assert "-silk a\n+first thread" in first.json["changes"][0]["diff"]
    assert "-first thread\n+second thread" in second.json["changes"][0]["diff"]


@pytest.mark.slow
def test_a_forgotten_page_is_not_delivered(site, collection, receiver):
    receiver.status = 503
    for edits in ({"/a.txt": "private one"}, {"/a.txt": "private two", "/b.txt": "thread"}):
        site.routes |= edits
        collection.recrawl(all=True, webhook=receiver.url)
    collection.forget(site / "a.txt")
    receiver.status, receiver.posts = 200, []
    collection.recrawl(webhook=receiver.url)
    assert [(post.urls, post.json["total"]) for post in receiver.posts] == [([site / "b.txt"], 1)]


def test_checks_send_a_change_once_and_so_does_the_recrawl_that_applies_it(
    site, collection, receiver
):
    site.routes["/a.txt"] = "thread"
    collection.recrawl(all=True, check_only=True)
    for check_only in (True, True, False):
        collection.recrawl(all=True, check_only=check_only, webhook=receiver.url)
    assert [post.json["check_only"] for post in receiver.posts] == [True, False]


def test_each_failure_is_named_without_the_url(site, collection, dead_url, monkeypatch):
    monkeypatch.setattr(destinations, "COMMAND_SECONDS", 0.1)
    monkeypatch.setattr("spinrag.watch.delivery.RETRY_LIMIT_SECONDS", 0)
    site.routes["/a.txt"] = "thread"
    result = collection.recrawl(all=True, webhook=dead_url + SECRET, on_change="sleep 600")
    assert result.notes[-2:] == (
        "1 delivery waits for the webhook: no connection could be made",
        "1 delivery waits for the --on-change command: it took longer than 0.1 s",
    )


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({"webhook": f"ftp://127.0.0.1/{SECRET}"}, "starts with https://"),
        ({"webhook": f"http://[/{SECRET}"}, "starts with https://"),
        ({"on_change": " "}, "wants a command"),
        ({"on_change": "cat 'changes"}, "no closing quotation"),
        ({"on_change": "cat > changes.json"}, "without a shell"),
        ({"on_change": "./no-such-program"}, "not a program"),
    ],
)
def test_a_malformed_destination_is_refused_at_once(collection, named, message):
    with pytest.raises(UsageError, match=message) as refusal:
        collection.watch(**named)
    assert SECRET not in str(refusal.value)


@pytest.mark.slow
def test_a_command_gets_page_text_on_its_standard_input_alone(site, cli, receiver, tmp_path):
    log, text = tmp_path / "log", "$(touch made); thread"
    site.routes["/a.txt"] = text
    command, env = shlex.join(recorder(log, "$HOME")), {"SPINRAG_WEBHOOK": receiver.url}
    receiver.status = 500
    done = cli("recrawl", "--all", "--json", "--on-change", command, env=env)
    assert (done.returncode, json.loads(done.stdout)["undelivered"]) == (1, 1)
    assert "not all changes were delivered" in done.stderr
    [run] = recorded(log)
    assert text in run["input"]["changes"][0]["diff"]
    assert run["arguments"] == ["$HOME"]
    assert run["environment"]["SPINRAG_DELIVERY_ID"]
    elsewhere = json.dumps(run["environment"]) + done.stdout + done.stderr
    assert SECRET not in elsewhere
    assert text not in elsewhere


@pytest.mark.slow
def test_a_delivery_outlives_sigkill(site, cli, collection, receiver):
    site.routes["/a.txt"], receiver.status = "thread", None
    process = cli.start("recrawl", "--all", "--webhook", receiver.url)
    wait_until(lambda: receiver.posts)
    process.kill()
    process.wait()
    receiver.status = 200
    assert collection.recrawl(webhook=receiver.url).delivered == 1
    first, again = receiver.posts
    assert (again.id, again.json) == (first.id, first.json)
