"""The operator's settings. Each field is also the variable `TRANSOM_<NAME>`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta

from transom.errors import SetupError

Positive = Annotated[int, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0)]
Pooler = Literal["auto", "yes", "no"]

_SWITCH = {"yes": "true", "on": "true", "no": "false", "off": "false"}


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65535)] = 8000
    workers: Positive = 1
    no_auth: bool = False
    api_key: str | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["auto", "json", "text"] = "auto"

    database_url: str | None = None
    data_dir: Path | None = None
    citus: bool = False
    database_pooler: Pooler = "auto"
    pool_size: Positive = 10
    database_timeout: Seconds = 5.0
    idle_poll_seconds: Seconds = 3600.0
    session_cache_bytes: Annotated[int, Meta(ge=0)] = 128 * 2**20
    index_cache_bytes: Annotated[int, Meta(ge=0)] = 128 * 2**20
    recording_ttl_seconds: Annotated[float, Meta(gt=0, le=100 * 365 * 86400)] = 30 * 86400

    model: str = "gpt-4o"
    models_file: Path | None = None
    vocabulary_dir: Path | None = None
    offline: bool = False

    max_connections: Positive = 10_000
    http2: bool = False
    idle_timeout: Annotated[float, Meta(ge=0.001, le=86_400)] = 30.0
    upload_timeout: Seconds = 120.0
    answer_timeout: Seconds = 120.0
    answer_memory_bytes: Positive = 384 * 2**20
    max_body_bytes: Positive = 32 * 2**20
    max_json_values: Positive = 2_000_000
    max_json_depth: Annotated[int, Meta(ge=8, le=256)] = 128
    max_request_messages: Positive = 10_000
    max_session_metadata_bytes: Positive = 16 * 2**10
    max_message_metadata_bytes: Positive = 256 * 2**10
    max_pinned_messages: Positive = 10_000
    max_branches: Positive = 100
    max_walk_entities: Positive = 10_000
    max_walk_relationships: Positive = 100_000
    max_graph_read_bytes: Positive = 32 * 2**20
    max_section_bytes: Positive = 8 * 2**20

    upstreams: str = ""
    proxy_ttl_seconds: Annotated[int, Meta(ge=1, le=100 * 365 * 86400)] = 7 * 86400
    proxy_max_streams: Positive = 1000
    proxy_max_body_bytes: Positive = 128 * 2**20
    proxy_timeout: Seconds = 600.0

    summary_url: Annotated[str, Meta(pattern=r"^https?://[^/]")] | None = None
    summary_model: str | None = None
    summary_api_key: str | None = None
    summary_max_tokens: Positive = 512
    summary_input_tokens: Annotated[int, Meta(ge=512)] | None = None
    summary_timeout: Seconds = 60.0
    summary_concurrency: Positive = 4

    def __post_init__(self) -> None:
        if self.api_key is not None and not re.fullmatch("[!-~]+", self.api_key):
            raise SetupError("TRANSOM_API_KEY must be printable ASCII, with no space or newline.")

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        """Read the settings. An empty variable counts as unset."""
        values: dict[str, Any] = {"database_url": environment.get("DATABASE_URL") or None}
        for field in msgspec.structs.fields(cls):
            variable = f"TRANSOM_{field.name.upper()}"
            if (text := environment.get(variable)) and not _is_service_link(variable, text):
                values[field.name] = _convert(variable, text, field.type)
        return cls(**values)


def _is_service_link(variable: str, text: str) -> bool:
    """Kubernetes and Docker set `TRANSOM_PORT=tcp://…` wherever a service is named `transom`."""
    return variable == "TRANSOM_PORT" and text.startswith(("tcp://", "udp://", "sctp://"))


def _convert(variable: str, text: str, kind: Any) -> Any:
    if variable.endswith("_MODEL"):
        text = text.strip()  # A value that came from a file often ends in a newline.
    if kind is bool:
        text = _SWITCH.get(text.lower(), text)
    try:
        return msgspec.convert(text, kind, strict=False, dec_hook=lambda _, path: Path(path))
    except msgspec.ValidationError as error:
        raise SetupError(f"{variable} cannot be {text!r}: {error}.") from None
