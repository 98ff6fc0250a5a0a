"""Where the app's own code adds credentials, extra requests run as the caller or not at all."""

import gzip
import hashlib
import itertools
import queue
import re
import threading
import time
from contextvars import ContextVar
from functools import partial
from types import SimpleNamespace

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from elastic_transport import AiohttpHttpNode, Urllib3HttpNode
from elasticsearch import AsyncElasticsearch, Elasticsearch
from opensearchpy import (
    AIOHttpConnection,
    AsyncHttpConnection,
    AsyncOpenSearch,
    OpenSearch,
    RequestsAWSV4SignerAuth,
    RequestsHttpConnection,
    Transport,
    Urllib3AWSV4SignerAuth,
    Urllib3HttpConnection,
)
from requests.auth import AuthBase, HTTPDigestAuth

import qpp_search
from tests.support.libraries import Library
from tests.support.texts import QUERIES, match

BODY = match(QUERIES[0])


USER = threading.local()


def token_for_urllib3(method, url, body):
    return {"Authorization": USER.name}


def token_for_requests(request):
    request.headers["Authorization"] = USER.name
    return request


class Tenanted(Transport):
    def perform_request(self, method, url, headers=None, **rest):
        return super().perform_request(method, url, headers={"authorization": USER.name}, **rest)


@pytest.mark.parametrize("mode", ["inline", "background"])
@pytest.mark.parametrize(
    "settings",
    [
        {"http_auth": token_for_urllib3},
        {"http_auth": token_for_requests, "connection_class": RequestsHttpConnection},
        {"transport_class": Tenanted},
    ],
    ids=["function", "requests", "subclass"],
)
def test_credentials_that_the_client_adds_for_each_caller(proxy, index, settings, mode):
    records = queue.Queue()
    options = {"mode": mode, "on_prediction": records.put, "deadline": None}
    ours = qpp_search.transport_class(settings.get("transport_class", Transport), **options)
    for wrapped in (
        qpp_search.wrap(OpenSearch(proxy.url, **settings), **options),
        OpenSearch(proxy.url, **settings | {"transport_class": ours}),
    ):
        for USER.name in ("ann", "bob"):
            proxy.seen.clear()
            wrapped.search(index=index, body=BODY)
            assert records.get(timeout=60)["qpp"]["status"] == "ok"
            assert {seen.headers["authorization"] for seen in proxy.seen} == {USER.name}
        assert qpp_search.counters(wrapped)["cache_hits"] == 0
        wrapped.close()


def test_a_signer_signs_each_of_our_requests(proxy, index):
    plain = OpenSearch(
        proxy.url, http_auth=lambda method, url, body: {"x-signed": url.split("?")[0]}
    )
    with qpp_search.wrap(plain, deadline=None) as wrapped:
        assert wrapped.search(index=index, body=BODY)["qpp"]["status"] == "ok"
    assert all(seen.headers["x-signed"] == proxy.url + seen.path for seen in proxy.seen)


class InThread:
    def __init__(self):
        self.local = threading.local()

    def set(self, name):
        self.local.name = name

    def get(self):
        return getattr(self.local, "name", "fallback")


STORES = {"thread-local": InThread, "context variable": lambda: ContextVar("u", default="fallback")}


def signature(user, method, path, body):
    signed = f"{user} {method} {path.partition('?')[0]} {body or b''!r}"
    return {"x-user": user, "x-signature": hashlib.sha256(signed.encode()).hexdigest()}


def sign(store):
    def signer(method, url, *rest, **named):
        body = named.get("body") if named else rest[-1]  # it varies with the connection
        return signature(store.get(), method, "/" + url.split("/", 3)[3], body)

    return signer


def sign_for_requests(store):
    class Signer(AuthBase):
        def __call__(self, request):
            request.headers.update(sign(store)(request.method, request.url, request.body))
            return request

    return Signer()


def adding_user(base, store):
    """A subclass that calls its base by name, so that no mix-in could get between the two."""

    def send(self, *given, headers=None, **rest):
        return base.perform_request(
            self, *given, headers={**(headers or {}), "x-user": store.get()}, **rest
        )

    return type("AddingUser", (base,), {"perform_request": send})


def signing_connection(store):
    class Signing(RequestsHttpConnection):
        def __init__(self, **settings):
            super().__init__(**settings)
            self.session.auth = sign_for_requests(store)

    return Signing


# A client for each way to choose the user, given the URL and where the user's name is kept.
SIGNERS = {
    "connection that signs": lambda url, store: OpenSearch(
        url, connection_class=signing_connection(store)
    ),
    "urllib3": lambda url, store: OpenSearch(url, http_auth=sign(store), http_compress=True),
    "requests": lambda url, store: OpenSearch(
        url, http_auth=sign_for_requests(store), connection_class=RequestsHttpConnection
    ),
    "async": lambda url, store: AsyncOpenSearch(
        url, http_auth=sign(store), connection_class=AsyncHttpConnection
    ),
    "elasticsearch": lambda url, store: Elasticsearch(
        url, http_auth=sign_for_requests(store), node_class="requests"
    ),
}
CONNECTIONS = {
    "connection": lambda url, store: OpenSearch(
        url, connection_class=adding_user(Urllib3HttpConnection, store)
    ),
    "async connection": lambda url, store: AsyncOpenSearch(
        url, connection_class=adding_user(AIOHttpConnection, store)
    ),
    "node": lambda url, store: Elasticsearch(url, node_class=adding_user(Urllib3HttpNode, store)),
    "async node": lambda url, store: AsyncElasticsearch(
        url, node_class=async_node(adding_user(AiohttpHttpNode, store))
    ),
}


