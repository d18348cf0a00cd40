"""Talks to OpenSearch as another program would."""

import json
import urllib.request

MAX_REQUEST_BYTES = 400_000
"""The server of the tests takes no larger request."""


def ask(url, method="GET", body=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
    with urllib.request.urlopen(request) as answer:
        return json.load(answer)


def writes(index):
    """Return the number of documents that the index has been sent."""
    return ask(f"{index}/_stats")["_all"]["primaries"]["indexing"]["index_total"]
