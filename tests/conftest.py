"""Short names for the fixtures of our own pytest plugin, and clients behind a proxy."""

import os
import signal

import pytest

from tests.support.libraries import CLASSES, Library
from tests.support.proxy import Proxy

pytest_plugins = ["pytester"]

# A shell's background job ignores Ctrl-C, and so would the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The hub's HTTP library overflows on a time-out of over 24 days, as some mirrors ask for.
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT", 0)) > 86_400:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "86400"


@pytest.fixture(scope="session")
def engine_url(qpp_engine_url):
    return qpp_engine_url


@pytest.fixture
def client(qpp_plain_client):
    return qpp_plain_client


@pytest.fixture
def make_index(qpp_index):
    return qpp_index


@pytest.fixture
def proxy(engine_url):
    with Proxy(engine_url) as server:
        yield server


@pytest.fixture(params=CLASSES)
def library(request, proxy):
    made = Library(request.param, proxy.url)
    yield made
    proxy.stopped.set()
    made.close()
