"""An object store behind a proxy that drops replies, says 503, or ignores conditions."""

import random
import re
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from checks import column, rows
from proxy import DROP, DROP_REPLY, FAIL, FAIL_AFTER
from series import create_numbered, create_series, keyed, numbered, patch, readings, stream
from stores import bucket_of, key_of, objects
from test_object_store import read_with_pyiceberg

import intarsia

pytestmark = pytest.mark.servers


@pytest.fixture
def table(proxy, url):
    table = create_series(url, storage_options=proxy.options)
    table.append(readings([0]))
    return table


def at_commits(*fates):
    left = list(fates)
    return lambda request: left.pop(0) if request.is_commit and left else None


@pytest.mark.parametrize("fate", [DROP_REPLY, FAIL_AFTER])
def test_commit_that_landed_is_ours_although_its_retry_finds_it_there(minio, proxy, table, fate):
    proxy.requests.clear()
    proxy.spoil = at_commits(fate)
    assert table.append(readings([1])).committed_version == 3
    assert [request.status for request in proxy.requests if request.is_commit][1:] == [412]
    assert rows(read_with_pyiceberg(minio, table)) == rows(readings([0, 1]))


def test_commit_whose_every_reply_is_lost_is_read_back(proxy, table):
    proxy.spoil = lambda request: DROP_REPLY if request.is_commit else None
    assert table.append(readings([1])).committed_version == 3
    assert rows(table) == rows(readings([0, 1]))


def test_rival_that_commits_between_two_tries_is_not_taken_for_us(minio, proxy, url, table):
    rivals = [intarsia.Table.open(url, storage_options=minio.options)]

    def let_rival_in(request):
        if request.is_commit and rivals:
            rivals.pop().append(readings([2]))
            return DROP

    proxy.spoil = let_rival_in
    assert table.append(readings([1])).committed_version == 4
    assert rows(table) == rows(readings([0, 1, 2]))


def test_rival_that_commits_while_a_creation_is_undone_keeps_its_table(minio, proxy, url):
    table = create_series(url, storage_options=proxy.options)
    rivals = [intarsia.Table.open(url, storage_options=minio.options)]

    def let_rival_in(request):
        if request.method in ("DELETE", "POST") and rivals:
            rivals.pop().append(readings([2]))

    proxy.spoil = let_rival_in
    assert not table._table.undo_create()
    assert rows(read_with_pyiceberg(minio, table)) == rows(readings([2]))


@pytest.mark.parametrize("lands", [True, False])
def test_outcome_that_cannot_be_read_back_is_unknown_and_nothing_is_deleted(
    minio, proxy, url, table, lands
):
    def go_dark(request):
        if request.is_commit:
            proxy.spoil = lambda request: FAIL
            return DROP_REPLY if lands else DROP

    proxy.spoil = go_dark
    with pytest.raises(intarsia.CommitUnknownError) as caught:
        table.append(readings([1]))
    assert (caught.value.version, table.version()) == (3, 2)
    assert sum(name.startswith("data/") for name in objects(minio, url)) == 2
    found = intarsia.Table.open(url, storage_options=minio.options)
    assert rows(found) == rows(readings([0, 1] if lands else [0]))


def test_failed_upload_changes_nothing(minio, proxy, url, table):
    before = objects(minio, url)
    proxy.spoil = lambda r: FAIL_AFTER if r.method == "PUT" and "/data/" in r.path else None
    with pytest.raises(intarsia.StorageError, match="503") as caught:
        table.append(readings([1]))
    assert caught.value.table_root == url and "/data/" in caught.value.path
    assert objects(minio, url) == before


def noise(count):
    return numbered(x=np.random.default_rng(0).random(count))


def upload_step(request):
    """A part's number, "complete" or "abort"; None if the request belongs to no upload."""
    if part := re.search(r"partNumber=(\d+)", request.target):
        return int(part[1])
    if "uploadId" in request.target:
        return "complete" if request.method == "POST" else "abort"


def aborts(proxy):
    return [request.status for request in proxy.requests if upload_step(request) == "abort"]


@pytest.mark.parametrize("step", [1, 2, 3, "complete"])
def test_upload_of_three_parts_that_fails_at_any_step_is_aborted(minio, proxy, url, step):
    table = create_numbered(url, storage_options=proxy.options)
    before = objects(minio, url)
    proxy.spoil = lambda request: FAIL if upload_step(request) == step else None
    with pytest.raises(intarsia.StorageError, match="503"):
        table.append(noise(2_200_000))
    assert aborts(proxy) == [204] and objects(minio, url) == before
    if step == "complete":
        assert set(map(upload_step, proxy.requests)) == {None, 1, 2, 3, "complete", "abort"}


def test_upload_whose_source_can_no_longer_be_read_is_aborted(minio, proxy, url):
    table = create_numbered(url, storage_options=proxy.options)
    table.append(noise(4_400_000))
    before = objects(minio, url)
    proxy.requests.clear()
    proxy.spoil = lambda request: (
        FAIL if request.method == "GET" and any(map(upload_step, proxy.requests)) else None
    )
    with pytest.raises(intarsia.StorageError):
        table.update_where("id = 0", {"x": 0.5})
    assert aborts(proxy) == [204] and objects(minio, url) == before


