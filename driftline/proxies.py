"""Handling of the environment's proxy settings, which apply only to other machines."""

import ipaddress
import socket
from contextlib import suppress
from urllib.request import getproxies

import httpx

from driftline.errors import DriftlineError

_VARIABLES = "HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY"


def is_this_machine(host: str) -> bool:
    """Return whether `host` means the local machine, so that a request must bypass any proxy.

    A proxy would take such a host to mean itself, and would also see the API key.

    >>> [is_this_machine(host) for host in ("localhost", "127.1", "::1", "localhost.example.org")]
    [True, True, True, False]
    """
    with suppress(OSError, ValueError):
        host = socket.inet_ntoa(socket.inet_aton(host))  # this accepts every spelling of IPv4
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def unusable() -> DriftlineError:
    """Build the error for bad proxy settings. httpx's own error could quote a password."""
    return DriftlineError(
        "invalid_input",
        "The proxy settings cannot be used. A proxy is like http://host:3128, or the same with "
        f"https://, socks5:// or socks5h://. See {_VARIABLES}.",
    )


def explained(error: ImportError) -> Exception:
    """Return our own error if httpx lacks its SOCKS package, and otherwise `error` itself."""
    if "socksio" not in str(error):
        return error
    return DriftlineError(
        "invalid_input",
        "A SOCKS proxy is set, and httpx needs an extra for that: pip install 'httpx[socks]'. "
        f"See {_VARIABLES}.",
    )


def is_socks_failure(error: Exception) -> bool:
    """Recognise the errors of httpx's SOCKS package, which httpx does not wrap."""
    return type(error).__module__.startswith("socksio.")


def hint(url: httpx.URL) -> str:
    """Return a note for the error of an unanswered request, if a proxy may be at fault."""
    if is_this_machine(url.host) or not getproxies().keys() & {url.scheme, "all"}:
        return ""
    return f" (a proxy is set: see {_VARIABLES})"
