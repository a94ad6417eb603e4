"""The engine's requests to an object store, made through obstore. Any thread may make them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar
from urllib.parse import unquote

import obstore
from obstore import exceptions

from intarsia._cloud import deferred_puts
from intarsia._cloud.clients import client_for, message_of, refuse_after_fork
from intarsia._cloud.options import (
    Address,
    check_location,
    parse_url,
    settings_for,
    without_headers,
)
from intarsia._cloud.secrets import without_secrets
from intarsia.errors import IntarsiaError, StorageError

if TYPE_CHECKING:
    from intarsia._cloud.part_copies import CopiedUpload, PartCopier

T = TypeVar("T")
Listed: TypeAlias = tuple[str, bool, int, int]
"""The URL, whether it is a folder, its size, and when it was written, in milliseconds."""
Part: TypeAlias = tuple[Any, int, int, str]
"""The bytes, their offset, the object's size and its tag."""

_PART_BYTES = 8 << 20
_THROTTLED = re.compile(r"\b(429|503) [A-Z]|SlowDown|TooManyRequests|[Rr]ateLimit")


class ObjectStore:
    """Serves any bucket with one set of options, since a table's files may lie in several."""

    def __init__(self, location: str, options: Mapping[str, Any]) -> None:
        check_location(location)
        self._location = re.sub(r"/metadata(/[^/]*)?$", "", location.rstrip("/"))
        self._serves_ranges = True
        self.set_options(options)
        self._locate(location)  # Bad options are refused now.

    @property
    def options(self) -> Mapping[str, Any]:
        return self._options

    def set_options(self, options: Mapping[str, Any]) -> None:
        # In this order, which `_client_of` relies on.
        self._options = dict(options)
        self._clients: dict[str, Any] = {}
        self._copiers: dict[str, PartCopier] = {}
        self._without_retries: ObjectStore | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return ObjectStore, (self._location, self._options)

    def get(
        self, url: str, span: tuple[int, int] | None, last_bytes: int | None, unless_tag: str
    ) -> Part | None:
        """None if the object still has `unless_tag`."""

        def request(client: Any, key: str) -> Part | None:
            try:
                if not self._serves_ranges or not (span or last_bytes):
                    return _fetch(client, key, {"if_none_match": unless_tag} if unless_tag else {})
                return _fetch(client, key, {"range": span or {"suffix": last_bytes}})
            except exceptions.NotModifiedError:
                return None
            except exceptions.NotSupportedError:
                if url.startswith("http") or not last_bytes:
                    self._serves_ranges = False
                    return _fetch(client, key, {})
                size = obstore.head(client, key)["size"]  # Azure cannot count from the end.
                end = {"range": (max(0, size - last_bytes), size)} if size else {}
                return _fetch(client, key, end)
            except exceptions.GenericError as error:
                # An empty object has no last bytes.
                is_about_range = "range" in message_of(error).lower()
                if last_bytes and is_about_range and obstore.head(client, key)["size"] == 0:
                    return _fetch(client, key, {})
                raise

        return self._request("read", url, request)

    def head(self, url: str) -> tuple[int, int] | None:
        """The size and the time of writing, or None if there is no such object."""

        def request(client: Any, key: str) -> tuple[int, int] | None:
            # A bucket that is served over HTTP, and may not be listed, says 403 for 404.
            hidden = [exceptions.PermissionDeniedError] if url.startswith("http") else []
            with suppress(FileNotFoundError, *hidden):
                meta = obstore.head(client, key)
                return meta["size"], _modified_ms(meta)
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

    def put_soon(self, url: str, content: bytes, afterwards: Callable[[], None]) -> str | None:
        """None if the store has asked us to slow down, and the write is put off."""
        tag = None

        def attempt() -> bool:
            nonlocal tag
            try:
                tag = self._impatient().put(url, content)
            except StorageError as error:
                if _THROTTLED.search(str(error).removeprefix(f"Cannot write {url}")):
                    return False
                tag = self.put(url, content)
            return True

        return tag if deferred_puts.put_soon(url, attempt, afterwards) else None

    def put_if_absent(self, url: str, content: bytes) -> str | None:
        def request(client: Any, key: str) -> str | None:
            with suppress(exceptions.AlreadyExistsError):
                return obstore.put(client, key, content, mode="create")["e_tag"] or ""
            return None

        return self._request("create", url, request)

    def start_upload(self, url: str) -> Upload:
        return Upload(partial(self._request, "write", url))

    def start_upload_from(
        self, url: str, source: str, tag: str, part_bytes: int, count: int
    ) -> ContinuedUpload | None:
        """None if the store has not copied the first `count` parts of `source`."""
        refuse_after_fork()
        target, origin, copiers = parse_url(url), parse_url(source), self._copiers
        if target.kind != "s3" or origin.kind != "s3" or not find_spec("botocore"):
            return None
        # Most calls never come here, and the import takes longer than they do.
        from intarsia._cloud.part_copies import PartCopier

        copier = PartCopier(target, settings_for(target, self._options))
        upload = copiers.setdefault(target.base, copier).start(
            target, origin, tag, part_bytes, count
        )
        if upload is None:
            return None
        return ContinuedUpload(upload, partial(self._request, "write", url))

    def delete(self, urls: list[str]) -> None:
        deferred_puts.cancel(urls)
        by_bucket: dict[str, list[str]] = {}
        for url in urls:
            by_bucket.setdefault(parse_url(url).base, []).append(url)
        for group in by_bucket.values():
            keys = [parse_url(url).key for url in group]
            self._request("delete", group[0], partial(_delete, keys))

    def _impatient(self) -> ObjectStore:
        options = {k: v for k, v in self._options.items() if not k.lower().endswith("max_retries")}
        store = self._without_retries or ObjectStore(self._location, options | {"max_retries": 0})
        self._without_retries = store
        return store

    def _locate(self, url: str) -> tuple[Any, str]:
        # The user's part of a web address is escaped, while a table's own paths are not.
        if url.startswith("http") and url.startswith(self._location):
            url = unquote(self._location) + url.removeprefix(self._location)
        address = parse_url(url)
        return self._client_of(address), address.key

    def _client_of(self, address: Address) -> Any:
        # Taken first, so that a client of old options is never filed among those of new ones.
        clients = self._clients
        if address.base not in clients:
            options = self._options
            # A table can name any server, and headers may hold the credentials of its own.
            if address.kind == "http" and address.base != parse_url(self._location).base:
                options = without_headers(options)
            clients[address.base] = client_for(address, options)
        return clients[address.base]

    def _request(self, action: str, url: str, request: Callable[[Any, str], T]) -> T:
        refuse_after_fork()
        try:
            return request(*self._locate(url))
        except IntarsiaError:
            raise
        except Exception as error:
            is_missing = isinstance(error, FileNotFoundError) and "NoSuchBucket" not in str(error)
            cause = without_secrets(message_of(error), self._options) + _advice_on(str(error))
        # Outside the handler, so that the error has no context that could hold a credential.
        if is_missing:
            raise FileNotFoundError(f"Cannot {action} {url}: it does not exist.")
        raise StorageError(f"Cannot {action} {url}: {cause}", path=url)