@pytest.mark.parametrize("fate", [DROP_REPLY, FAIL_AFTER])
def test_upload_that_was_completed_counts_although_its_retry_finds_none(minio, proxy, url, fate):
    table, data, fates = (
        create_numbered(url, storage_options=proxy.options),
        noise(1_200_000),
        [fate],
    )
    proxy.spoil = lambda r: fates.pop() if fates and upload_step(r) == "complete" else None
    table.append(data)
    assert [r.status for r in proxy.requests if upload_step(r) == "complete"][1:] == [404]
    assert read_with_pyiceberg(minio, table).columns == data.columns


def test_upload_that_the_store_has_forgotten_commits_nothing(minio, proxy, url):
    table = create_numbered(url, storage_options=proxy.options)
    before = objects(minio, url)
    proxy.spoil = lambda request: (404, b"") if upload_step(request) == "complete" else None
    with pytest.raises(intarsia.StorageError, match="Cannot write"):
        table.append(noise(1_200_000))
    assert objects(minio, url) == before


def test_racing_writers_on_a_flaky_store_lose_and_repeat_nothing(minio, proxy, url):
    create_numbered(url, storage_options=minio.options).append(numbered(0, x=[0]))
    dice = random.Random(1)
    proxy.spoil = lambda request: dice.choice([DROP, DROP_REPLY, FAIL, FAIL_AFTER, *[None] * 26])

    def write(writer):
        table = intarsia.Table.open(url, storage_options=proxy.options)
        for id in range(1 + writer, 19, 3):
            table.append(numbered(id, x=[0]))
            table.update_where(f"id = {id}", {"x": id}, mode=["rewrite", "patch"][id % 2])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))
    table = intarsia.Table.open(url, storage_options=proxy.options)
    assert table.version() == 2 + 2 * 18
    table.maintain()
    assert column(table, "x") == list(range(19)) and table.verify(deep=True).ok
    assert rows(read_with_pyiceberg(minio, table)) == rows(numbered(x=range(19)))


def test_table_that_is_made_again_during_a_write_is_left_alone(minio, url, table):
    def replace():
        catalog = intarsia.FilesystemCatalog(url.rsplit("/", 2)[0], storage_options=minio.options)
        catalog.drop_table("db", "table")
        create_series(url, storage_options=minio.options).append(readings([7]))

    with pytest.raises(intarsia.ConflictError, match="replaced"):
        table.append(stream(readings([1]), replace))
    found = intarsia.Table.open(url, storage_options=minio.options)
    assert found.version() == 2 and rows(found) == rows(readings([7]))


def ignoring_conditions(minio):
    """The header is signed, so the proxy cannot just leave it out."""

    def spoil(request):
        if request.method == "PUT" and request.headers.get("if-none-match"):
            bucket_of(minio).delete(request.path.removeprefix("/lake/"))

    return spoil


def test_store_that_ignores_the_condition_is_refused_before_any_work(minio, proxy, url, table):
    proxy.spoil = ignoring_conditions(minio)
    before = objects(minio, url)
    with pytest.raises(intarsia.UnsupportedError, match="If-None-Match"):
        create_series(f"{url}2", storage_options=proxy.options)
    assert objects(minio, f"{url}2") == {}
    reopened = intarsia.Table.open(url, storage_options=proxy.options)
    with pytest.raises(intarsia.UnsupportedError, match="If-None-Match"):
        reopened.append(stream(readings([1]), AssertionError("The source was read.")))
    assert objects(minio, url).items() <= before.items()
    assert rows(reopened) == rows(readings([0]))


def test_credentials_reach_neither_the_table_nor_errors(minio, proxy, url, table, caplog, capfd):
    patch(table, keyed([("a", 0)], temp=[1.5]))
    for name in objects(minio, url):
        content = bytes(bucket_of(minio).get(f"{key_of(url)}/{name}").bytes())
        assert minio.secret.encode() not in content and minio.key.encode() not in content

    # As S3 does, the store repeats the request that it could not verify.
    def echo(request):
        document = (
            f"<?xml?><Error><Code>SignatureDoesNotMatch</Code><Message>No key {minio.key}"
            f"</Message><CanonicalRequest>{request.headers}</CanonicalRequest></Error>"
        )
        return 403, document.encode()

    proxy.spoil = echo
    token = "a-session-token"
    with pytest.raises(intarsia.StorageError, match="403.*SignatureDoesNotMatch") as caught:
        intarsia.Table.open(url, storage_options=proxy.options | {"aws_session_token": token})
    error = caught.value
    shown = [
        *traceback.format_exception(error),
        repr(vars(error)),
        caplog.text,
        *capfd.readouterr(),
    ]
    for secret in [minio.key, minio.secret, token, "Signature="]:
        assert secret not in "".join([*shown, repr(table), str(table.info())])


def test_missing_bucket_and_missing_table_are_told_apart(minio, url):
    with pytest.raises(intarsia.TableNotFoundError):
        intarsia.Table.open(url, storage_options=minio.options)
    with pytest.raises(intarsia.StorageError, match="NoSuchBucket"):
        intarsia.Table.open("s3://no-bucket/table", storage_options=minio.options)
