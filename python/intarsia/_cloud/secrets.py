"""Keeping credentials out of messages."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from intarsia._printable import without_passwords

_SECRET_NAME = re.compile(
    r"secret|key|token|password|credential|sas|connection.string|authorization|cookie", re.I
)
_HARMLESS_NAME = re.compile(r"(kms_key_id|key_enabled|_file|_uri)$", re.I)
_CLOUD_VARIABLES = ("AWS_", "AZURE_", "GOOGLE_")


def cloud_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith(_CLOUD_VARIABLES)}


def without_secrets(message: str, *settings: Mapping[str, Any]) -> str:
    """`settings` may hold credentials, which are known by their names."""
    # A store's error document can echo the signed request, with keys that we were never told.
    document = re.search(r"<\?xml|<Error>|<html|<!DOCTYPE", message, re.I)
    if document:
        parts = re.findall(r"<(?:Code|Message)>([^<\n]*)", message[document.start() :])
        message = message[: document.start()] + ": ".join(parts)
    message = without_passwords(message)
    message = re.sub(r"(https?://[^\s?]*)\?\S*", r"\1", message)
    secrets = {secret for each in (*settings, cloud_environment()) for secret in _secrets_in(each)}
    for secret in sorted(secrets, key=len, reverse=True):
        message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return " ".join(message.split()).rstrip(":. ")[:600] + "."


def names_of_secrets(options: Mapping[str, Any]) -> list[str]:
    """The storage options that may let somebody in, such as a header or an address with a user."""

    def is_secret(name: str, value: object) -> bool:
        if not isinstance(value, str):
            return "headers" in name.lower() and bool(value)
        is_named_so = _SECRET_NAME.search(name) and not _HARMLESS_NAME.search(name)
        is_address = re.search("url|uri|endpoint|proxy", name, re.I) or "://" in value
        return bool(is_named_so or (is_address and re.search("[@?]", value)))

    return [name for name, value in options.items() if is_secret(name, value)]


def _secrets_in(settings: Mapping[str, Any]) -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _secrets_in(value)
        elif isinstance(value, str) and _SECRET_NAME.search(name):
            # A server may repeat only the end of "Bearer TOKEN" or "CLIENT:SECRET".
            yield from (text for text in (value, re.split(r"[ :]", value)[-1]) if len(text) > 5)
