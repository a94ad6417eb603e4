"""The engine's requests to an object store, made through obstore. Any thread may make them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar
from urllib.parse import unquote

import obstore
from obstore import exceptions

from intarsia._cloud.clients import client_for, refuse_after_fork
from intarsia._cloud.options import check_location, parse_url
from intarsia._cloud.secrets import without_secrets
from intarsia.errors import IntarsiaError, StorageError

T = TypeVar("T")
Listed: TypeAlias = tuple[str, bool, int, int]
"""The URL, whether it is a folder, its size, and when it was written, in milliseconds."""

_PART_BYTES = 8 << 20


class ObjectStore:
    """Serves any bucket with one set of options, since a table's files may lie in several."""

    def __init__(self, location: str, options: Mapping[str, Any]) -> None:
        check_location(location)
        self._location = re.sub(r"/metadata(/[^/]*)?$", "", location.rstrip("/"))
        self._serves_ranges = True
        self.set_options(options)
        self._locate(location)  # Bad options are refused now.

    def set_options(self, options: Mapping[str, Any]) -> None:
        self._options = dict(options)
        self._clients: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return ObjectStore, (self._location, self._options)

    def get(
        self, url: str, span: tuple[int, int] | None, last_bytes: int | None, unless_tag: str
    ) -> tuple[Any, int, int, str] | None:
        """The bytes, their offset, the object's size and its tag."""

        def fetch(client: Any, key: str, options: Any) -> tuple[Any, int, int, str]:
            result = obstore.get(client, key, options=options)
            offset, meta = result.range[0], result.meta
            return result.bytes(), offset, meta["size"], meta["e_tag"] or ""

        def request(client: Any, key: str) -> tuple[Any, int, int, str] | None:
            try:
                if not self._serves_ranges or not (span or last_bytes):
                    return fetch(client, key, {"if_none_match": unless_tag} if unless_tag else {})
                return fetch(client, key, {"range": span or {"suffix": last_bytes}})
            except exceptions.NotModifiedError:
                return None
            except exceptions.NotSupportedError:
                if url.startswith("http") or not last_bytes:
                    self._serves_ranges = False
                    return fetch(client, key, {})
                size = obstore.head(client, key)["size"]  # Azure cannot count from the end.
                return fetch(
                    client, key, {"range": (max(0, size - last_bytes), size)} if size else {}
                )
            except exceptions.GenericError as error:
                # An empty object has no last bytes.
                is_about_range = "range" in str(error).lower().partition("debug source")[0]
                if last_bytes and is_about_range and obstore.head(client, key)["size"] == 0:
                    return fetch(client, key, {})
                raise

        return self._request("read", url, request)

    def head(self, url: str) -> tuple[int, int] | None:
        def request(client: Any, key: str) -> tuple[int, int] | None:
            # A bucket that is served over HTTP, and may not be listed, says 403 for 404.
            hidden = [exceptions.PermissionDeniedError] if url.startswith("http") else []
            with suppress(FileNotFoundError, *hidden):
                return _described("", obstore.head(client, key))[2:]
            return None

        return self._request("look at", url, request)

    def list_below(self, folder: str, after: str, before: str) -> list[Listed]:
        base = parse_url(folder).base

        def request(client: Any, key: str) -> list[Listed]:
            prefix = key and f"{key}/"
            found = []
            for chunk in obstore.list(
                client, key or None, offset=prefix + after if after else None
            ):
                for meta in chunk:
                    # Other tools leave an empty object with the folder's own name.
                    if not meta["path"].startswith(prefix):
                        continue
                    if not before or meta["path"] < prefix + before:
                        found.append(_described(base, meta))
                    elif not base.endswith("--x-s3"):  # Directory buckets list in no order.
                        return found
            return found

        return self._request("list", folder, request)

    def list_folder(self, folder: str) -> list[Listed]:
        base = parse_url(folder).base

        def request(client: Any, key: str) -> list[Listed]:
            listing = obstore.list_with_delimiter(client, key or None)
            files = [_described(base, meta) for meta in listing["objects"] if meta["path"] != key]
            return files + [(f"{base}/{name}", True, 0, 0) for name in listing["common_prefixes"]]

        return self._request("list", folder, request)

    def put(self, url: str, content: bytes) -> str:
        def request(client: Any, key: str) -> str:
            return obstore.put(client, key, content, use_multipart=False)["e_tag"] or ""

        return self._request("write", url, request)

    def put_if_absent(self, url: str, content: bytes) -> str | None:
        def request(client: Any, key: str) -> str | None:
            with suppress(exceptions.AlreadyExistsError):
                return obstore.put(client, key, content, mode="create")["e_tag"] or ""
            return None

        return self._request("create", url, request)

    def start_upload(self, url: str) -> Upload:
        def request(client: Any, key: str) -> Any:
            # One part is sent while the next is made. With more at once, the failure of one
            # would often show only in `close`, when the upload can no longer be aborted.
            return obstore.open_writer(client, key, buffer_size=_PART_BYTES, max_concurrency=1)

        writer = self._request("write", url, request)
        return Upload(writer, lambda step: self._request("write", url, lambda *_: step()))

    def delete(self, urls: list[str]) -> None:
        by_bucket: dict[str, list[str]] = {}
        for url in urls:
            by_bucket.setdefault(parse_url(url).base, []).append(url)
        for group in by_bucket.values():
            keys = [parse_url(url).key for url in group]
            self._request("delete", group[0], lambda client, _, keys=keys: _delete(client, keys))  # type: ignore[misc]

    def _locate(self, url: str) -> tuple[Any, str]:
        # The user's part of a web address is escaped, while a table's own paths are not.
        if url.startswith("http") and url.startswith(self._location):
            url = unquote(self._location) + url.removeprefix(self._location)
        address = parse_url(url)
        if (client := self._clients.get(address.base)) is None:
            client = self._clients[address.base] = client_for(address, self._options)
        return client, address.key

    def _request(self, action: str, url: str, request: Callable[[Any, str], T]) -> T:
        refuse_after_fork()
        try:
            return request(*self._locate(url))
        except IntarsiaError:
            raise
        except Exception as error:
            is_missing = isinstance(error, FileNotFoundError) and "NoSuchBucket" not in str(error)
            cause = without_secrets(str(error).partition("Debug source:")[0], self._options)
        # Outside the handler, so that the error has no context that could hold a credential.
        if is_missing:
            raise FileNotFoundError(f"Cannot {action} {url}: it does not exist.")
        raise StorageError(f"Cannot {action} {url}: {cause}", path=url)


class Upload:
    def __init__(self, writer: Any, run: Callable[[Callable[[], object]], object]) -> None:
        self._writer = writer
        self._run = run
        self._is_closing = False

    def add(self, content: bytes) -> None:
        self._run(lambda: self._writer.write(content))

    def complete(self) -> None:
        self._is_closing = True
        self._run(self._writer.close)

    def abort(self) -> None:
        # obstore aborts when a `with` block fails. Once it is closing, it cannot be told to.
        if not self._is_closing:
            self._run(lambda: self._writer.__exit__(StorageError, StorageError(), None))


def _described(base: str, meta: Any) -> Listed:
    modified_ms = round(meta["last_modified"].timestamp() * 1000)
    return f"{base}/{meta['path']}", False, meta["size"], modified_ms


def _delete(client: Any, keys: list[str]) -> None:
    try:
        obstore.delete(client, keys)
    except FileNotFoundError:
        # Some stores stop at the first that is missing.
        for key in keys:
            with suppress(FileNotFoundError):
                obstore.delete(client, key)
