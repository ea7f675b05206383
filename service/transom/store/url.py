"""Database URLs as hosted providers hand them out, put into the form that asyncpg takes."""

import os
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import quote, unquote, urlencode

from transom.errors import SetupError

_SCHEME = r"postgres(?:ql)?(?:\+\w+)?://"
_HOST = r"(?:\[[\w:.%]+\]|[\w.%-]*)(?::\d*)?"
_PLACE = rf"(?P<hosts>{_HOST}(?:,{_HOST})*)(?:/(?P<name>[^?@]*))?(?:\?(?P<query>(?:\w+=.*)?))?"
# Passwords get pasted with a bare @, / or #, so a login runs to the first @ that a host follows.
_URL = re.compile(rf"{_SCHEME}(?:(?P<user>[^:/?]*)(?::(?P<password>.*?))?@)??{_PLACE}", re.I)
_BARE_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")

_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_SSL_ALIASES = {"true": "require", "1": "require", "false": "disable", "0": "disable"}

# Meant for libpq, Prisma or a provider's own driver. asyncpg would send them to the server.
_FOR_OTHER_CLIENTS = re.compile(
    r"keepalives\w*|tcp_user_timeout|gssencmode|sslcompression|sslsni|load_balance_hosts"
    r"|fallback_application_name|pgbouncer|supa|connection_limit|pool_timeout|uselibpqcompat"
    r"|(prepared_)?statement_cache_size"
)

# libpq's demands that asyncpg cannot meet. Ignoring them would weaken the connection in silence.
_UNSUPPORTED = re.compile(
    r"require_auth|requirepeer|requiressl|sslcertmode|sslcrldir|gssdelegation|replication"
    r"|(min|max)_protocol_version|oauth_\w+|scram_\w+_key"
)
_MAX_NAME_BYTES = 63


class Host(NamedTuple):
    """A name, an address or a socket's directory. What is None is left to asyncpg's defaults."""

    name: str | None
    port: int | None

    def __str__(self) -> str:
        name = self.name or "localhost"
        if ":" in name and not name.startswith("/"):
            name = f"[{name}]"
        return f"{name}:{self.port}" if self.port else name


@dataclass(frozen=True)
class DatabaseURL:
    """A parsed URL. Its `str` names the server and the database, and holds no secret."""

    label: str
    hosts: tuple[Host, ...]
    dsn: str = field(repr=False)
    """All that asyncpg reads for itself. It has no host and no password."""
    passwords: tuple[str, ...] = field(repr=False)
    """The readings of the password, likeliest first: `a%41` is either `aA` or itself."""
    schema: str | None
    connect_timeout: float | None
    """Seconds for each host."""
    prefers_standby: bool
    direct_tls: bool
    tls: ssl.SSLContext | None = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _URL.fullmatch(text.strip().strip("'\""))
        if match is None:
            raise SetupError(
                "The database URL must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
            )
        query = _parse_query(match["query"] or "")
        passwords = _readings(query.pop("password", None) or match["password"])
        timeout = _seconds(query.pop("connect_timeout", "0"))
        tls, schema = _translate_tls(query), _take_schema(query)
        hosts = _take_hosts(match["hosts"], query, checks_name=tls is not None)
        user = quote(query.pop("user", "") or unquote(match["user"] or ""), safe="")
        name = quote(_take_database(unquote(match["name"] or ""), query), safe="")
        query.setdefault("application_name", "transom")
        return cls(
            label=f"{','.join(map(str, hosts))}/{name}",
            hosts=hosts,
            dsn=f"postgresql://{user}@/{name}?{urlencode(query)}",
            passwords=passwords,
            schema=schema,
            connect_timeout=timeout,
            prefers_standby=query.get("target_session_attrs") == "prefer-standby",
            direct_tls=query.get("sslnegotiation") == "direct",
            tls=tls,
        )

    @property
    def search_path(self) -> str | None:
        """The schema as SQL, and then its lower-case form, where older installations are."""
        if self.schema is None:
            return None
        return ", ".join(map(quoted, dict.fromkeys([self.schema, self.schema.lower()])))

    def __str__(self) -> str:
        return self.label


def quoted(name: str) -> str:
    """A name as an SQL identifier."""
    return '"{}"'.format(name.replace('"', '""'))


def _parse_query(text: str) -> dict[str, str]:
    query = {}
    for pair in text.split("&"):
        key, _, value = pair.partition("=")
        if key == "options":  # Form encoders write its spaces as +, and libpq as %20.
            value = value.replace("+", " ")
        if value and _UNSUPPORTED.fullmatch(key):
            raise SetupError(f"The database URL's {key} is not supported. Leave it out.")
        if value and not _FOR_OTHER_CLIENTS.fullmatch(key):
            query[key] = value if key == "password" else unquote(value)
    return query


def _readings(password: str | None) -> tuple[str, ...]:
    if not password:
        return ()
    decoded = unquote(password)
    if decoded == password or "\0" in decoded or "\N{REPLACEMENT CHARACTER}" in decoded:
        return (password,)
    return (password, decoded) if _BARE_PERCENT.search(password) else (decoded, password)


