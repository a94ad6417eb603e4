"""Uploads that begin with a part of another object, which S3 copies by itself.

obstore cannot ask for that, so these go through botocore.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.exceptions import ClientError

from intarsia._cloud.options import Address, Settings, endpoint_of, keys_without_token, known_to

# With one of these, botocore would connect, sign or encrypt otherwise than obstore does.
_NOT_CARRIED_OVER = {
    *("allow_invalid_certificates", "checksum_algorithm", "default_headers", "metadata_endpoint"),
    *("proxy_ca_certificate", "proxy_excludes", "root_certificate", "s3_express"),
    *("skip_signature", "sse_customer_key_base64", "virtual_hosted_style_request"),
}
_REFUSALS = {400, 403, 405, 501}
_COPIES_AT_ONCE = 8
_RENEWAL = timedelta(minutes=5)


class PartCopier:
    """Serves one bucket. Where it cannot, the engine sends the bytes itself."""

    def __init__(self, address: Address, settings: Settings) -> None:
        self._settings = settings
        self._known = known_to(address, settings) | settings.client_options
        self._is_refused = any(
            str(self._known.get(name, False)).lower() != "false" for name in _NOT_CARRIED_OVER
        )
        self._lock = threading.Lock()
        self._client: Any = None
        self._expires_at: datetime | None = None

    def start(
        self, target: Address, source: Address, tag: str, part_bytes: int, count: int
    ) -> CopiedUpload | None:
        if self._is_refused:
            return None
        upload = None
        try:
            upload = CopiedUpload(self._connect, _name_of(target), self._known)
            if upload.copy(_name_of(source), tag, part_bytes, count):
                started, upload = upload, None
                return started
            self._is_refused = True
        except ClientError as error:
            self._is_refused = error.response["ResponseMetadata"]["HTTPStatusCode"] in _REFUSALS
        except Exception:
            return None  # If the cause lasts, the ordinary upload meets it too, and reports it.
        finally:
            with suppress(Exception):
                if upload:
                    upload.abort()
        return None

    def _connect(self) -> Any:
        with self._lock:
            expires = self._expires_at and self._expires_at < datetime.now(UTC) + _RENEWAL
            if self._client is None or expires:
                provider, config = self._settings.credential_provider, self._settings.config
                keys: Any = provider() if provider else keys_without_token(config) or self._known
                self._client = _client_for(self._settings, self._known, keys)
                self._expires_at = keys.get("expires_at")
            return self._client


class CopiedUpload:
    def __init__(
        self, connect: Callable[[], Any], name: Mapping[str, str], known: Mapping[str, Any]
    ) -> None:
        self._connect = connect
        self._name = dict(name)
        if known.get("request_payer", "").lower() in ("true", "requester"):
            self._name["RequestPayer"] = "requester"
        created = connect().create_multipart_upload(**self._name, **_object_options(known))
        self._upload = self._name | {"UploadId": created["UploadId"]}
        self._tags: list[str] = []
        self._size_bytes = 0

    def copy(self, source: Mapping[str, str], tag: str, part_bytes: int, count: int) -> bool:
        """Returns whether the parts have the right size: a store may ignore the range."""
        client = self._connect()

        def copy_part(number: int) -> Any:
            return client.upload_part_copy(
                **self._upload,
                PartNumber=number,
                CopySource=dict(source),
                CopySourceIfMatch=tag,
                CopySourceRange=f"bytes={(number - 1) * part_bytes}-{number * part_bytes - 1}",
            )["CopyPartResult"]["ETag"]

        with ThreadPoolExecutor(_COPIES_AT_ONCE) as threads:
            self._tags = list(threads.map(copy_part, range(1, count + 1)))
        self._size_bytes = count * part_bytes
        pages = client.get_paginator("list_parts").paginate(**self._upload)
        return list(pages.search("Parts[].Size")) == [part_bytes] * count

    def add(self, content: bytes) -> None:
        number = len(self._tags) + 1
        part = self._connect().upload_part(**self._upload, PartNumber=number, Body=content)
        self._tags.append(part["ETag"])
        self._size_bytes += len(content)

    def complete(self) -> None:
        client = self._connect()
        parts = [{"PartNumber": at + 1, "ETag": tag} for at, tag in enumerate(self._tags)]
        try:
            client.complete_multipart_upload(**self._upload, MultipartUpload={"Parts": parts})
        except client.exceptions.NoSuchUpload:
            # After a lost reply, the retry finds no upload, because it is complete.
            if client.head_object(**self._name)["ContentLength"] != self._size_bytes:
                raise

    def abort(self) -> None:
        self._connect().abort_multipart_upload(**self._upload)


def _name_of(address: Address) -> dict[str, str]:
    return {"Bucket": address.base.partition("://")[2], "Key": address.key}


def _object_options(known: Mapping[str, Any]) -> dict[str, Any]:
    options = {
        "ContentType": known.get("default_content_type"),
        "ServerSideEncryption": known.get("server_side_encryption"),
        "SSEKMSKeyId": known.get("sse_kms_key_id"),
        "BucketKeyEnabled": known.get("sse_bucket_key_enabled", "").lower() == "true",
    }
    return {name: value for name, value in options.items() if value}


def _client_for(settings: Settings, known: Mapping[str, Any], keys: Mapping[str, Any]) -> Any:
    # Like obstore, it reads no profile and no file of keys, which could name another identity.
    files = dict.fromkeys(["config_file", "credentials_file"], (None, None, os.devnull, None))
    session = botocore.session.Session({"profile": (None, None, None, None), **files})
    for source in ["boto-config", "ec2-credentials-file"]:
        session.get_component("credential_provider").remove(source)
    proxy = known.get("proxy_url")
    config = Config(
        region_name=known.get("region") or known.get("default_region") or "us-east-1",
        s3={"addressing_style": "path"},
        proxies=proxy and {"http": proxy, "https": proxy},
        retries={"mode": "standard", "max_attempts": settings.retry_config["max_retries"]},
        max_pool_connections=8 * _COPIES_AT_ONCE,
        ignore_configured_endpoint_urls=True,
        request_checksum_calculation="when_required",
    )
    return session.create_client(
        "s3",
        endpoint_url=endpoint_of(known),
        aws_access_key_id=keys.get("access_key_id"),
        aws_secret_access_key=keys.get("secret_access_key"),
        aws_session_token=keys.get("session_token") or keys.get("token"),
        config=config,
    )
