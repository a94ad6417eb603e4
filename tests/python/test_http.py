"""Reading a table from a web server, which cannot list."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

import pytest
from checks import folder_contents, rows
from commands import json_rows
from proxy import Proxy
from series import create_series, keyed, patch, readings

import intarsia


class WholeFiles(SimpleHTTPRequestHandler):
    def list_directory(self, path):
        self.send_error(403)

    def log_message(self, *_):
        pass


class Ranges(WholeFiles):
    def do_GET(self):
        if "Range" not in self.headers:
            return super().do_GET()
        try:
            with open(self.translate_path(self.path), "rb") as file:
                content = file.read()
        except FileNotFoundError:
            return self.send_error(404)
        first, last = self.headers["Range"].removeprefix("bytes=").split("-")
        span = range(len(content))[
            slice(int(first), int(last) + 1) if first else slice(-int(last), None)
        ]
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {span[0]}-{span[-1]}/{len(content)}")
        self.send_header("Content-Length", str(len(span)))
        self.end_headers()
        self.wfile.write(content[span.start : span.stop])


class Server(ThreadingHTTPServer):
    request_queue_size = 256


@pytest.fixture
def table(tmp_path):
    table = create_series(tmp_path / "my table", partition_by=["device"])
    table.append(readings(range(3), ["a", "b+c d"]))
    patch(table, keyed([("a", 2)], temp=[9.5]))
    table.delete_where("temp = 0", mode="merge-on-read")
    table.maintain(fold=False, optimize=False)
    return table


@pytest.fixture(params=[Ranges, WholeFiles])
def web(request, tmp_path):
    with Server(("127.0.0.1", 0), partial(request.param, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        with Proxy(server.server_port) as proxy:
            proxy.url = f"{proxy.endpoint}/{quote('my table')}"
            yield proxy
        server.shutdown()


def test_reads_give_what_they_give_on_the_disk(table, web):
    served = intarsia.TimeSeriesTable.open(web.url)
    assert served.version() == 4 and rows(served) == rows(table)
    assert served.latest() == table.latest() and served.coverage() == table.coverage()
    assert rows(served.scan(version=2)) == rows(table.scan(version=2))
    assert served.history() == table.history() and served.verify(deep=True).ok
    assert rows(intarsia.Table.open(f"{web.url}/metadata")) == rows(table)
    assert intarsia.Table.open(f"{web.url}/metadata/v2.metadata.json").version() == 2
    assert json_rows(f'sql "SELECT max(temp) AS t FROM w" --table w={web.url}') == [{"t": 9.5}]
    assert {request.method for request in web.requests} == {"GET", "HEAD"}


def test_newest_version_is_found_past_a_stale_hint(table, web, tmp_path):
    hint = tmp_path / "my table/metadata/version-hint.text"
    hint.write_text("1")
    served = intarsia.Table.open(web.url)
    assert served.version() == 4
    assert intarsia.metadata.find_latest_metadata(web.url).endswith("/v4.metadata.json")
    table.append(readings([5]))
    assert served.refresh() == 5 and rows(served.latest()) == rows(table.latest())
    hint.unlink()
    with pytest.raises(intarsia.TableNotFoundError, match="version-hint.text"):
        intarsia.Table.open(web.url)


@pytest.mark.parametrize("web", [Ranges], indirect=True)
def test_cold_latest_takes_two_round_trips(table, web):
    with web.counting() as requests:
        assert intarsia.TimeSeriesTable.open(web.url).latest() == table.latest()
    assert max(request.round_trip for request in requests) <= 2


@pytest.mark.parametrize("web", [Ranges], indirect=True)
def test_headers_go_to_no_other_server_that_the_table_names(table, web, tmp_path):
    newest = Path(table.metadata_location())
    metadata, expected = table.metadata(), rows(table)
    with Proxy(web.upstream_port) as other:
        for snapshot in metadata["snapshots"]:
            path = Path(snapshot["manifest-list"].removeprefix("file://"))
            snapshot["manifest-list"] = f"{other.endpoint}/{path.relative_to(tmp_path)}"
        newest.write_text(json.dumps(metadata))
        options = {"default_headers": {"Authorization": "Bearer ours"}}
        assert rows(intarsia.Table.open(web.url, storage_options=options)) == expected
    assert {request.headers.get("authorization") for request in web.requests} == {"Bearer ours"}
    assert {request.headers.get("authorization") for request in other.requests} == {None}


def test_writes_are_refused(table, web):
    before, served = folder_contents(table.root()), intarsia.Table.open(web.url)
    for call in [
        lambda: served.append(readings([5])),
        served.relocate,
        lambda: served.vacuum("0s", apply=True),
        lambda: create_series(f"{web.endpoint}/new"),
        intarsia.FilesystemCatalog(web.endpoint).list_namespaces,
    ]:
        with pytest.raises(intarsia.UnsupportedError, match="only read"):
            call()
    assert folder_contents(table.root()) == before