def async_node(base):
    class Node(base):
        async def perform_request(self, *given, **rest):
            return await super().perform_request(*given, **rest)

    return Node


@pytest.fixture
def scored(proxy, index):
    """`scored(plain, **options)` wraps, and gives a function that searches and gives the block."""
    runner, records = Library("opensearch", proxy.url), queue.Queue()

    def gunzip(seen):
        if seen.headers.pop("content-encoding", None):
            seen.body = gzip.decompress(seen.body)

    def wrap(plain, **options):
        wrapped = qpp_search.wrap(plain, on_prediction=records.put, deadline=None, **options)
        runner.opened += [plain, wrapped]

        def search():
            proxy.seen.clear()
            runner.search(wrapped, index, BODY)
            return records.get(timeout=60)["qpp"]

        return search

    proxy.rule = gunzip
    yield wrap
    runner.close()


@pytest.mark.filterwarnings("ignore:.*http_auth.*:DeprecationWarning")
@pytest.mark.parametrize("mode", ["inline", "background"])
@pytest.mark.parametrize("kept_in", STORES)
@pytest.mark.parametrize("way", [*SIGNERS, *CONNECTIONS])
def test_the_apps_own_code_picks_the_user(scored, proxy, way, kept_in, mode):
    store = STORES[kept_in]()
    search = scored((SIGNERS | CONNECTIONS)[way](proxy.url, store), mode=mode)
    # A thread-local can be read only in its thread, where a sync subclass's request is not sent.
    readable = kept_in == "context variable" or (
        mode == "inline" and (way in SIGNERS or "async" in way)
    )
    counts = []
    for user in ("ann", "bob", "ann"):
        store.set(user)
        block = search()
        assert {seen.headers["x-user"] for seen in proxy.seen} == {user}
        for seen in proxy.extras() if "x-signature" in proxy.seen[0].headers else ():
            assert (
                signature(user, seen.method, seen.path, seen.body).items() <= seen.headers.items()
            )
        outcome = block["reason"] and block["reason"]["code"], block["hard"]
        assert outcome == ((None, False) if readable else ("unknown_caller", None))
        counts.append(len(proxy.extras()))
    assert counts[0] == counts[1] > counts[2] if readable else counts == [0, 0, 0]


def test_one_signed_users_refusal_is_not_anothers(scored, proxy):
    store = InThread()
    search = scored(OpenSearch(proxy.url, http_auth=sign(store)))
    proxy.rule = lambda seen: 403 if seen.extra and seen.headers["x-user"] == "ann" else None
    store.set("ann")
    assert search()["reason"]["code"] == "forbidden"
    store.set("bob")
    assert search()["status"] == "ok"


def test_a_task_that_changes_a_thread_local_meanwhile_lends_no_identity(scored, proxy):
    shared = SimpleNamespace(name="ann")  # as a thread-local is to the tasks of one loop
    search = scored(SIGNERS["async"](proxy.url, SimpleNamespace(get=lambda: shared.name)))
    proxy.rule = lambda seen: setattr(shared, "name", "bob") if not seen.extra else None
    assert search()["reason"]["code"] == "unknown_caller"
    assert {seen.headers["x-user"] for seen in proxy.seen} == {"ann"}


@pytest.mark.parametrize("mode", ["inline", "background"])
@pytest.mark.parametrize(
    ("signer", "connection"),
    [
        (Urllib3AWSV4SignerAuth, Urllib3HttpConnection),
        (RequestsAWSV4SignerAuth, RequestsHttpConnection),
    ],
    ids=["urllib3", "requests"],
)
def test_an_aws_signer_keeps_its_caches_from_second_to_second(
    scored, proxy, signer, connection, mode
):
    key = Credentials("AKIDEXAMPLE", "made-up")
    auth = signer(key, "eu-west-1")
    search = scored(OpenSearch(proxy.url, http_auth=auth, connection_class=connection), mode=mode)
    search()
    for seen in proxy.extras():
        given = dict(re.findall(r"(\w+)=([^,]+)", seen.headers["authorization"]))
        signed = {name: seen.headers[name] for name in given["SignedHeaders"].split(";")}
        request = AWSRequest(seen.method, proxy.url + seen.path, signed, seen.body, seen.params)
        request.context["timestamp"] = seen.headers["x-amz-date"]
        check = SigV4Auth(key, "es", "eu-west-1")
        to_sign = check.string_to_sign(request, check.canonical_request(request))
        assert check.signature(to_sign, request) == given["Signature"]
    time.sleep(1.01 - time.time() % 1)
    assert (search()["status"], proxy.extras()) == ("ok", [])


