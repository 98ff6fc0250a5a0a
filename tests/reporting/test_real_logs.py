"""The report on logs of real searches, in any mix and under any options."""

import json
import random
from datetime import datetime, timedelta

import pytest
from opensearchpy import OpenSearch

import qpp_search
from tests.support.command_line import printed_json, refusal, run
from tests.support.log_records import START, write_log
from tests.support.proxy import Proxy

TOOLS = [{"text": f"cordless drill {'with a case ' * n}model{n}"} for n in range(12)]
SPANS = [0, 0.002, 50, 7_000, 200_000, 2e6, 1e9]  # seconds
PERIODS = ["0.0001s", "1s", "20m", "1d", "2w", "999999w"]


def match(text, operator="or", **more):
    return {"query": {"match": {"text": {"query": text, "operator": operator}}}, **more}


@pytest.fixture
def index(make_index):
    return make_index([*TOOLS, {"text": "garden hose"}])


@pytest.fixture
def log_of(tmp_path):
    """Makes the searches, and gives the records that were logged."""

    def log_of(client, searches, **options):
        path = tmp_path / "wrapped.jsonl"
        path.unlink(missing_ok=True)
        with qpp_search.wrap(client, log=path, deadline=None, **options) as wrapped:
            for index, body in searches:
                wrapped.search(index=index, body=body)
        return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]

    return log_of


@pytest.fixture
def records(client, engine_url, make_index, index, log_of):
    other = make_index([{"text": "drill bits"}])
    bodies = [
        *map(match, ["cordless drill", "garden hose", "drill qwxzv", "qwxzv", "", "?!"]),
        match("qwxzv zzkkq drill", "and"),
        match("drill hose", "and"),
        match("drill", size=0),
        match("drill", sort=["_doc"]),
        {"query": {"match_all": {}}},
        {"query": {"match_none": {}}},
    ]
    searches = [(name, body) for name in (index, other, f"{index},{other}") for body in bodies]
    found = log_of(client, searches)
    few = searches[: len(bodies)]
    found += log_of(client, few, redact=lambda text: None) + log_of(client, few, sample=0)
    with Proxy(engine_url) as proxy:
        proxy.spoil(403, "_mtermvectors")
        found += log_of(OpenSearch(proxy.url), few)
    assert {"ok", "partial", "skipped"} <= {record["qpp"]["status"] for record in found}
    return found


def test_a_search_without_hits_blames_only_its_unknown_words(client, index, log_of, tmp_path):
    bodies = match("cordless drill"), match("qwxzv zzkkq drill", "and")
    log = write_log(tmp_path / "log.jsonl", log_of(client, [(index, body) for body in bodies]))
    found = printed_json("report", log, "-o", tmp_path / "page.html")
    assert [term["term"] for term in found["missing_terms"]] == ["qwxzv", "zzkkq"]


def drawn_log(rng, records):
    kinds = rng.sample(records, rng.choice([1, 2, 3, 8, len(records)]))
    span = rng.choice(SPANS)
    log = []
    for record in rng.choices(kinds, k=rng.choice([1, 2, 5, 150])):
        sent = START + timedelta(seconds=span * rng.random() ** rng.choice([1, 8]))
        log.append(record | {"timestamp": sent.isoformat(timespec="milliseconds")})
    return log


def drawn_limit(rng, times, default):
    if rng.random() < 0.6:
        return default
    return rng.choice(times) + timedelta(seconds=rng.choice([-1, 0, 0, 1]))


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
def test_any_log_gives_a_report_or_says_that_the_selection_is_empty(records, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(200):
        rng = random.Random(seed)
        log = drawn_log(rng, records)
        times = [datetime.fromisoformat(record["timestamp"]) for record in log]
        since = drawn_limit(rng, times, START.replace(year=1))
        until = drawn_limit(rng, times, START.replace(year=9999))
        words = ["report", write_log(tmp_path / "log.jsonl", log)]
        words += ["--since", since.isoformat(), "--until", until.isoformat()]
        words += ["--period", rng.choice(PERIODS)] * rng.randrange(2)
        words += ["--csv", "a.csv", "--quepid", "q.csv", "--workbench", "w.json"]
        words += ["-o", "page.html"] * (seed % 20 == 0)  # the charts are slow
        chosen = [r["qpp"] for r, sent in zip(log, times, strict=True) if since <= sent < until]
        if not chosen:
            assert "no searches in the time" in refusal(*words), seed
            continue
        as_json = seed % 3 > 0
        result = run(*words, *["--json"] * as_json)
        assert result.exit_code == 0, (seed, result.output)
        assert "Skipped" not in result.stderr, seed
        if not as_json:
            assert result.stdout.startswith(f"{len(chosen)} search"), seed
            continue
        found = json.loads(result.stdout)
        scored = [block for block in chosen if block["difficulty"] is not None]
        expected = len(chosen), len(scored), sum(block["hard"] for block in scored)
        assert tuple(found["total"][key] for key in ("searches", "scored", "hard")) == expected
        assert sum(step["searches"] for step in found["timeline"]["traffic"]) == len(chosen)
        assert sum(each["traffic"]["searches"] for each in found["indices"]) == len(chosen)
