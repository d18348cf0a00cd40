"""Checking that this machine has what rendering needs."""

import os
import shutil
import sys
from importlib.util import find_spec

from spinrag.model.errors import SpinragError
from spinrag.model.options import Options

_NAMES = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable"),
    # macOS puts no application on the PATH.
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_WANTED = "Chromium on the PATH (apt install chromium)"
_WANTED_ON_MACOS = "Chrome or Chromium (brew install --cask google-chrome)"


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, _NAMES)), None)


def reason_for_no_sandbox(options: Options) -> str:
    """Return why Chromium is to run without its sandbox, or "" if it must have it."""
    if options.browser_without_sandbox:
        return "--browser-without-sandbox was given"
    return "it cannot have one as root" if os.geteuid() == 0 else ""


def check(options: Options) -> None:
    """Raise SpinragError if the options ask for a browser that cannot be had."""
    if not (options.render or options.render_all):
        return
    name = "render-all" if options.render_all else "render"
    if sys.platform == "win32":  # the event loop that libcurl needs cannot start a process there
        raise SpinragError(f"--{name} does not work on Windows; use WSL, or --reset {name}")
    lacking = []
    if not find_spec("playwright"):
        lacking.append("the extra `render` (pip install 'spinrag[render]')")
    if not find_chromium():
        lacking.append(_WANTED_ON_MACOS if sys.platform == "darwin" else _WANTED)
    if lacking:
        needs = " and ".join(lacking)
        raise SpinragError(
            f"--{name} needs {needs}. If a collection remembers the option,"
            f" --reset {name} turns it off"
        )
