"""Logins, TLS and failures, against stub servers: the test engine has no security plugin."""

import socket
import ssl
import time
from base64 import b64encode

import pytest
import trustme

from tests.support.command_line import printed_json, refusal, run
from tests.support.stub_server import forward, stub_server

SEARCH = ("search", "--index", "docs", "--field", "text", "wing")
SECRET = "s3cr#t/p@ss"
BASIC = "Basic " + b64encode(f"ann:{SECRET}".encode()).decode()


def unauthorized(request):
    return 401, "Unauthorized"


@pytest.mark.parametrize(
    ("login", "words", "variables", "header"),
    [
        ("", ["--user", "ann", "--password", SECRET], {}, BASIC),
        ("", [], {"QPP_SEARCH_USER": "ann", "QPP_SEARCH_PASSWORD": SECRET}, BASIC),
        (f"ann:{SECRET}@", [], {}, BASIC),
        ("ann:s3cr%23t%2Fp%40ss@", [], {}, BASIC),
        ("", ["--api-key", "s3cr=="], {}, "ApiKey s3cr=="),
        ("", ["--api-key", "id:key"], {}, "ApiKey aWQ6a2V5"),
        ("", [], {"QPP_SEARCH_TOKEN": "s3cr\n"}, "Bearer s3cr"),
    ],
)
def test_a_login_is_sent_and_never_printed(login, words, variables, header):
    sent = []

    def answer(request):
        sent.append((request.headers["authorization"], request.path.partition("?")[0]))
        return unauthorized(request)

    with stub_server(answer) as url:
        address = url.replace("://", "://" + login) + "/prefix/"
        line = refusal(*SEARCH, *words, QPP_SEARCH_URL=address, **variables)
    assert sent == [(header, "/prefix/docs/_field_caps")]
    assert "refused the login" in line
    assert "s3cr" not in line


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--url", "ftp://ann:s3cr@127.0.0.1"], "--url must look like"),
        (["--url", "http://ann:s3cr"], "--url must look like"),
        (["--url", "http://"], "--url must look like"),
        (["--user", "ann"], "needs --password"),
        (["--password", "s3cr"], "needs --user"),
        (["--token", "s3cr", "--api-key", "s3cr"], "only one of"),
        (["--token", "s3cr\r\nx-admin: 1"], "no header can carry"),
    ],
)
def test_bad_options_are_refused_before_any_request(words, cause):
    with stub_server(unauthorized) as url:
        line = refusal(*SEARCH, *words, QPP_SEARCH_URL=url)
    assert cause in line
    assert "s3cr" not in line


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (200, "<html>Dashboards</html>", "not as OpenSearch or Elasticsearch does"),
        (200, {"hello": 1}, "not as OpenSearch or Elasticsearch does"),
        (404, "<html>Not found</html>", "status 404"),
        (502, "Bad gateway", "status 502"),
        (403, {"error": {"reason": "no permissions for [search]"}}, "no permissions for [search]"),
        (429, {"error": {"root_cause": [{"reason": "queue\nis full"}]}}, "queue is full"),
    ],
)
def test_what_the_server_says_becomes_one_sentence(status, body, cause):
    with stub_server(lambda request: (status, body)) as url:
        assert cause in refusal(*SEARCH, "--url", url)


def test_nothing_listening():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"127.0.0.1:{reserved.getsockname()[1]}"
        assert f"nothing answers at http://{url}" in refusal(*SEARCH, "--url", url)


def test_unknown_host(monkeypatch):
    def unknown(*arguments):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    assert "is unknown" in refusal(*SEARCH, "--url", "http://search.invalid")


def test_a_silent_server():
    with stub_server(lambda request: time.sleep(1)) as url:
        assert "did not answer in time" in refusal(*SEARCH, "--url", url, "--timeout", 0.05)


def test_tls(tmp_path):
    authority, ca, mine = trustme.CA(), tmp_path / "ca.pem", tmp_path / "me.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("ann").private_key_and_cert_chain_pem.write_to_path(mine)

    def server(name, verify=ssl.CERT_NONE):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name).configure_cert(context)
        authority.configure_trust(context)
        context.verify_mode = verify
        return stub_server(unauthorized, context)

    def outcome(url, *words):
        return refusal(*SEARCH, "--url", url, *words)

    reached = "refused the login"
    with server("127.0.0.1") as url:
        assert "not trusted; give --ca-cert" in outcome(url)
        assert reached in outcome(url, "--ca-cert", ca)
        assert reached in outcome(url, "--insecure")
        assert "put https://" in outcome(url.replace("https", "http"))
        assert "No such file" in outcome(url, "--ca-cert", tmp_path / "none.pem")
        assert "not valid PEM" in outcome(url, "--client-cert", __file__)
    with server("other.example") as url:
        assert "another host name" in outcome(url, "--ca-cert", ca)
    with server("127.0.0.1", ssl.CERT_REQUIRED) as url:
        assert "--client-cert" in outcome(url, "--ca-cert", ca)
        assert reached in outcome(url, "--ca-cert", ca, "--client-cert", mine)
    with stub_server(unauthorized) as url:
        assert "does not speak TLS" in outcome(url.replace("http", "https"))


def test_help_does_not_show_the_environments_secrets():
    result = run("search", "--help", QPP_SEARCH_PASSWORD=SECRET, QPP_SEARCH_URL=f"a:{SECRET}@b")
    assert "QPP_SEARCH_PASSWORD" in result.stdout
    assert SECRET not in result.output


def test_the_predictions_own_requests_use_the_same_login_and_certificates(
    tmp_path, client, make_index
):
    index = make_index([{"text": f"wing {word}"} for word in ("tip", "root load", "flap")])
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def guarded(request):
        allowed = request.headers["authorization"] == BASIC
        return forward(request, client) if allowed else unauthorized(request)

    with stub_server(guarded, context) as url:
        login = "--user", "ann", "--password", SECRET, "--ca-cert", tmp_path / "ca.pem"
        block = printed_json(*SEARCH, "--index", index, "--url", url, *login)["qpp"]
    assert block["status"] == "ok"
    assert block["predictors"]["phm1@10"] > 0
