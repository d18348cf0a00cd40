"""The name under which `--public` answers."""

from spinrag.web.access import read_access
from tests.web.client import NAME


def test_a_host_to_listen_on_states_the_public_name():
    access = read_access(NAME, [], None, public=True)
    assert [access.allows_host(name) for name in (NAME, "other.example")] == [True, False]
