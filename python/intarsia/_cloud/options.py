"""URLs, and `storage_options` as Polars and delta-rs spell them, in the terms of obstore."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NoReturn

from intarsia import _arguments as check
from intarsia._remedies import Message, Remedy
from intarsia.errors import StorageError, UnsupportedError

OPTIONS = Remedy(option="storage_options")

_KIND_OF_SCHEME = {
    **dict.fromkeys(["s3", "s3a", "s3n"], "s3"),
    **dict.fromkeys(["gs", "gcs"], "gs"),
    **dict.fromkeys(["az", "azure", "abfs", "abfss", "adl"], "az"),
    **dict.fromkeys(["http", "https"], "http"),
}
_CLIENT_KEYS = {
    *("allow_http", "allow_invalid_certificates", "connect_timeout", "default_content_type"),
    *("default_headers", "http1_only", "http2_only", "http2_keep_alive_interval"),
    *("http2_keep_alive_timeout", "http2_keep_alive_while_idle", "pool_idle_timeout"),
    *("pool_max_idle_per_host", "proxy_url", "proxy_ca_certificate", "proxy_excludes"),
    *("randomize_addresses", "read_timeout", "root_certificate", "timeout", "user_agent"),
}
_WAITS = {
    "retry_timeout": "retry_timeout",
    "retry_init_backoff": "init_backoff",
    "retry_max_backoff": "max_backoff",
    "backoff_config.init_backoff": "init_backoff",
    "backoff_config.max_backoff": "max_backoff",
}
# They choose how those libraries commit or cache. A commit of ours is always a conditional PUT.
_IGNORED_KEYS = {
    "conditional_put",
    "s3_allow_unsafe_rename",
    "s3_locking_provider",
    "file_cache_ttl",
}
_ENDPOINT_KEYS = ("endpoint_url_s3", "endpoint_url", "endpoint", "base_url")
_HEADER_KEYS = ("access_key_id", "session_token", "token", "bearer_token", "region")
_S3_CREDENTIAL_KEYS = {
    *("access_key_id", "skip_signature", "web_identity_token_file", "metadata_endpoint"),
    *("container_credentials_relative_uri", "container_credentials_full_uri"),
}


@dataclass(frozen=True)
class Address:
    kind: str
    """`s3`, `gs`, `az` or `http`."""
    base: str
    """The scheme, and the bucket or host."""
    key: str


def parse_url(url: str) -> Address:
    scheme, _, rest = url.partition("://")
    authority, _, key = rest.partition("/")
    if (kind := _KIND_OF_SCHEME.get(scheme)) is None:
        raise UnsupportedError(
            f"{scheme}:// is not supported. A location is a folder, or begins with s3://, gs://, "
            "az:// or, for reading, https://."
        )
    return Address(kind, f"{scheme}://{authority}", key)


def check_location(url: str) -> None:
    """A location is written into the table and into messages, so these do not repeat it."""
    address = parse_url(url)
    user, at, _ = address.base.partition("://")[2].rpartition("@")
    # A slash in a password ends the host early, and leaves the rest of it in the key.
    host, colon, port = address.base.partition("://")[2].rpartition(":")
    is_port = address.kind == "http" and (port.isdigit() or host.startswith("["))
    is_cut = colon and "@" in address.key and not is_port
    if (at and (address.kind != "az" or ":" in user)) or is_cut or "?" in url:
        raise ValueError(
            Message("A location cannot hold credentials or a query. Use ", OPTIONS, ".")
        )
    if address.base.endswith("://") or ".." in address.key.split("/"):
        raise ValueError("A location needs a bucket or host after ://, and cannot hold '..'.")


@dataclass
class Settings:
    """The arguments of an obstore store."""

    config: dict[str, Any] = field(default_factory=dict)
    client_options: dict[str, Any] = field(default_factory=dict)
    retry_config: dict[str, Any] = field(default_factory=dict)
    credential_provider: Any = None


def settings_for(address: Address, options: Mapping[str, Any]) -> Settings:
    settings = Settings()
    retry: dict[str, Any] = {
        "max_retries": 8,
        "retry_timeout": timedelta(minutes=1),
        "init_backoff": timedelta(milliseconds=100),
        "max_backoff": timedelta(seconds=3),
        "base": 2.0,
    }
    for given, value in options.items():
        name = check.text("A storage option's name", given).lower()
        bare = _without_prefix(name)
        if value is None or bare in _IGNORED_KEYS:
            continue
        if bare == "credential_provider":
            settings.credential_provider = value
        elif bare in _CLIENT_KEYS:
            is_plain = isinstance(value, str | int | float)
            settings.client_options[bare] = _text(given, value) if is_plain else value
        elif not _take_retry_option(bare, value, retry):
            settings.config[name] = _text(given, value)
    backoff = {key: retry.pop(key) for key in ["init_backoff", "max_backoff", "base"]}
    settings.retry_config = retry | {"backoff": backoff}
    if address.kind == "http" and (settings.config or settings.credential_provider):
        name = next(iter(settings.config), "credential_provider")
        raise ValueError(f"The storage option {name!r} does not apply to an HTTP location.")
    _settle_endpoint(address, settings)
    _check_header_values(address, settings)
    return settings


def without_headers(options: Mapping[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in options.items() if _without_prefix(k.lower()) != "default_headers"}


def keys_without_token(config: Mapping[str, str]) -> dict[str, Any] | None:
    """The given keys, if obstore would send with them the environment's token for other keys."""
    given = {_without_prefix(name): value for name, value in config.items()}
    has_stray_token = any(map(os.environ.get, ["AWS_SESSION_TOKEN", "AWS_TOKEN"]))
    if not has_stray_token or given.keys() & {"session_token", "token"}:
        return None
    names = ("access_key_id", "secret_access_key")
    if any(name not in given for name in names):
        return None
    if given["access_key_id"] == os.environ.get("AWS_ACCESS_KEY_ID"):
        return None
    return {name: given[name] for name in names} | {"token": None, "expires_at": None}


