"""Whether the other end of a loopback connection is a program of the user who runs the server.

Root counts as that user, and so does whoever started the server through `sudo`.
"""

import asyncio
import ipaddress
import os
import socket
import struct
from contextlib import suppress
from functools import cache

import psutil

from minutebook.common import systems

Address = tuple[str, int]

_MOST_REMEMBERED = 4096

# Linux's sock_diag(7).
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_NLM_F_REQUEST = 1
_ANY = 0xFFFFFFFF
_TCP_LISTEN = 10
_HEADER = struct.Struct("=IHHII")
# A family, a protocol, the states, the ports and addresses, an interface and a cookie.
_REQUEST = struct.Struct("=BBxxI36sIII")
_ENDS = struct.Struct("!HH16s16s")
# A socket's state, user and inode.
_ANSWER = struct.Struct("=xB62xII")


class Peers:
    """Looks a connection's user up once, at its first request.

    A port may pass to another user, so the address alone doesn't tell a connection. But a server hands the
    very same address object to each of one connection's requests. One that doesn't only costs more look-ups.
    """

    def __init__(self) -> None:
        self._owners: dict[Address, Address] = {}

    async def is_owner(self, client: Address, server: Address) -> bool:
        # Not `in`: an equal address may be another connection's.
        if self._owners.get(client) is client:
            return True
        try:
            is_owner = _is_owner_by_kernel(client, server)
        except NotImplementedError:
            is_owner = await asyncio.to_thread(_is_owner_by_processes, client, server)
        if len(self._owners) > _MOST_REMEMBERED:
            self._owners.clear()
        if is_owner:
            self._owners[client] = client
        return is_owner


@cache
def _owner_ids() -> frozenset[int]:
    return frozenset({0, os.geteuid(), int(os.environ.get("SUDO_UID") or 0)})


def _is_owner_by_kernel(client: Address, server: Address) -> bool:
    """Ask Linux for that one socket. Listing them all, as psutil does, takes a hundred times as long."""
    try:
        kernel = socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG)
    except (AttributeError, OSError):
        raise NotImplementedError from None

    with kernel:
        found = _socket_of(kernel, client, server)
        if found is None and _socket_of(kernel, server, server) is None:
            raise NotImplementedError  # it doesn't even know the server's own socket

    if found is None or found[0] == _TCP_LISTEN:
        # The client has reset the connection. Under WSL, it may also be a program on Windows.
        return systems.is_wsl()
    _, user, inode = found
    # A client that has sent and closed shows as root's, with no inode. A purge needs no answer.
    return inode != 0 and user in _owner_ids()


def _socket_of(kernel: socket.socket, local: Address, remote: Address) -> tuple[int, int, int] | None:
    """The state, the user and the inode of the socket with these ends, or else of a listener at `local`."""
    own, other = ipaddress.ip_address(local[0]), ipaddress.ip_address(remote[0])
    family = socket.AF_INET if own.version == 4 else socket.AF_INET6
    ends = _ENDS.pack(local[1], remote[1], own.packed, other.packed)
    request = _REQUEST.pack(family, socket.IPPROTO_TCP, _ANY, ends, 0, _ANY, _ANY)
    kernel.send(
        _HEADER.pack(_HEADER.size + _REQUEST.size, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0) + request
    )

    answer = kernel.recv(4096)
    _, kind, *_ = _HEADER.unpack_from(answer)
    return _ANSWER.unpack_from(answer, _HEADER.size) if kind == _SOCK_DIAG_BY_FAMILY else None


def _is_owner_by_processes(client: Address, server: Address) -> bool:
    """Look for the client's socket among the owner's processes."""
    if systems.is_wsl():
        return True

    names = {psutil.Process().username(), os.environ.get("SUDO_USER", "root"), "root"}
    own = [process for process in psutil.process_iter(["username"]) if process.info["username"] in names]
    with suppress(psutil.AccessDenied):
        holders = {
            end.pid for end in psutil.net_connections("tcp") if (end.laddr, end.raddr) == (client, server)
        }
        return any(process.pid in holders for process in own)

    # A Mac lists all sockets only for root. The newest process is the likeliest client.
    for process in sorted(own, key=lambda process: -process.pid):
        with suppress(psutil.Error):
            if any((end.laddr, end.raddr) == (client, server) for end in process.net_connections("tcp")):
                return True
    return False