def test_a_signer_that_never_repeats_itself_shares_nothing(scored, proxy):
    nonces = itertools.count()
    plain = OpenSearch(proxy.url, http_auth=lambda *_: {"x-nonce": str(next(nonces))})
    for options, outcome in (
        ({}, ("ok", 1)),
        ({"mode": "background"}, ("error", 0)),
        ({"mode": "background", "single_user": True}, ("ok", 0)),
    ):
        search = scored(plain, **options)
        search()
        assert (search()["status"], len(proxy.extras("_mapping"))) == outcome


class Challenged(AuthBase):
    def __call__(self, request):
        request.register_hook("response", lambda response, **_: response)
        return request


def patched(url):
    plain = OpenSearch(url)
    plain.transport.perform_request = partial(plain.transport.perform_request)
    return plain


class ChoosingConnections(Transport):
    def get_connection(self):
        return super().get_connection()


@pytest.mark.parametrize(
    "make",
    [
        lambda url: OpenSearch(url, transport_class=adding_user(Transport, InThread())),
        lambda url: OpenSearch(url, transport_class=ChoosingConnections),
        lambda url: OpenSearch(
            url, http_auth=Challenged(), connection_class=RequestsHttpConnection
        ),
        patched,
    ],
    ids=["transport without super", "get_connection", "challenge", "patched transport"],
)
def test_where_the_caller_cannot_be_seen_nothing_is_sent_unless_we_are_told(scored, proxy, make):
    block = scored(make(proxy.url))()
    assert (block["reason"]["code"], block["hard"], proxy.extras()) == ("unknown_caller", None, [])
    assert scored(make(proxy.url), single_user=True)()["status"] == "ok"


def test_a_fixed_login_that_answers_challenges_is_one_user(scored, proxy):
    settings = {"http_auth": HTTPDigestAuth("a", "b"), "connection_class": RequestsHttpConnection}
    assert scored(OpenSearch(proxy.url, **settings))()["status"] == "ok"


def test_a_token_that_is_chosen_by_index_is_carried_along(scored, proxy, index):
    plain = OpenSearch(
        proxy.url, http_auth=lambda _, url, __: {"x-user": "tenant" if index in url else "admin"}
    )
    assert scored(plain)()["status"] == "ok"
    assert {seen.headers["x-user"] for seen in proxy.seen} == {"tenant"}


def test_a_subclass_that_changes_no_sending_is_no_obstacle(scored, proxy):
    class Plain(Urllib3HttpConnection):
        """It adds nothing."""

    USER.name = "ann"
    plain = OpenSearch(proxy.url, connection_class=Plain, http_auth=token_for_urllib3)
    assert scored(plain, mode="background")()["status"] == "ok"


def test_a_token_that_a_subclass_keeps_is_fetched_once_more(scored, proxy):
    class Keeping(Urllib3HttpConnection):
        token = None

        def perform_request(self, *given, headers=None, **rest):
            self.token = self.token or f"token {next(fetches)}"
            return super().perform_request(
                *given, headers={**(headers or {}), "x-token": self.token}, **rest
            )

    fetches = itertools.count()
    search = scored(OpenSearch(proxy.url, connection_class=Keeping))
    assert [search()["status"] for _ in range(3)] == ["ok"] * 3
    assert next(fetches) == 2


@pytest.mark.parametrize("kind", [Transport, Urllib3HttpConnection])
def test_a_patch_of_the_librarys_class_picks_the_user(scored, proxy, monkeypatch, kind):
    def send(self, *given, headers=None, **rest):
        return original(self, *given, headers={**(headers or {}), "x-user": store.get()}, **rest)

    original, store = kind.perform_request, InThread()
    monkeypatch.setattr(kind, "perform_request", send)
    store.set("ann")
    assert scored(OpenSearch(proxy.url))()["reason"]["code"] == "unknown_caller"
    assert not proxy.extras()


def set_header(plain, user):
    plain.transport.get_connection().headers["authorization"] = user


def set_session_auth(plain, user):
    plain.transport.get_connection().session.auth = (user, "secret")


def rebuild(plain, user):
    plain.transport.kwargs["http_auth"] = (user, "secret")
    del plain.transport.connection_pool
    plain.transport.set_connections(plain.transport.hosts)


@pytest.mark.parametrize("log_in", [set_header, set_session_auth, rebuild])
def test_a_login_that_is_changed_on_the_connection_is_followed(scored, proxy, log_in):
    connection = RequestsHttpConnection if log_in is set_session_auth else Urllib3HttpConnection
    plain = OpenSearch(proxy.url, http_auth=("service", "secret"), connection_class=connection)
    search, logins = scored(plain), []
    for user in ("ann", "bob"):
        log_in(plain, user)
        assert (search()["status"], len(proxy.extras("_mapping"))) == ("ok", 1)
        logins += {seen.headers["authorization"] for seen in proxy.seen}
    assert len(logins) == len(set(logins)) == 2
