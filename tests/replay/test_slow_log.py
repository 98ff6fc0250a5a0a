"""The made-up lines have the layouts that OpenSearch 3.5 and Elasticsearch 9.1 write."""

import json
from pathlib import Path

import pytest
from opensearchpy import OpenSearch

import qpp_search
from qpp_search.inputs._collection import temporary_index
from qpp_search.launcher import _conda, start_node
from qpp_search.launcher._versions import release
from tests.replay.conftest import DOCUMENTS, MAPPINGS
from tests.support.command_line import printed_json, refusal

ODD = 'a "hose"}], id[x] \\ é'


def plain(time, index, shard, phase, source, tag):
    return (
        f"[2025-03-01T{time}][WARN ][i.s.s.{phase}              ] [node-1] [{index}][{shard}] "
        "took[1.9ms], took_millis[1], total_hits[6 hits], stats[], search_type[QUERY_THEN_FETCH], "
        f"total_shards[2], source[{source}], id[{tag}], request_id[], "
    )


def classic(time, index, shard, phase, source, tag):
    start = {"type": "index_search_slowlog", "timestamp": f"2025-03-01T{time}+0000"}
    start |= {"component": f"i.s.s.{phase}", "message": f"[{index}][{shard}]", "took_millis": "1"}
    return json.dumps(start | {"search_type": "QUERY_THEN_FETCH", "source": source, "id": tag})


def ecs(time, index, shard, phase, source, tag):
    own = {"id": tag or None, "message": f"[{index}][{shard}]", "search_type": "QUERY_THEN_FETCH"}
    own |= {"source": json.dumps(source, ensure_ascii=False)[1:-1], "took_millis": 1}
    stamp = {"@timestamp": f"2025-03-01T{time.replace(',', '.')}Z"}
    named = {f"elasticsearch.slowlog.{key}": value for key, value in own.items()}
    return json.dumps(stamp | named | {"log.logger": f"index.search.slowlog.{phase}"})


layouts = pytest.mark.parametrize("layout", [plain, classic, ecs])


def compact(body):
    return json.dumps(body, separators=(",", ":"), ensure_ascii=False)


def match(text, field="text", **more):
    return compact({"query": {"match": {field: {"query": text, "operator": "OR"}}}, **more})


def logged(layout, index, source, time="09:00:00,000", tag="", shards=(0, 1)):
    parts = [(shard, phase) for phase in ("query", "fetch") for shard in shards]
    return [layout(time, index, shard, phase, source, tag) for shard, phase in parts]


def saved(name, *searches):
    Path(name).write_text("".join(f"{line}\n" for lines in searches for line in lines), "utf-8")
    return name


@layouts
def test_each_search_of_a_person_is_replayed_once(replayed, shop, layout):
    must = [{"match": {"text": ODD}}, {"match": {"owner": "ann"}}]
    with_aggregations = match("bird table", aggregations={"n": {"terms": {"field": "owner"}}})
    log = saved(
        "slow.log",
        logged(layout, shop, match("garden hose")),
        logged(layout, shop, match("garden hose"), "09:00:00,050"),
        logged(layout, shop, match("garden hose"), "09:00:00,060", tag="qpp-search/app"),
        logged(layout, shop, compact({"query": {"bool": {"must": must}}}), "09:00:01,000", "app"),
        logged(layout, shop, match("ann", field="owner"), "09:00:02,000"),
        logged(layout, shop, match("lawn seed", size=0), "09:00:03,000"),
        logged(layout, "payroll", match("ann"), "09:00:04,000"),
        logged(layout, shop, with_aggregations[:-12], "09:00:05,000"),
        logged(layout, shop, match("steel spade")[:-12], "09:00:06,000"),
        logged(layout, shop, match("garden hose"), "09:01:00,000", shards=[0]),
        logged(layout, shop, match("garden hose"), "09:02:00,000", shards=[1]),
        ["\tat a line of a stack trace"],
    )
    records, notes = replayed(log)
    assert [(each["timestamp"][11:], each["user_query"]) for each in records] == [
        ("09:00:00.000Z", "garden hose"),
        ("09:00:00.050Z", "garden hose"),
        ("09:00:01.000Z", ODD),
        ("09:00:05.000Z", "bird table"),
        ("09:01:00.000Z", "garden hose"),
        ("09:02:00.000Z", "garden hose"),
    ]
    assert "ann" not in Path("out.jsonl").read_text(encoding="utf-8")
    for note in ("own requests: 4.", "other indices: 4.", "cut short: 4.", "another kind: 1."):
        assert note in notes


