"""The address that the server listens on."""

import errno
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Self

from transom.errors import SetupError


@dataclass(frozen=True)
class Address:
    ip: IPv4Address | IPv6Address
    port: int

    @classmethod
    def resolve(cls, host: str, port: int) -> Self:
        """Look up `host`, since Granian takes only IP addresses. IPv4 is preferred to IPv6."""
        try:
            found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise SetupError(f"Cannot listen on {host!r}: no such address or name.") from None
        return cls(min((ip_address(each[4][0]) for each in found), key=lambda ip: ip.version), port)

    @property
    def url(self) -> str:
        """Where a client on this machine finds the server."""
        return f"http://{self._authority}"

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Fail if the port is taken, and keep it from a second Transom while this one starts.

        Granian binds with SO_REUSEPORT, so left to itself it would quietly share the port.
        """
        try:
            # On Windows, SO_REUSEADDR would let the bind succeed on a port that is in use.
            self._bind(getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR)).close()
        except OSError as error:
            raise self._refusal(error) from None
        with ExitStack() as held:
            if sys.platform == "linux":
                # While this socket is held, Granian can bind but a second Transom's check above
                # fails. The bind fails only while another program's closed connections linger.
                with suppress(OSError):
                    held.enter_context(self._bind(socket.SO_REUSEPORT))
            yield

    def answers(self) -> bool:
        """Whether a server at this address passes its health check."""
        connection = HTTPConnection(self._authority, timeout=1)
        try:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()

    @property
    def _authority(self) -> str:
        if self.ip.version == 6:
            return f"[{'::1' if self.ip.is_unspecified else self.ip}]:{self.port}"
        return f"{'127.0.0.1' if self.ip.is_unspecified else self.ip}:{self.port}"

    def _bind(self, option: int) -> socket.socket:
        holder = socket.socket(socket.AF_INET6 if self.ip.version == 6 else socket.AF_INET)
        try:
            holder.setsockopt(socket.SOL_SOCKET, option, 1)
            holder.bind((str(self.ip), self.port))
        except OSError:
            holder.close()
            raise
        return holder

    def _refusal(self, error: OSError) -> SetupError:
        if error.errno == errno.EADDRINUSE:
            return SetupError(f"Port {self.port} is already in use. Choose another with --port.")
        return SetupError(f"Cannot listen on {self.ip}, port {self.port}: {error.strerror}.")
