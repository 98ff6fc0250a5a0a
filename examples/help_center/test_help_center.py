"""Every test goes through the service's endpoint, as a user's browser would."""

import threading
from contextlib import closing
from functools import partial
from wsgiref.simple_server import make_server

import pytest
import requests
from help_center import HelpCenter, create_index

from qpp_search.regression import Endpoint
from qpp_search.testing import assert_easy, assert_finds, assert_hard


@pytest.fixture(scope="session")
def index(qpp_corpus, qpp_engine_url):
    return qpp_corpus("articles", build=partial(create_index, qpp_engine_url))


@pytest.fixture(scope="session")
def address(qpp_engine_url, index, tmp_path_factory):
    log = tmp_path_factory.mktemp("service") / "searches.jsonl"
    with (
        closing(HelpCenter(qpp_engine_url, index, log)) as application,
        make_server("127.0.0.1", 0, application) as server,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def ask(address, text):
    return requests.get(address, {"q": text}, timeout=60).json()


def test_a_common_question_is_easy(address, qpp_predictions):
    assert_finds(ask(address, "forgot my password")["articles"], "reset-password")
    (prediction,) = qpp_predictions
    assert_easy(prediction)


def test_a_typo_is_hard_until_the_second_try(address, qpp_predictions):
    answer = ask(address, "pasword resett")
    assert answer["strategy"] == "fuzzy"
    assert_finds(answer["articles"], "reset-password")
    assert_hard(qpp_predictions[0])
    assert_easy(qpp_predictions[1])


def test_a_question_we_do_not_cover_goes_to_support(address, qpp_predictions):
    assert ask(address, "order a pizza with extra cheese")["strategy"] == "contact_support"
    assert_hard(qpp_predictions[-1], signal="unmatched_terms")


def test_an_empty_question_is_refused(address):
    assert "error" in ask(address, " ")


def test_relevance_has_not_got_worse(qpp_baseline, address, index):
    search = Endpoint(address + "?q={{query}}", "articles[].id")
    qpp_baseline("baseline.json", index=index, queries="queries.txt", search=search)