class Upload:
    """A new object, sent in parts. `request` makes a call with its client and key."""

    def __init__(self, request: Callable[[Callable[[Any, str], Any]], Any]) -> None:
        self._request = request
        # One part is sent while the next is made, which bounds the memory of each open file.
        self._writer = request(
            partial(obstore.open_writer, buffer_size=_PART_BYTES, max_concurrency=1)
        )
        self._size_bytes = 0

    def add(self, content: bytes) -> None:
        self._size_bytes += self._request(lambda *_: self._writer.write(content))

    def complete(self) -> None:
        """If the last part or the completion fails, obstore aborts the upload itself."""

        def close(client: Any, key: str) -> None:
            try:
                self._writer.close()
            except FileNotFoundError:
                # After a lost reply, the retry finds no upload, because it is complete.
                if obstore.head(client, key)["size"] != self._size_bytes:
                    raise

        self._request(close)

    def abort(self) -> None:
        def leave(*_: object) -> None:
            # obstore has no call for it, but aborts when a `with` block fails.
            if not self._writer.closed():
                self._writer.__exit__(StorageError, StorageError(), None)

        self._request(leave)


class ContinuedUpload:
    """The rest of an upload that began with copies. `request` words its errors like any other."""

    def __init__(self, upload: CopiedUpload, request: Callable[[Callable[..., Any]], Any]) -> None:
        self._upload = upload
        self._request = request

    def add(self, content: bytes) -> None:
        self._request(lambda *_: self._upload.add(content))

    def complete(self) -> None:
        self._request(lambda *_: self._upload.complete())

    def abort(self) -> None:
        self._request(lambda *_: self._upload.abort())


def _advice_on(failure: str) -> str:
    if "empty path segment" in failure:
        return (
            " A key there has two slashes in a row, which this client cannot address. Move or "
            "delete that object with the store's own tools."
        )
    if re.search(r"configured region|PermanentRedirect|AuthorizationHeaderMalformed", failure):
        named = re.search(r"<Region>([\w-]+)<|expecting '([\w-]+)'", failure)
        region = f" to {named[1] or named[2]}" if named else ""
        return (
            f" The bucket seems to be in another region. Set the storage option aws_region{region}."
        )
    return ""


def _fetch(client: Any, key: str, options: Any) -> Part:
    result = obstore.get(client, key, options=options)
    offset, meta = result.range[0], result.meta
    return result.bytes(), offset, meta["size"], meta["e_tag"] or ""


def _modified_ms(meta: Any) -> int:
    return round(float(meta["last_modified"].timestamp()) * 1000)


def _described(base: str, meta: Any) -> Listed:
    return f"{base}/{meta['path']}", False, meta["size"], _modified_ms(meta)


def _delete(keys: list[str], client: Any, _first_key: str) -> None:
    try:
        obstore.delete(client, keys)
    except FileNotFoundError:
        # Some stores stop at the first that is missing.
        for key in keys:
            with suppress(FileNotFoundError):
                obstore.delete(client, key)
