"""Short names for the fixtures of our own pytest plugin."""

import pytest

pytest_plugins = ["pytester"]


@pytest.fixture(scope="session")
def engine_url(qpp_engine_url):
    return qpp_engine_url


@pytest.fixture
def client(qpp_plain_client):
    return qpp_plain_client


@pytest.fixture
def make_index(qpp_index):
    return qpp_index
