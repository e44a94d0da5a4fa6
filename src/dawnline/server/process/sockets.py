"""The socket that the API answers on."""

import socket

from dawnline.errors import InputError

LOOPBACK = "127.0.0.1"

_LOOPBACK_OF_ANY = {"0.0.0.0": LOOPBACK, "::": "::1"}


def listen(host: str, port: int) -> socket.socket:
    """Port 0 is any free one."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, UnicodeError, TypeError) as error:
        raise InputError(
            f"cannot listen on {host} port {port}: {error}; choose another with --host or --port"
        ) from None
    # Connections inherit this. Without it, a reply whose headers and body are sent apart waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def own_url(listener: socket.socket) -> str:
    """For commands on this machine."""
    host, port = listener.getsockname()[:2]
    return _url(_LOOPBACK_OF_ANY.get(host, host), port)


def advertised_url(listener: socket.socket) -> str:
    """For other servers."""
    host, port = listener.getsockname()[:2]
    return _url(socket.gethostname() if host in _LOOPBACK_OF_ANY else host, port)


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
