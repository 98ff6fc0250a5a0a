"""The examples, with the real clients of other languages, nginx and promtool."""

import json
import os
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.proxy.running import ask, connect, metric, samples, until
from tests.proxy.tools import EXAMPLES, find_tool, nginx
from tests.support.texts import MAPPINGS, QUERIES, documents, match

CLIENTS = {  # the tool, the folder and the command
    "curl": ("curl", ".", "bash search.sh {}"),
    "javascript": ("node", "javascript", "npm install --no-audit --no-fund && node search.js {}"),
    "go": ("go", "go", "go run . {}"),
    "java": ("mvn", "java", "mvn --batch-mode --quiet compile exec:java -Dexec.args='{}'"),
}


def need(tool):
    if not find_tool(tool):
        outcome = pytest.fail if os.environ.get("QPP_SEARCH_TEST_REQUIRE_TOOLS") else pytest.skip
        outcome(f"{tool} is not installed")


def output_of(command, **settings):
    ran = subprocess.run(command, capture_output=True, text=True, **settings)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.mark.proxy_tools
@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_indexes_searches_and_reads_the_difficulty(
    start, engine_url, make_index, tmp_path, name
):
    tool, folder, command = CLIENTS[name]
    need(tool)
    others = [{"_id": f"other-{each['_id']}", "text": each["text"]} for each in documents(50)]
    index, records = make_index(others, MAPPINGS), []
    url = start(engine_url, on_prediction=records.append)
    copy = shutil.copytree(EXAMPLES / folder, tmp_path / "example")
    printed = output_of(command.format(f"{url} {index}"), shell=True, cwd=copy)
    (record,) = records
    assert (record["query_id"], record["query_response_hit_ids"]) == ("q-17", ["1"])
    assert float(printed.split()[-1]) == record["qpp"]["difficulty"]
    assert metric(url, "qpp_requests_total", kind="other", code="2xx") >= 1


def test_the_manual_shows_lines_of_the_examples():
    page = (EXAMPLES.parents[1] / "docs" / "proxy.md").read_text()
    shown = re.findall(r"\]\(\.\./examples/proxy/(\S+)\).*:\n\n((?:    .*\n)+)", page)
    assert {Path(name).suffix for name, _ in shown} == {".js", ".go", ".java"}
    for name, lines in shown:
        source = list(map(str.strip, (EXAMPLES / name).read_text().splitlines()))
        assert [line for line in lines.splitlines() if line.strip() not in source] == []


@pytest.mark.proxy_tools
def test_nginx_mirrors_searches_and_no_write(start, proxy, make_index):
    need("nginx")
    index, records = make_index(documents(), MAPPINGS), []
    mirror = start(proxy.url, mirror=True, on_prediction=records.append)
    with nginx(proxy.url, mirror) as url:
        assert ask(url, "POST", f"/{index}/_doc", {"text": "new"}).status == 201
        assert ask(url, "PUT", f"/{index}/_doc/_search", {"text": "odd"}).status == 201
        told = {"x-qpp-query-id": "q-1", "authorization": "Basic eDp5"}
        reply = ask(url, "POST", f"/{index}/_search?size=3", match(QUERIES[0]), told)
        (record,) = until(lambda: records)
    assert "qpp" not in reply.json
    assert (record["query_id"], record["qpp"]["status"]) == ("q-1", "ok")
    assert len(record["query_response_hit_ids"]) == len(reply.json["hits"]["hits"]) == 3
    sent = [seen.endpoint for seen in proxy.seen if not seen.extra]
    assert sent == ["_doc", "_doc", "_search", "_search"]
    assert {seen.headers["authorization"] for seen in proxy.extras()} == {"Basic eDp5"}


@pytest.mark.proxy_tools
def test_nginx_serves_searches_while_the_mirror_hangs(engine_url, index, upstream):
    need("nginx")
    upstream.reply = upstream.wait_for_hang_up
    with nginx(engine_url, upstream.url) as url, closing(connect(url)) as connection:
        for _ in range(3):
            connection.request("GET", f"/{index}/_search?q=flutter")
            assert len(json.load(connection.getresponse())["hits"]["hits"]) == 10
        until(lambda: len(upstream.arrivals) == 3)


@pytest.mark.proxy_tools
def test_promtool_accepts_the_metrics_and_the_alerts(start, engine_url, index):
    need("promtool")
    url, rules = start(engine_url), EXAMPLES / "alerts.yml"
    ask(url, "POST", f"/{index}/_search", match("zzzz"))
    ask(url, "GET", "/_qpp/other")
    page = ask(url, "GET", "/_qpp/metrics").body.decode()
    output_of(["promtool", "check", "metrics"], input=page)
    assert "4 rules found" in output_of(["promtool", "check", "rules", rules])
    output_of(["promtool", "test", "rules", Path(__file__).with_name("alerts_test.yml")])
    assert set(re.findall(r"qpp_\w+", rules.read_text())) <= {each.name for each in samples(url)}
