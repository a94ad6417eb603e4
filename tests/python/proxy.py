"""A loopback proxy in front of a loopback server. It records requests, and can spoil them."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

DROP_REPLY = "carry it out, then hang up"
FAIL_AFTER = "carry it out, then say 503"
FAIL = "say 503"
DROP = "hang up"


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]
    round_trip: int = 0
    status: int = 0
    span: range | None = None
    """Of the object's bytes that were sent back."""

    @property
    def path(self) -> str:
        return unquote(self.target.partition("?")[0])

    @property
    def is_commit(self) -> bool:
        return self.method == "PUT" and self.path.endswith(".metadata.json")


class Proxy(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, upstream_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream_port = upstream_port
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.spoil: Callable[[Request], str | tuple[int, bytes] | None] = lambda request: None
        """Returns a fate above, a reply of its own, or None. It may also change the headers."""
        self._lock = threading.Lock()
        self._is_counting = False
        self._round_trip = 1
        self._last_arrival = 0.0
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_) -> None:
        self.shutdown()
        self.socket.close()

    def handle_error(self, request, client_address) -> None:
        """Clients hang up on their own."""

    @contextmanager
    def counting(self) -> Iterator[list[Request]]:
        """Numbers round trips: requests are held until no more come, then answered together."""
        self.requests, self._round_trip, self._is_counting = [], 1, True
        yield self.requests
        self.requests, self._is_counting = [], False

    def admit(self, request: Request) -> None:
        with self._lock:
            self.requests.append(request)
            request.round_trip, self._last_arrival = self._round_trip, time.monotonic()
        while self._is_counting and self._round_trip == request.round_trip:
            time.sleep(0.02)
            with self._lock:
                is_quiet = time.monotonic() - self._last_arrival > 0.4
                if is_quiet and self._round_trip == request.round_trip:
                    self._round_trip += 1
        # What follows the commit point is not counted.
        self._is_counting = self._is_counting and not request.is_commit


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Request(self.command, self.path, {k.lower(): v for k, v in self.headers.items()})
        self.server.admit(request)
        fate = self.server.spoil(request)
        status, headers, content = 503, {}, b""
        if isinstance(fate, tuple):
            status, content = fate
        elif fate not in (FAIL, DROP):
            reply = self._forward(request, body)
            if fate != FAIL_AFTER:
                status, headers, content = reply
        if fate in (DROP, DROP_REPLY):
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        request.status = status
        if request.method == "GET" and status in (200, 206):
            first = int(headers.get("content-range", "bytes 0-").split()[1].partition("-")[0])
            request.span = range(first, first + len(content))
        if request.method != "HEAD" or "content-length" not in headers:
            headers["content-length"] = str(len(content))
        self.send_response_only(status)
        for name in headers.keys() - {"transfer-encoding", "connection"}:
            self.send_header(name, headers[name])
        self.end_headers()
        self.wfile.write(b"" if request.method == "HEAD" else content)

    def _forward(self, request: Request, body: bytes) -> tuple[int, dict[str, str], bytes]:
        upstream = HTTPConnection("127.0.0.1", self.server.upstream_port, timeout=60)
        try:
            upstream.request(request.method, request.target, body, request.headers)
            reply = upstream.getresponse()
            return reply.status, {k.lower(): v for k, v in reply.getheaders()}, reply.read()
        finally:
            upstream.close()

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *_) -> None:
        pass