def test_the_logs_of_several_nodes_and_layouts_are_merged(replayed, shop):
    def log(layout, shard):
        times = "09:00:00,000", "09:05:00,000"
        searches = (logged(layout, shop, match("hose"), time, shards=[shard]) for time in times)
        return saved(f"{layout.__name__}-{shard}.log", *searches)

    records, _ = replayed(*(log(layout, shard) for layout in (plain, classic) for shard in (0, 1)))
    assert len(records) == 2


def test_an_index_that_had_another_name_and_a_local_time(replayed, target):
    log = saved("slow.log", logged(plain, "shop-v1", match("hose")))
    assert "such as 'shop-v1'; give --logged-index" in refusal("replay", log, *target, "-o", "o")
    records, _ = replayed(log, "--logged-index", "shop-*", "--timezone", "Europe/Paris")
    assert [each["timestamp"] for each in records] == ["2025-03-01T08:00:00.000Z"]
    summary = printed_json("diagnose", log, *target, "--logged-index", "shop-*")
    assert summary["total"]["searches"] == 1


def test_other_lines_of_the_engine_are_never_queries(replayed, target, shop):
    start = "[2025-03-01T09:00:00,000][WARN ][i.i.s.index] [node-1] "
    indexing = [f'{start}[{shop}/uuid] took[1ms], took_millis[1], id[1], source[{{"text":"x"}}]']
    server = [json.dumps({"type": "server", "component": "o.o.n.Node", "message": "started"})]
    for others in (indexing, server):
        said = refusal("replay", saved("other.log", others), *target, "-o", "out.jsonl")
        assert "holds no queries, only lines of a slow log that are damaged" in said
        records, _ = replayed(saved("mixed.log", others * 40, logged(plain, shop, match("hose"))))
        assert [each["user_query"] for each in records] == ["hose"]


@pytest.mark.slow
def test_the_slow_log_of_a_real_engine(tmp_path):
    stock = next(_conda.installed(release(None)).glob("**/config/log4j2.properties"))
    phases = {f"search.slowlog.threshold.{phase}.warn": "0ms" for phase in ("query", "fetch")}
    with (
        start_node(
            settings={"cluster.search.request.slowlog.threshold.warn": "0ms"},
            files={"log4j2.properties": stock.read_text(encoding="utf-8")},
        ) as node,
        OpenSearch(node.url, timeout=60) as client,
        temporary_index(
            client, DOCUMENTS, mappings=MAPPINGS, settings=phases | {"number_of_shards": 3}
        ) as index,
    ):
        texts = ["garden hose", "garden hose", ODD]
        with qpp_search.wrap(client, deadline=None) as wrapped:
            for text in texts:
                wrapped.search(index=index, body=match(text))
            wrapped.search(index=index, body=match("ann", field="owner"))
        (settings,) = (each["settings"] for each in client.nodes.info()["nodes"].values())
        logs = list(Path(settings["path"]["logs"]).glob("*_index_search_slowlog.*"))
        assert sorted(log.suffix for log in logs) == [".json", ".log"]
        output = tmp_path / "out.jsonl"
        for log in logs:
            target = "--url", node.url, "--index", index, "--field", "text"
            printed_json("replay", log, *target, "-o", output)
            lines = output.read_text(encoding="utf-8").splitlines()
            assert [json.loads(line)["user_query"] for line in lines] == texts
