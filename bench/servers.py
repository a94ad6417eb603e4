"""MinIO, Ray and file systems that share blocks, for the benchmarks and the tests."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from unittest import mock

PROGRAMS = Path(__file__).parents[1] / ".venv/servers/bin"
BUCKET = "lake"


@dataclass(frozen=True)
class S3Server:
    port: int
    key: str
    secret: str

    @property
    def endpoint(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def options(self) -> dict[str, str]:
        return {
            "aws_endpoint_url": self.endpoint,
            "aws_access_key_id": self.key,
            "aws_secret_access_key": self.secret,
            "aws_region": "us-east-1",
            "aws_allow_http": "true",
        }

    @property
    def environment(self) -> dict[str, str]:
        return {name.upper(): value for name, value in self.options.items()}

    @property
    def pyiceberg_properties(self) -> dict[str, str]:
        return {
            "s3.endpoint": self.endpoint,
            "s3.access-key-id": self.key,
            "s3.secret-access-key": self.secret,
            "s3.region": "us-east-1",
        }


def free_ports(count: int) -> list[int]:
    with ExitStack() as sockets:
        held = [sockets.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def answers(port: int, path: str, statuses: Sequence[int] = (200,)) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", path)
        return connection.getresponse().status in statuses
    except OSError:
        return False
    finally:
        connection.close()


@contextmanager
def running(
    command: Sequence[object], log: Path, is_ready: Callable[[], bool], settings: Mapping[str, str]
) -> Iterator[None]:
    with log.open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, env={**os.environ, **settings}
        )
    try:
        deadline = time.monotonic() + 120
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def minio(folder: Path) -> Iterator[S3Server]:
    """Has the empty bucket `BUCKET`."""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    server = S3Server(*free_ports(1), secrets.token_hex(8), secrets.token_hex(16))
    (folder / "objects" / BUCKET).mkdir(parents=True)
    address = f"127.0.0.1:{server.port}"
    with running(
        [PROGRAMS / "minio", "server", "--address", address, folder / "objects"],
        folder / "minio.log",
        lambda: answers(server.port, "/minio/health/cluster"),
        {
            "MINIO_ROOT_USER": server.key,
            "MINIO_ROOT_PASSWORD": server.secret,
            "MINIO_PROMETHEUS_AUTH_TYPE": "public",
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        },
    ):
        yield server


def traffic_bytes(server: S3Server) -> tuple[float, float]:
    """What MinIO has received from its clients, and sent to them."""
    connection = HTTPConnection("127.0.0.1", server.port, timeout=5)
    connection.request("GET", "/minio/metrics/v3/api/requests")
    lines = connection.getresponse().read().decode().splitlines()
    received, sent = (
        sum(float(line.split()[-1]) for line in lines if line.startswith(name))
        for name in [f"minio_api_requests_traffic_{way}_bytes" for way in ("received", "sent")]
    )
    return received, sent


def can_mount(kind: str) -> bool:
    has_tools = os.geteuid() == 0 and shutil.which(f"mkfs.{kind}")
    return bool(has_tools) and Path("/dev/loop-control").exists()


@contextmanager
def file_system(kind: str, folder: Path, size_bytes: int) -> Iterator[Path]:
    """Mounts a new `xfs` or `btrfs`, which lies in a sparse file in the folder."""
    image, root = folder / f"{kind}.img", folder / kind
    root.mkdir()
    with image.open("wb") as file:
        file.truncate(size_bytes)
    subprocess.run([f"mkfs.{kind}", "-q", image], check=True, capture_output=True)
    subprocess.run(["mount", "-o", "loop", image, root], check=True)
    try:
        yield root
    finally:
        subprocess.run(["umount", "--lazy", root], check=True)
        image.unlink()


@contextmanager
def local_ray(workers: int = 2) -> Iterator[None]:
    # The first keeps every port on loopback, on any system.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray
    from ray._private.node import Node

    # Even with the dashboard and statistics off, this process asks the clouds' metadata services.
    with mock.patch.object(Node, "start_api_server"):
        ray.init(
            address="local",
            num_cpus=workers,
            num_gpus=0,
            include_dashboard=False,
            object_store_memory=128 << 20,
            log_to_driver=False,
            logging_level="ERROR",
        )
    try:
        yield
    finally:
        ray.shutdown()
