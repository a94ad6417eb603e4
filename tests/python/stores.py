"""Tables on MinIO: the fixtures, and `--on-minio`, which moves the behaviour tests there."""

import json
import os
import pathlib
import secrets
import subprocess
import uuid
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from proxy import Proxy

from bench import servers


class Url(str):
    """Stands in for a `Path`. A test that asks more of it than `/` is one of the disk."""

    def __truediv__(self, name):
        return Url(f"{self}/{name}")

    def __getattr__(self, name):
        if not name.startswith("_") and hasattr(pathlib.Path, name):
            pytest.skip("it handles the table's files on the disk")
        raise AttributeError(name)


def bucket_of(server: servers.S3Server):
    """obstore's own client, to look at the objects without the code under test."""
    from obstore.store import S3Store

    config = {name: value for name, value in server.options.items() if name != "aws_allow_http"}
    return S3Store(servers.BUCKET, config=config, client_options={"allow_http": True})


def server_of_environment() -> servers.S3Server:
    port = int(os.environ["AWS_ENDPOINT_URL"].removeprefix("http://127.0.0.1:"))
    return servers.S3Server(
        port, os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
    )


def key_of(url: str) -> str:
    return url.removeprefix(f"s3://{servers.BUCKET}/")


def objects(server: servers.S3Server, folder: str) -> dict[str, str]:
    """The tag of each object below `folder`, by its path from there."""
    prefix = key_of(folder)
    found = bucket_of(server).list(prefix).collect()
    return {meta["path"].removeprefix(f"{prefix}/"): meta["e_tag"] for meta in found}


def _read_parquet(read, source, **options):
    """Given a URL, pyarrow would ask Amazon for the bucket's region."""
    if str(source).startswith("s3://"):
        source = pa.BufferReader(
            bytes(bucket_of(server_of_environment()).get(key_of(source)).bytes())
        )
    return read(source, **options)


def new_folder() -> Url:
    return Url(f"s3://{servers.BUCKET}/{uuid.uuid4().hex}")


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with servers.minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def url():
    """A place for a table on MinIO."""
    return str(new_folder() / "db/table")


@pytest.fixture
def proxy(minio):
    """In front of MinIO. Its `options` lead through it, and keep the waits for a retry short."""
    with Proxy(minio.port) as running:
        waits = {"retry_init_backoff_ms": 1, "retry_max_backoff_ms": 5}
        running.options = minio.options | waits | {"aws_endpoint_url": running.endpoint}
        yield running


@pytest.fixture
def minio_in_environment(minio, monkeypatch):
    for name, value in minio.environment.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def tables_folder(request, tmp_path, monkeypatch):
    """The folder for a test's tables."""
    if not request.config.getoption("--on-minio"):
        return tmp_path
    if request.node.get_closest_marker("disk"):
        pytest.skip("it handles the table's files on the disk")
    request.getfixturevalue("minio_in_environment")
    for name in ["read_table", "read_metadata", "ParquetFile"]:
        monkeypatch.setattr(pq, name, partial(_read_parquet, getattr(pq, name)))
    make_path = pathlib.Path.__new__

    # Such a path would find no files, and let the test pass with nothing checked.
    def refuse_url(cls, *parts, **options):
        if parts and str(parts[0]).startswith("s3:"):
            pytest.skip("it handles the table's files on the disk")
        return make_path(cls, *parts, **options)

    monkeypatch.setattr(pathlib.Path, "__new__", refuse_url)
    return new_folder()


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    """The properties of a PyIceberg client of SeaweedFS's REST catalog."""
    folder = tmp_path_factory.mktemp("seaweed")
    services = ["master", "volume", "filer", "s3"]
    names = [f"{service}.port{kind}" for service in services for kind in ["", ".grpc"]]
    ports = dict(zip([*names, "s3.port.iceberg"], servers.free_ports(9), strict=True))
    s3 = servers.S3Server(ports["s3.port"], secrets.token_hex(8), secrets.token_hex(16))
    keys = [{"accessKey": s3.key, "secretKey": s3.secret}]
    identity = {"name": "admin", "credentials": keys, "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    weed, rest_port = servers.PROGRAMS / "weed", ports["s3.port.iceberg"]
    command = [
        *(weed, "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=64"),
        *("-s3", f"-s3.config={folder}/s3.json"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]

    def is_ready():
        return servers.answers(rest_port, "/v1/config", [200, 401, 403])

    with servers.running(command, folder / "weed.log", is_ready, {}):
        master = f"-master=127.0.0.1:{ports['master.port']}.{ports['master.port.grpc']}"
        filer = f"-filer=127.0.0.1:{ports['filer.port']}.{ports['filer.port.grpc']}"
        create = f"s3tables.bucket -create -name {servers.BUCKET} -account 000000000000\n"
        subprocess.run(
            [weed, "shell", master, filer], input=create.encode(), check=True, timeout=60
        )
        rest = {"type": "rest", "uri": f"http://127.0.0.1:{rest_port}", "prefix": servers.BUCKET}
        yield rest | s3.pyiceberg_properties
