"""The address guard. Loopback is tested over sockets, and other ranges without connecting."""

import socket

import pytest

from spinrag.fetch.guard import AddressGuard, is_public
from spinrag.model.verdict import Reason
from tests.fetch.client import fetch

NOT_PUBLIC = """
    0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.1 169.254.169.254 172.16.0.1 172.31.255.255 192.0.0.9
    192.168.0.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fc00::1 fd00:ec2::254
    fe80::1%eth0 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1::
""".split()
PUBLIC = "8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808".split()


@pytest.mark.parametrize(
    "host",
    "127.0.0.1 localhost a.localhost 2130706433 0x7f.1 0177.0.0.1 127.1 [::ffff:127.0.0.1]".split(),
)
def test_no_spelling_of_loopback_is_connected_to(serve, host):
    site = serve({"/": "secret"}, name="localhost")
    failure = fetch(f"http://{host}:{site.port}/", guard=AddressGuard())
    assert (failure.reason, site.paths) == (Reason.PRIVATE_ADDRESS, [])


@pytest.mark.parametrize(("address", "host"), [("127.0.0.5", "127.0.0.5"), ("::1", "[::1]")])
def test_a_refused_listener_sees_not_even_a_connection(address, host):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        listener = socket.create_server((address, 0), family=family)
    except OSError:
        pytest.skip(f"cannot listen on {address}")
    with listener:
        url = f"http://{host}:{listener.getsockname()[1]}/"
        assert fetch(url, guard=AddressGuard(["127.0.0.1"])).reason is Reason.PRIVATE_ADDRESS
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_seed_opens_its_own_name_and_no_other_for_the_same_address(serve):
    site, guard = serve({"/": "silk"}, name="localhost"), AddressGuard()
    guard.trust_seed("localhost")
    assert fetch(site.url, guard=guard).body == b"silk"
    assert fetch(f"http://127.0.0.1:{site.port}/", guard=guard).reason is Reason.PRIVATE_ADDRESS


def test_only_public_addresses_are_permitted_unasked():
    assert [address for address in NOT_PUBLIC + PUBLIC if is_public(address)] == PUBLIC
    assert [a for a in NOT_PUBLIC + PUBLIC if AddressGuard().permits("a.test", a)] == PUBLIC


def test_an_allowed_network_is_open_in_every_wrapping_and_no_wider():
    guard = AddressGuard(["10.1.0.0/16"])
    assert guard.permits("a.test", "10.1.2.3") and guard.permits("a.test", "::ffff:10.1.2.3")
    assert not guard.permits("a.test", "10.2.0.1")


def test_a_seeds_move_never_opens_link_local_space():
    guard = AddressGuard()
    guard.trust_redirect("a.test")
    assert guard.permits("a.test", "10.0.0.1")
    assert not guard.permits("a.test", "169.254.169.254") and not guard.permits("a.test", "fe80::1")


def test_an_allowed_network_covers_its_addresses_in_ipv6_form():
    assert AddressGuard(["127.0.0.0/8"]).permits("a.test", "::ffff:127.0.0.1")
