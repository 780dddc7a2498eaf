"""A server without a token belongs to the user who runs it."""

import asyncio
import os
import socket
import struct
from contextlib import contextmanager

import httpx
import psutil
import pytest

from minutebook.common import systems
from minutebook.server.access import peers
from tests.support.billing import refusal
from tests.support.needs import only_on_linux
from tests.support.posting import worked
from tests.support.server import connect, server_process, unused_url

NOBODY = 65534
as_root = pytest.mark.skipif(
    getattr(os, "geteuid", lambda: 1)() != 0, reason="Only root can be another user."
)


@pytest.fixture
def api(serve):
    return serve()


def socket_of(user):
    """A socket that belongs to this user, as one that their program had made."""
    made = socket.socket()
    os.fchown(made.fileno(), user, -1)
    return made


def ask(client, api, request):
    client.connect(("127.0.0.1", api.port))
    client.sendall(f"{request} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n".encode())
    return client.makefile().read()


@contextmanager
def connection(host="127.0.0.1"):
    """Yields a client's socket, and its ends as the server sees them."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, 0), family=family) as listener:
        address = listener.getsockname()[:2]
        with socket.create_connection(address) as client, listener.accept()[0]:
            yield client, (client.getsockname()[:2], address)


def is_owner(ends):
    return asyncio.run(peers.Peers().is_owner(*ends))


@only_on_linux
@as_root
@pytest.mark.parametrize("request_line", ["GET /clients", "POST /sessions/s/purge", "POST /tokens", "GET /"])
def test_another_user_of_the_machine_is_refused(api, request_line):
    worked(api, "s", "10:00")
    with socket_of(NOBODY) as client:
        answer = ask(client, api, request_line)
    assert answer.startswith("HTTP/1.1 403")
    assert '"code":"another_user"' in answer
    assert connect(api.url).get("/sessions/s").json()["active_minutes"] == 1


@only_on_linux
@as_root
def test_under_sudo_the_owner_is_who_ran_it():
    with server_process("--no-sync", SUDO_UID=str(NOBODY)) as server:
        server.port = server.base_url.port
        for user, status in ((NOBODY, "200"), (NOBODY - 1, "403")):
            with socket_of(user) as client:
                assert ask(client, server, "GET /clients").split()[1] == status


@only_on_linux
@as_root
def test_with_a_token_any_user_may_use_it(serve):
    with socket_of(NOBODY) as client:
        assert ask(client, serve(token="secret"), "GET /health").startswith("HTTP/1.1 200")


@only_on_linux
@pytest.mark.parametrize("resets", [False, True])
def test_a_client_that_has_sent_and_closed_is_refused(resets):
    with connection() as (client, ends):
        assert is_owner(ends)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))
        client.close()
        assert not is_owner(ends)


@only_on_linux
def test_under_wsl_a_client_that_linux_does_not_know_is_let_in(monkeypatch):
    with connection() as (_, (_, server)):
        on_windows = ("127.0.0.1", 1), server
        assert not is_owner(on_windows)
        monkeypatch.setattr(systems, "is_wsl", lambda: True)
        assert is_owner(on_windows)


def test_the_owner_is_known_over_ipv6():
    try:
        with connection("::1") as (_, ends):
            assert is_owner(ends)
    except OSError:
        pytest.skip("This machine has no IPv6 loopback.")


@pytest.mark.parametrize("lists_all_sockets", [True, False], ids=["as on Windows", "as on a Mac"])
def test_other_systems_look_among_the_owners_processes(monkeypatch, lists_all_sockets):
    def deny(_kind):
        raise psutil.AccessDenied

    monkeypatch.delattr(socket, "AF_NETLINK", raising=False)
    if not lists_all_sockets:
        monkeypatch.setattr(psutil, "net_connections", deny)
    with connection() as (_, (client, server)):
        assert is_owner((client, server))
        assert not is_owner((("127.0.0.1", 1), server))


def test_the_user_is_looked_up_once_for_each_connection(api, monkeypatch):
    asked = []
    monkeypatch.setattr(peers, "_is_owner_by_kernel", lambda *ends: asked.append(ends) or True)
    for _ in range(2):
        with connect(api.url) as client:
            assert [client.get("/health").status_code for _ in range(3)] == [200] * 3
    assert len(asked) == 2


@pytest.mark.parametrize("header", ["X-Forwarded-For", "Forwarded", "X-Real-IP", "Via", "X-Forwarded-Proto"])
def test_a_proxy_needs_a_token(serve, header):
    assert refusal(serve().get("/clients", headers={header: "any"})) == (403, "needs_token")
    assert serve(token="secret").get("/clients", headers={header: "any"}).status_code == 200


def test_a_peer_on_another_machine_needs_a_token(api):
    async def get():
        # No packet is sent: the transport only names this client.
        transport = httpx.ASGITransport(api.app, client=("192.0.2.1", 50000))
        async with httpx.AsyncClient(transport=transport) as client:
            return await client.get("http://localhost/clients")

    assert refusal(asyncio.run_coroutine_threadsafe(get(), api.loop).result()) == (403, "needs_token")


def test_the_server_listens_where_commands_and_hooks_look():
    url = unused_url()
    with server_process("--no-sync", port=None, MINUTEBOOK_URL=url) as server:
        assert (server.url, server.get("/health").status_code) == (url, 200)


def test_no_address_of_the_page_has_the_read_token(serve, cli):
    api = serve(read_token="read")
    assert api.as_holder_of("read").get("/dashboard/setup").json()["calendar"] is None

    made = {
        role: cli("token", "create", "--person", "me", "--role", role).stdout.strip()
        for role in ("calendar", "admin")
    }
    assert api.get("/calendar.ics", params={"token": made["calendar"]}).status_code == 200
    assert api.as_holder_of(made["admin"]).get("/clients").status_code == 401


def test_doctor_says_where_other_users_cannot_be_kept_out(cli, monkeypatch):
    assert "WSL" not in cli("doctor", "--url", unused_url()).stdout
    monkeypatch.setattr(systems, "is_wsl", lambda: True)
    assert "every user of this Windows machine" in cli("doctor", "--url", unused_url()).stdout
    assert "WSL" not in cli("doctor", "--url", unused_url(), "--token", "secret").stdout


@only_on_linux
def test_a_port_that_was_the_owners_is_looked_up_again_for_a_new_connection():
    known = peers.Peers()
    with connection() as (client, (own, server)):
        assert asyncio.run(known.is_owner(own, server))
        client.close()
        assert asyncio.run(known.is_owner(own, server))
        assert not asyncio.run(known.is_owner((own[0], own[1]), server))