def require_credentials(address: Address, settings: Settings) -> None:
    """obstore would ask the instance's metadata service, even where that is switched off."""
    if address.kind != "s3" or os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "true":
        return
    known = known_to(address, settings)
    has_keys = any(known.get(key, "false").lower() != "false" for key in _S3_CREDENTIAL_KEYS)
    if not has_keys and not settings.credential_provider:
        raise StorageError(
            Message(
                f"There are no credentials for {address.base}. Give aws_access_key_id and "
                "aws_secret_access_key in ",
                OPTIONS,
                " or the environment, or for a public bucket aws_skip_signature=true.",
            ),
            path=address.base,
        )


def known_to(address: Address, settings: Settings) -> dict[str, str]:
    """The store's configuration by bare names, with what obstore takes from the environment."""
    prefix = {"s3": "AWS_", "gs": "GOOGLE_", "az": "AZURE_"}.get(address.kind)
    inherited = {k: v for k, v in os.environ.items() if prefix and k.startswith(prefix) and v}
    return {_without_prefix(k.lower()): v for k, v in (inherited | settings.config).items()}


def endpoint_of(known: Mapping[str, str]) -> str | None:
    return next((known[key] for key in _ENDPOINT_KEYS if key in known), None)


def _without_prefix(name: str) -> str:
    return re.sub(r"^(aws|azure_storage|azure|google)_", "", name)


def _text(name: str, value: object) -> str:
    if isinstance(value, int | float):
        return str(value).lower()
    return check.text(f"The storage option {name!r}", value)


def _take_retry_option(name: str, value: Any, retry: dict[str, Any]) -> bool:
    wait = _WAITS.get(name.removesuffix("_ms"))
    try:
        if name == "max_retries":
            retry[name] = check.integer(name, int(value), 0, 1000)
        elif name in ("retry_base_multiplier", "backoff_config.base"):
            retry["base"] = float(value)
        elif wait and name.endswith("_ms"):
            retry[wait] = timedelta(milliseconds=check.integer(name, int(value), 0, 2**40))
        elif wait:
            retry[wait] = timedelta(microseconds=check.duration_micros(name, value))
        else:
            return False
    except ValueError as error:
        raise ValueError(f"The storage option {name!r} has a bad value: {error}") from None
    return True


def _settle_endpoint(address: Address, settings: Settings) -> None:
    given = {_without_prefix(name): value for name, value in settings.config.items()}
    endpoint = endpoint_of(given)
    if endpoint and address.kind == "s3" and "endpoint_url_s3" not in given:
        # Otherwise AWS_ENDPOINT_URL_S3 in the environment would come first.
        settings.config["aws_endpoint_url_s3"] = endpoint
    endpoint = endpoint or endpoint_of(known_to(address, settings))
    if endpoint and not re.fullmatch(r"https?://[!-~]+", endpoint):
        _refuse("endpoint", address, "must begin with https:// or http://, and hold no spaces")
    # Whoever writes http:// means it.
    if (endpoint or address.base).startswith("http://"):
        settings.client_options.setdefault("allow_http", "true")


def _check_header_values(address: Address, settings: Settings) -> None:
    """obstore panics at a value that cannot be a header, such as a key with its file's newline."""
    known = known_to(address, settings)
    for key in _HEADER_KEYS:
        if not known.get(key, "").isprintable():
            _refuse(key, address, "holds a line break or another control character")


def _refuse(setting: str, address: Address, fault: str) -> NoReturn:
    cause = f"The {setting} for {address.base} {fault}."
    raise ValueError(Message(f"{cause} Check ", OPTIONS, " and the environment."))
