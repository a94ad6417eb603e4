"""The REST protocol, on SeaweedFS. That loses concurrent commits itself, so nothing races here."""

import pytest
from catalog_story import create_in, tell_story
from checks import rows
from proxy import DROP, DROP_REPLY, FAIL_AFTER, Proxy
from pyiceberg.catalog.rest import RestCatalog
from series import keyed, patch, readings

import intarsia

pytestmark = pytest.mark.servers


@pytest.fixture
def rest_proxy(seaweed):
    with Proxy(int(seaweed["uri"].rpartition(":")[2])) as proxy:
        yield proxy


@pytest.fixture
def rest(seaweed, rest_proxy):
    catalog = RestCatalog("rest", **seaweed | {"uri": rest_proxy.endpoint})
    catalog.create_namespace_if_not_exists("db")
    return catalog


@pytest.fixture
def table_name(name):
    return f"db.{abs(hash(name))}"


def at_next_commit(proxy, step):
    steps = [step]
    proxy.spoil = lambda request: steps.pop()() if request.method == "POST" and steps else None


def test_catalog_sees_every_commit(rest, table_name):
    tell_story(rest, table_name)


def test_server_checks_our_requirements(rest, rest_proxy, table_name):
    table = create_in(rest, table_name)
    rival = intarsia.Table.from_pyiceberg(rest.load_table(table_name))
    at_next_commit(rest_proxy, lambda: rival.append(readings([5])) and None)
    with pytest.raises(intarsia.ConflictError):
        patch(table, keyed([("a", 1)], temp=[0.5]))
    at_next_commit(rest_proxy, lambda: rival.append(readings([6])) and None)
    table.append(readings([7]))
    assert [r.status for r in rest_proxy.requests if r.method == "POST"].count(409) >= 2
    assert rows(rest.load_table(table_name).scan().to_arrow()) == rows(
        readings([0, 1, 2, 3, 5, 6, 7])
    )


@pytest.mark.parametrize("fate", [DROP_REPLY, FAIL_AFTER])
def test_commit_whose_reply_is_lost_is_found(rest, rest_proxy, table_name, fate):
    table = create_in(rest, table_name)
    at_next_commit(rest_proxy, lambda: fate)
    assert table.append(readings([5])).committed_version == 4
    assert rows(table) == rows(readings([0, 1, 2, 3, 5]))


@pytest.mark.parametrize("fate", [DROP, (504, b"")])
def test_commit_that_may_still_land_is_unknown(rest, rest_proxy, table_name, fate):
    table = create_in(rest, table_name)
    at_next_commit(rest_proxy, lambda: fate)
    with pytest.raises(intarsia.CommitUnknownError):
        table.append(readings([5]))
    assert table.refresh() == 3 and len(table.vacuum("0s").files) == 3
