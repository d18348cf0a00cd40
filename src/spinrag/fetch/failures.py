"""libcurl's errors, in our words."""

import re

import pycurl

from spinrag.model.response import Failure
from spinrag.model.text import one_line
from spinrag.model.verdict import Reason

# pycurl has no names for these.
_E_WEIRD_SERVER_REPLY = 8
_E_TOO_LARGE = 100

_REASONS = {
    pycurl.E_COULDNT_RESOLVE_HOST: Reason.DNS,
    pycurl.E_COULDNT_CONNECT: Reason.UNREACHABLE,
    pycurl.E_PEER_FAILED_VERIFICATION: Reason.CERTIFICATE,
    pycurl.E_SSL_CACERT_BADFILE: Reason.CERTIFICATE,
    pycurl.E_SSL_CONNECT_ERROR: Reason.TLS,
    pycurl.E_OPERATION_TIMEDOUT: Reason.TIMEOUT,
    pycurl.E_UNSUPPORTED_PROTOCOL: Reason.BAD_RESPONSE,  # also an unknown HTTP version
    _E_WEIRD_SERVER_REPLY: Reason.BAD_RESPONSE,
    pycurl.E_BAD_CONTENT_ENCODING: Reason.BAD_RESPONSE,
    pycurl.E_URL_MALFORMAT: Reason.DNS,  # a host name that WHATWG allows and no resolver would
    _E_TOO_LARGE: Reason.BAD_RESPONSE,
}


def failure_from(code: int, message: str) -> Failure:
    if code == _E_TOO_LARGE or "Too large response headers" in message:
        return Failure(Reason.BAD_RESPONSE, "a header over 100 kB, or over 300 kB of headers")
    detail = one_line(re.sub(r" after \d+ ms", "", message), 200)
    return Failure(_REASONS.get(code, Reason.DISCONNECTED), detail or f"libcurl error {code}")
