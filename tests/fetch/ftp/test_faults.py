"""Servers that are full, that break off, or that lack a command."""

import threading

import pytest

from tests.support.servers.ftp import ls

pytestmark = pytest.mark.slow

TEXT = "silk " * 200 + "ending"
TREE = {"/": ls("a.txt", "b/"), "/a.txt": TEXT, "/b/": ls("c.zip", "d.zip")}


def once(step):
    steps = [step]
    return lambda session: steps.pop()(session) if steps else False


def go_home(session):
    session.folder = "/"
    session.reply("250 At home")


def test_a_server_with_room_for_one_connection_loses_nothing(vsftpd, crawl, found):
    server = vsftpd({f"{n}/a.txt": f"silk {n}" for n in range(6)}, max_clients=1)
    crawl(server.url, per_host=8)
    assert len(found("silk")) == 6
    assert 1 <= server.log.count("too many sessions") <= 9


def test_a_530_for_too_many_users_is_no_wrong_password(scripted_ftp, crawl, found):
    full = once(lambda session: session.reply("530 Sorry, the maximum number of clients is here"))
    server = scripted_ftp(TREE, {"USER": full})
    crawl(server.url)
    assert found("ending") == [server / "a.txt"]


def test_a_dropped_transfer_is_tried_again_and_never_kept(scripted_ftp, crawl, found):
    drops = {
        "aborted": lambda session: session.send(TEXT[:600], "426 Aborted"),
        "short": lambda session: session.send(TEXT[:600]),
        "hung-up": lambda session: (session.send(TEXT[:600], None), session.hang_up()),
        "failed": lambda session: session.send("", "451 Local error"),
        "idle": lambda session: (session.reply("421 Timeout."), session.hang_up()),
    }
    files = {f"/{name}": f"{TEXT} {name}" for name in drops}
    script = {f"RETR /{name}": once(drop) for name, drop in drops.items()}
    crawl(scripted_ftp({"/": ls(*drops)} | files, script).url)
    assert len(found("ending")) == len(drops)


def test_a_listing_is_whole_only_when_the_server_says_so(scripted_ftp, crawl, found):
    def drop(session):
        session.send(ls("a.txt"), None)
        session.hang_up()

    crawl(scripted_ftp(TREE, {"LIST": once(drop)}).url)
    assert len(found("name:*.zip")) == 2


def test_a_server_that_never_confirms_holds_up_no_other(scripted_ftp, crawl, found):
    sent, was_served = threading.Event(), threading.Event()
    waits = []

    def stall(session):
        session.send(TEXT, None)
        sent.set()
        waits.append(was_served.wait(5))
        session.reply("226 Done")

    slow = scripted_ftp(TREE, {"RETR /a.txt": stall})
    script = {
        "CWD /b": lambda _: sent.wait(5) and False,
        "RETR /b/e": lambda _: was_served.set() or False,
    }
    other = scripted_ftp(TREE | {"/b/": ls("e"), "/b/e": "thread"}, script)
    crawl(slow.url, other.url, per_host=4)
    assert waits == [True]


def test_a_transfer_that_is_never_confirmed_runs_out_of_time(scripted_ftp, crawl, found):
    server = scripted_ftp(TREE, {"RETR /a.txt": once(lambda session: session.send(TEXT, None))})
    crawl(server.url, timeout=1)
    assert server.commands.count("RETR /a.txt") == 2
    assert found("ending") == [server / "a.txt"]


@pytest.mark.parametrize(
    "script",
    [
        {"FEAT": "211-Features\r\n MLST size*;\r\n211 End", "MLSD": "500 What?"},
        {"LIST -a": "550 -a: No such file or directory"},
        {"LIST -a": "450 No files found"},
        {"LIST -a": lambda session: session.send("")},
        {"LIST -a": lambda session: session.send("/bin/ls: -a: No such file or directory\r\n")},
    ],
)
def test_plain_list_is_the_last_resort_and_is_remembered(scripted_ftp, crawl, found, script):
    server = scripted_ftp(TREE, script)
    crawl(server.url)
    assert len(found("name:*.zip")) == 2
    assert server.commands.count("LIST -a") + server.commands.count("MLSD") <= 3
    assert server.commands.count("MLSD") <= 1


@pytest.mark.parametrize(
    "script",
    [
        {"SIZE": "500 What?"},
        {"SIZE": "550 Permission denied.", "FEAT": "211-Features\r\n SIZE\r\n211 End"},
        {"SIZE": "550 What?"},
        {"PWD": '257 "DISK:[ANONYMOUS]"', "CWD DISK:[ANONYMOUS]": go_home},
        {"HELLO": "220-Welcome\r\nto all 550 of you\r\n220 Ready"},
    ],
)
def test_a_server_with_odd_manners_is_read(scripted_ftp, crawl, found, script):
    server = scripted_ftp(TREE, script)
    crawl(server.url)
    assert found("ending") == [server / "a.txt"]
    assert len(found("name:*.zip")) == 2


def test_no_files_found_is_an_empty_folder(scripted_ftp, crawl, fate):
    def refuse(session):
        return session.folder == "/b/" and session.reply("550 No files found.")

    server = scripted_ftp(TREE, {"LIST": refuse})
    crawl(server.url)
    assert fate(server / "b/") == "fetched empty"


def test_a_transfer_that_we_cut_short_spoils_no_other(any_ftp, crawl, found, fate):
    tree = {f"{n}a": bytes(4_000_000) for n in range(3)} | {f"{n}b": f"silk {n}" for n in range(3)}
    server = any_ftp(tree)
    crawl(server.url, per_host=1)
    assert len(found("silk")) == 3
    assert fate(server / "0a") == "noted binary"


def test_a_listing_that_the_server_truncates_says_so(scripted_ftp, crawl, records):
    ending = "226 Output truncated to 1 matches"
    server = scripted_ftp(TREE, {"LIST": lambda session: session.send(ls("c.zip"), ending)})
    crawl(server.url)
    assert records()[server.url].detail == f"FTP {ending}"


def test_utf8_is_switched_on_where_that_is_needed(scripted_ftp, crawl):
    server = scripted_ftp(TREE, {"FEAT": "211-Features\r\n UTF8\r\n211 End", "OPTS": "200 On"})
    crawl(server.url, per_host=1)
    assert server.commands.index("OPTS UTF8 ON") < server.commands.index("LIST -a")


def test_a_listing_in_no_known_form_is_reported(scripted_ftp, crawl, fate):
    server = scripted_ftp(TREE | {"/b/": "?? what ??\r\n"})
    crawl(server.url)
    assert fate(server / "b/") == "failed bad-listing"


def test_the_census_knows_the_software_from_the_greeting(any_ftp, crawl, collection):
    crawl(any_ftp({"a.zip": ""}).url)
    (server,) = collection.census().servers
    assert server.software.lower().startswith(("vsftpd", "pyftpdlib"))
