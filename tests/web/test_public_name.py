"""The name under which `--public` answers."""

from spinrag.web.access import build_access_policy
from tests.web.client import NAME


def test_a_host_to_listen_on_states_the_public_name():
    access = build_access_policy(NAME, [], None, public=True)
    assert [access.allows_host(name) for name in (NAME, "other.example")] == [True, False]
