"""What a command is expected to do anywhere: help, completion, colour and pipes."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import spinrag
from spinrag.cli.application import application
from tests.support.servers.http import PATIENCE_SECONDS, page

NOT_REPORTING = {"serve", "mcp", "demo"}


def walk(group, path=()):
    for name, command in getattr(group, "commands", {}).items():
        yield " ".join([*path, name]), command
        yield from walk(command, (*path, name))


COMMANDS = dict(walk(get_command(application())))
LEAVES = {name: one for name, one in COMMANDS.items() if not hasattr(one, "commands")}


def help_of(*words: str) -> str:
    result = CliRunner().invoke(application(words), words, env={"COLUMNS": "60"})
    assert result.exit_code == 0
    return result.stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_that_can_be_pasted(name):
    shown = help_of(*name.split(), "--help")
    examples = re.findall(r"^  spinrag .*", COMMANDS[name].help, re.MULTILINE)
    assert any(example.startswith(f"  spinrag {name}") for example in examples)
    for example in examples:
        assert example in shown.splitlines()
        words = shlex.split(example.partition(" > ")[0])[1:]
        length = 1 if words[0] in LEAVES else 2
        LEAVES[" ".join(words[:length])].make_context("spinrag", words[length:])  # or it raises


@pytest.mark.parametrize("name", LEAVES)
def test_help_explains_every_option_in_a_small_group(name):
    shown = help_of(*name.split(), "--help")
    for parameter in LEAVES[name].params:
        if parameter.param_type_name == "option" and not parameter.hidden:
            assert parameter.help
            assert parameter.is_flag or parameter.metavar
            assert re.search(rf"^  (-\w, )?{parameter.opts[0]}\b", shown, re.MULTILINE)
    assert max(group.count("\n  -") for group in shown.split("\n\n")) <= 10


@pytest.mark.parametrize("name", ["robots", "cluster"])
def test_a_bare_group_shows_its_help(name):
    assert help_of(name) == help_of(name, "-h")
    assert "\nCommands\n" in help_of(name)


def test_every_command_takes_a_collection_and_every_report_takes_json():
    flags = {name: {f for p in one.params for f in p.opts} for name, one in LEAVES.items()}
    assert [name for name in flags if not {"--collection", "--database"} <= flags[name]] == []
    assert {name for name in flags if "--json" not in flags[name]} == NOT_REPORTING


@pytest.mark.parametrize("arguments", ["--version", "-C pages --version"])
def test_version_is_one_line(cli, arguments):
    result = cli(*arguments.split())
    assert (result.returncode, result.stdout) == (0, f"spinrag {spinrag.__version__}\n")


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("arguments", ["--help", "--version", "why --help", "search -h", "robots"])
def test_help_into_a_closed_pipe_ends_quietly(cli, arguments, unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    process = cli.start(*arguments.split(), stdout=writing, env={"PYTHONUNBUFFERED": unbuffered})
    os.close(writing)
    assert (process.stderr.read(), process.wait()) == ("", 0)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("arguments", ["--help", "robots write --close-site"])
def test_a_full_disk_under_the_output_gives_one_line(cli, arguments, unbuffered):
    with Path("/dev/full").open("w") as full:
        process = cli.start(*arguments.split(), stdout=full, env={"PYTHONUNBUFFERED": unbuffered})
    [line] = (line for line in process.stderr if "spinrag:" in line or "Error" in line)
    assert ("No space" in line, process.wait()) == (True, 1)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_unless_no_color_is_set(serve, crawl, cli, no_color):
    pty = pytest.importorskip("pty")
    crawl(serve({"/": page("silk")}).url)
    terminal, other_end = pty.openpty()
    try:
        env = {"TERM": "xterm", "NO_COLOR": no_color}
        assert cli.start("search", "silk", env=env, stdout=other_end).wait(PATIENCE_SECONDS) == 0
        shown = os.read(terminal, 65536)
    finally:
        os.close(terminal)
        os.close(other_end)
    assert b" 1. " in shown
    assert (b"\x1b" in shown) == (not no_color)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.slow
def test_bash_completes_commands_options_and_choices(tmp_path):
    program = tmp_path / "spinrag"
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m spinrag "$@"\n')
    program.chmod(0o755)
    script = """
        eval "$(./spinrag --show-completion)"
        tab() {
            COMP_WORDS=(spinrag "$@") COMP_CWORD=$#
            _spinrag_completion ./spinrag
            echo "${COMPREPLY[*]}"
        }
        tab re; tab crawl --max-p; tab -C pages robots l; tab census --csv g; tab mirror ""
    """
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE_SECONDS,
    )
    assert done.stdout.splitlines() == ["recrawl reindex", "--max-pages", "lint", "growth", ""]
    assert done.stderr == ""


@pytest.mark.parametrize(("typed", "loaded"), [("spinrag re", []), ("spinrag why --", ["why"])])
def test_completion_loads_no_more_than_the_command_that_was_typed(typed, loaded):
    code = (
        "import atexit, sys; from spinrag.cli import main;"
        " atexit.register(lambda: print(*sys.modules)); main()"
    )
    env = {
        "_SPINRAG_COMPLETE": "complete_bash",
        "COMP_WORDS": typed,
        "COMP_CWORD": str(typed.count(" ")),
    }
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | env, text=True)
    modules = set(printed.split())
    assert [name for name in COMMANDS if f"spinrag.cli.{name}" in modules] == loaded
    assert not {"rich", "spinrag.collection"} & modules
