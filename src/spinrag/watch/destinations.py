"""The places that changes are delivered to: the command of --on-change, and --webhook."""

import hashlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

import can_ada
import pycurl

from spinrag.fetch.ca_bundle import ca_bundle_path
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.text import duration, one_line
from spinrag.model.version import VERSION
from spinrag.system.process import run_in_thread

COMMAND_SECONDS = 60
WEBHOOK_SECONDS = 20
MIN_BYTES_PER_SECOND = 100_000  # a large delivery gets the time that it needs at this rate
POLL_SECONDS = 0.05
STANDARD_ERROR = 2

_SHELL_OPERATORS = {"|", "||", "&&", "<", ">", ">>", "2>&1"}
# libcurl's own messages quote parts of the URL.
_CURL_ERRORS = {
    pycurl.E_COULDNT_RESOLVE_HOST: "its host name was not found",
    pycurl.E_COULDNT_RESOLVE_PROXY: "the host name of the proxy was not found",
    pycurl.E_COULDNT_CONNECT: "no connection could be made",
    pycurl.E_OPERATION_TIMEDOUT: "it did not answer in time",
    pycurl.E_GOT_NOTHING: "it closed the connection without an answer",
    pycurl.E_SSL_CONNECT_ERROR: "the TLS handshake failed",
    pycurl.E_PEER_FAILED_VERIFICATION: "its certificate is not trusted; see --ca-cert",
}


class DeliveryError(SpinragError):
    """A destination has not accepted a delivery. The message never holds a secret."""


class ChangeDestination(ABC):
    """A command or a webhook that the user has named for this run."""

    name: str
    """This is what messages call it."""

    def __init__(self, address: str) -> None:
        # The store keeps this key. The hash is slow, as the address may hold a short password.
        salt = self.name.encode()
        self.key = hashlib.scrypt(os.fsencode(address), salt=salt, n=2**13, r=8, p=1).hex()[:32]

    @abstractmethod
    def send(self, body: bytes, id: str, ca_cert: str | None, stop: threading.Event) -> None:
        """Make one attempt, and raise DeliveryError if it fails or `stop` is set meanwhile."""


class CommandDestination(ChangeDestination):
    """A program that reads each delivery from its standard input. No shell is involved."""

    name = "the --on-change command"

    def __init__(self, command: str | Sequence[str]) -> None:
        self._words = _split(command) if isinstance(command, str) else [*map(os.fspath, command)]
        if not self._words:
            raise UsageError("--on-change wants a command, and got none")
        if not shutil.which(self._words[0]):
            program = one_line(self._words[0], 200)
            raise UsageError(f"--on-change: {program!r} is not a program that can be run")
        super().__init__(shlex.join(self._words))

    def send(self, body: bytes, id: str, ca_cert: str | None, stop: threading.Event) -> None:
        environment = os.environ | {"SPINRAG_DELIVERY_ID": id}
        environment.pop("SPINRAG_WEBHOOK", None)
        try:
            process = subprocess.Popen(
                self._words,
                stdin=subprocess.PIPE,
                stdout=STANDARD_ERROR,  # standard output is for the result of --json
                env=environment,
                start_new_session=True,  # so that its children can be ended with it
            )
        except OSError as error:
            raise DeliveryError(f"it could not be started: {error.strerror}") from None
        try:
            _wait_for(run_in_thread(lambda: process.communicate(body)), COMMAND_SECONDS, stop)
        except BaseException:
            _kill(process)
            raise
        if process.returncode < 0:
            raise DeliveryError(f"it was ended by signal {-process.returncode}")
        if process.returncode:
            raise DeliveryError(f"it exited with {process.returncode}")


class WebhookDestination(ChangeDestination):
    """A URL that gets each delivery as a POST. It shares nothing with the crawl's connections."""

    name = "the webhook"

    def __init__(self, url: str) -> None:
        url = url.strip()
        is_http = url.lower().startswith(("http://", "https://"))
        if not (is_http and url.isprintable() and can_ada.can_parse(url)):
            raise UsageError(
                "--webhook and $SPINRAG_WEBHOOK want a URL that starts with https:// or http://"
            )
        self._url: str = can_ada.parse(url).href
        super().__init__(self._url)

    def send(self, body: bytes, id: str, ca_cert: str | None, stop: threading.Event) -> None:
        seconds = WEBHOOK_SECONDS + len(body) // MIN_BYTES_PER_SECOND
        request = run_in_thread(lambda: self._post(body, id, ca_cert, seconds))
        _wait_for(request, seconds, stop)
        if not 200 <= (status := request.result()) < 300:
            redirect = ", and redirects are not followed" * (300 <= status < 400)
            raise DeliveryError(f"it answered with HTTP {status}{redirect}")

    def _post(self, body: bytes, id: str, ca_cert: str | None, seconds: int) -> int:
        curl = pycurl.Curl()
        headers = ["Content-Type: application/json", f"Idempotency-Key: {id}", "Expect:"]
        with ca_bundle_path(ca_cert) as authorities:
            curl.setopt(pycurl.URL, self._url)
            curl.setopt(pycurl.POSTFIELDS, body)
            curl.setopt(pycurl.HTTPHEADER, headers)
            curl.setopt(pycurl.USERAGENT, f"spinrag/{VERSION}")
            curl.setopt(pycurl.CAINFO, authorities)
            curl.setopt(pycurl.TIMEOUT, seconds)
            curl.setopt(pycurl.NOSIGNAL, True)
            curl.setopt(pycurl.WRITEFUNCTION, len)  # the body of the response is not needed
            try:
                curl.perform()
                return int(curl.getinfo(pycurl.RESPONSE_CODE))
            except pycurl.error as error:
                code = error.args[0]
            finally:
                curl.close()
        raise DeliveryError(_CURL_ERRORS.get(code, f"the request failed with libcurl error {code}"))


def named_destinations(
    on_change: str | Sequence[str] | None, webhook: str | None
) -> list[ChangeDestination]:
    """Return the destinations that the user has named. Raise UsageError for a malformed one."""
    named: list[ChangeDestination] = [] if webhook is None else [WebhookDestination(webhook)]
    return named if on_change is None else [*named, CommandDestination(on_change)]


def _split(command: str) -> list[str]:
    """Split a command line into words, by the quoting rules of a POSIX shell."""
    try:
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise UsageError(f"--on-change cannot read its command: {str(error).lower()}") from None
    if operators := _SHELL_OPERATORS.intersection(words, command.split()):
        raise UsageError(
            f"--on-change runs its command without a shell, so {min(operators)} would be a mere"
            " argument. Put the command line into a script, or write sh -c '...'"
        )
    return words


def _wait_for(work: Future[Any], seconds: float, stop: threading.Event) -> None:
    deadline = time.monotonic() + seconds
    while wait([work], POLL_SECONDS).not_done:
        if stop.is_set():
            raise DeliveryError("spinrag was stopped")
        if time.monotonic() > deadline:
            raise DeliveryError(f"it took longer than {duration(seconds)}")


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
