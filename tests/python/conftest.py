import os
import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite(
    "catalog_story",
    "checks",
    "commands",
    "derived_model",
    "expression_judge",
    "judges",
    "series_judges",
    "series_model",
    "spark_judge",
)

from commands import exports, weather  # noqa: E402, F401
from other_engines import by_pyiceberg  # noqa: E402, F401
from series import create_series, readings  # noqa: E402
from stores import (  # noqa: E402, F401
    minio,
    minio_in_environment,
    proxy,
    seaweed,
    tables_folder,
    url,
)

import intarsia  # noqa: E402

# No client may find the developer's own account, or look for a cloud's metadata service.
for variable in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]:
    del os.environ[variable]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

# A shell starts background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--on-minio", action="store_true", help="Put the fixtures' tables on MinIO.")


@pytest.fixture
def root(tables_folder):  # noqa: F811
    """A place for a table."""
    return tables_folder / "table"


@pytest.fixture
def name(request):
    """A table name that no other test uses."""
    return "".join(letter if letter.isalnum() else "_" for letter in request.node.name)


@pytest.fixture
def series(root):
    """A time-series table at version 2 that holds readings(range(4)) in one file."""
    table = create_series(root)
    table.append(readings(range(4)))
    return table


@pytest.fixture
def catalog(tables_folder):  # noqa: F811
    return intarsia.FilesystemCatalog(tables_folder / "warehouse")


@pytest.fixture
def table_of(catalog):
    """Makes a plain Iceberg table with the first part's schema, and appends each part."""

    def create(*parts, **options):
        table = catalog.create_table("db", "t", parts[0].schema, **options)
        for part in parts:
            table.append(part)
        return table

    return create


@pytest.fixture(params=[2, 3], ids=["v2", "v3"])
def format_version(request):
    return request.param


@pytest.fixture(params=["copy-on-write", "merge-on-read"])
def delete_mode(request):
    return request.param


@pytest.fixture(params=["rewrite", "patch"])
def mode(request):
    return request.param


@pytest.fixture
def small_memory():
    intarsia.configure(memory_limit="4MiB")
    yield
    intarsia.configure(memory_limit=None)


@pytest.fixture(scope="session")
def judges(tmp_path_factory):
    from judges import DuckDb, Judges

    duckdb = DuckDb(tmp_path_factory.mktemp("duckdb"))
    yield Judges(duckdb)
    duckdb.close()


@pytest.fixture
def pyiceberg_catalog(request, tmp_path):
    """PyIceberg's SQL catalog, with the namespace `db`."""
    from pyiceberg.catalog.sql import SqlCatalog

    is_on_minio = request.config.getoption("--on-minio")
    s3 = request.getfixturevalue("minio").pyiceberg_properties if is_on_minio else {}
    with SqlCatalog(
        "theirs",
        uri=f"sqlite:///{tmp_path}/catalog.db",
        warehouse=f"file://{tmp_path}/theirs",
        **s3,
    ) as theirs:
        theirs.create_namespace("db")
        yield theirs


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from spark_judge import Spark

    engine = Spark(tmp_path_factory.mktemp("spark"))
    yield engine
    engine.close()


@pytest.fixture(scope="session")
def outside_data():
    """Tables and files that other people wrote, which are not part of the repository."""
    default = Path(__file__).parents[3] / "shared/data"
    folder = Path(os.environ.get("INTARSIA_OUTSIDE_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"no outside data at {folder}; set INTARSIA_OUTSIDE_DATA")
    return folder