def _seconds(text: str) -> float | None:
    if not re.fullmatch(r"\d+(\.\d+)?", text):
        raise SetupError("The database URL's connect_timeout must be a number of seconds.")
    return float(text) or None


def _take_hosts(authority: str, query: dict[str, str], *, checks_name: bool) -> tuple[Host, ...]:
    """As in libpq, `hostaddr`, `host` and `port` override what stands before the path."""
    # A service file may name a host, which must win over the environment's.
    default = "" if "service" in query else os.environ.get("PGHOST", "")
    named = query.pop("host", None)
    hosts = [_host(unquote(each)) for each in (authority or default).split(",")]
    ports = [host.port for host in hosts]
    if named:
        hosts = [_host(each) for each in named.split(",")]
    if addresses := query.pop("hostaddr", None):
        mode = query.get("sslmode") or os.environ.get("PGSSLMODE")
        if hosts[0].name and (checks_name or mode == "verify-full"):
            raise SetupError(
                "The database URL's hostaddr cannot be used with sslmode=verify-full, because the "
                "certificate would be checked against the address. Leave hostaddr out."
            )
        hosts = [_host(each) for each in addresses.split(",")]
    if given := query.pop("port", None):
        ports = [_port(each) for each in given.split(",")]
        hosts = hosts if named else [Host(host.name, None) for host in hosts]
    if len(ports) not in (1, len(hosts)):
        raise SetupError("The database URL must have one port, or one for each host.")
    ports = ports * len(hosts) if len(ports) == 1 else ports
    return tuple(Host(host.name, host.port or p) for host, p in zip(hosts, ports, strict=True))


def _host(text: str) -> Host:
    if text.startswith("/") or (text.count(":") > 1 and "[" not in text):
        return Host(text, None)  # A socket's directory, or a bare IPv6 address.
    name, _, port = text.removeprefix("[").partition("]" if text.startswith("[") else ":")
    return Host(name or None, _port(port.removeprefix(":")))


def _port(text: str) -> int | None:
    if text and not (re.fullmatch("[0-9]{1,5}", text) and 0 < int(text) < 2**16):
        raise SetupError("The database URL's port must be a number from 1 to 65535.")
    return int(text) if text else None


def _take_database(path: str, query: dict[str, str]) -> str:
    """libpq prefers `dbname` and asyncpg the path. The wrong choice would look like lost data."""
    names = {path, query.pop("dbname", ""), query.pop("database", "")} - {""}
    if len(names) > 1:
        raise SetupError("The database URL's path and its dbname name different databases.")
    return names.pop() if names else ""


def _take_schema(query: dict[str, str]) -> str | None:
    """Prisma's `schema`. A list, or a name in quotes, is a search path for the server to read."""
    schema = query.pop("schema", "public")
    if "," in schema or '"' in schema:
        query.setdefault("search_path", schema)
    if schema == "public" or "search_path" in query:
        return None
    if len(schema.encode()) > _MAX_NAME_BYTES or not schema.isprintable():
        raise SetupError(
            f"The database URL's schema must be printable, in at most {_MAX_NAME_BYTES} bytes."
        )
    return schema


def _translate_tls(query: dict[str, str]) -> ssl.SSLContext | None:
    """Leave in `query` what asyncpg reads, and build a context for what it cannot express."""
    alias = query.pop("ssl", None)
    mode = query.get("sslmode") or _SSL_ALIASES.get(alias or "", alias)
    if mode is not None and mode not in _SSL_MODES:
        raise SetupError(f"The database URL's sslmode must be one of {', '.join(_SSL_MODES)}.")
    # asyncpg has no channel binding. What is left of the demand is never to go unencrypted.
    if query.pop("channel_binding", None) == "require" and mode in (None, "allow", "prefer"):
        mode = "require"
    if mode:
        query["sslmode"] = mode
    _require_files(query)
    return _system_trust(query) if _trusts_the_system(query) else None


def _require_files(query: dict[str, str]) -> None:
    for key in ("sslrootcert", "sslcert", "sslkey", "sslcrl"):
        if query.get(key, "system") != "system" and not os.access(query[key], os.R_OK):
            raise SetupError(f"The database URL's {key} is not a readable file: {query[key]}.")


def _trusts_the_system(query: dict[str, str]) -> bool:
    if root := query.get("sslrootcert") or os.environ.get("PGSSLROOTCERT"):
        return root == "system"
    default_root = Path(os.environ.get("HOME", "/"), ".postgresql", "root.crt")
    return query.get("sslmode") == "verify-full" and not os.access(default_root, os.R_OK)


def _system_trust(query: dict[str, str]) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.set_alpn_protocols(["postgresql"])  # Postgres demands it with sslnegotiation=direct.
    if "sslcert" in query:
        try:
            context.load_cert_chain(
                query["sslcert"], query.get("sslkey"), query.get("sslpassword", "")
            )
        except OSError as error:
            raise SetupError(f"The database URL's sslcert cannot be used: {error}.") from None
    return context
