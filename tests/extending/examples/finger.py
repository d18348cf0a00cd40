"""Finger (RFC 1288): finger://example.org/ann asks that server about the user ann."""

from spinrag.fetch.client import ProtocolClient
from spinrag.fetch.curl_handle import ProxyRoute
from spinrag.fetch.transfer import Transfer
from spinrag.model.schemes.scheme import Scheme
from spinrag.model.url import split
from spinrag.model.verdict import Reason, State, Verdict


def user_of(url: str) -> str:
    # The name stays percent-encoded, so a link cannot put a line break into the request.
    return split(url)[1].removeprefix("/")


def refusal(url: str, names_only: bool) -> Verdict | None:
    """Refuse ann@elsewhere, which asks the server to pass the query on to another host."""
    if "@" in user_of(url):
        return Verdict(State.SKIPPED, Reason.UNSAFE, "it asks the server to forward the query")
    return None


class FingerClient(ProtocolClient):
    """Sends the name of the user, and reads plain text until the server closes the connection."""

    async def perform(self, transfer: Transfer, route: ProxyRoute | None) -> None:
        async with self.transport.connect(transfer, route) as connection:
            await connection.send(user_of(transfer.request.url).encode() + b"\r\n")
            transfer.declare(200, {"content-type": "text/plain"})
            while not transfer.was_stopped and (chunk := await connection.read()):
                transfer.receive(chunk)


FINGER = Scheme(default_port=79, client=f"{__name__}:FingerClient", refusal=refusal)
