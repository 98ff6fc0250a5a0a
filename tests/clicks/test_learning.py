"""From clicks to labels, and `fit --clicks` on a real index."""

import random
from collections import Counter

import pytest

import qpp_search
from qpp_search._clicks.join import click_join
from qpp_search._model.profile import load_profile
from qpp_search._training.click_labels import click_labels
from qpp_search._training.clicked_queries import ClickedQuery, Visit, clicked_queries
from qpp_search.logs._reading import read_files
from tests.clicks.events import event, files, search
from tests.support.command_line import printed_json, refusal
from tests.support.texts import match

PAGE = tuple(f"doc-{place}" for place in range(10))


def visited(text, answer, searches=60, hits=PAGE):
    """Users look at each place less than at the one above, and click the answer if they see it."""
    draw, visits = random.Random(text), Counter()
    for _ in range(searches):
        chances = [(0.8 if place == answer else 0.03) * 0.75**place for place in range(10)]
        clicks = [(at, PAGE[at]) for at, chance in enumerate(chances) if draw.random() < chance]
        visits[Visit(hits, tuple(clicks))] += 1
    return ClickedQuery(text, visits)


def labelled(*special, today=None, hits=PAGE):
    """The quality and the weight of each special query, among ordinary ones."""
    queries = [*special, *(visited(f"query {n}", n % 12, hits=hits) for n in range(60))]
    labels = click_labels(queries, {query.text: PAGE for query in queries} | (today or {}))
    return labels.quality[: len(special)].tolist(), labels.weights[: len(special)].tolist()


def test_an_answer_low_on_the_page_is_told_from_none_although_few_see_it():
    (top, low, none), _ = labelled(*(visited(str(at), at, 300) for at in (0, 7, None)))
    assert top > 0.8 > low > 0.25 > none


def test_a_popular_query_counts_for_more_but_not_in_proportion():
    _, (once, often, always) = labelled(*(visited(str(n), 0, n) for n in (1, 30, 300)))
    assert once < 0.6 * often < often < always < 1.2 * often


def test_clicks_follow_a_hit_to_its_place_today():
    today = {"fell": PAGE[::-1], "rose": PAGE[5:] + PAGE[:5], "new": ["other"]}
    queries = visited("fell", 0), visited("rose", 5, 300), visited("new", 0)
    (fell, rose, _), weights = labelled(*queries, today=today)
    assert fell < 0.5 < rose
    assert weights[2] == 0


@pytest.mark.parametrize("hits", [None, tuple("abcdefghij")], ids=["unknown", "other-ids"])
def test_without_comparable_hits_the_positions_count(hits):
    assert labelled(visited("q", 2, hits=hits), hits=hits) == labelled(visited("q", 2))


def test_a_large_log_gives_a_sample_and_its_most_frequent_queries():
    texts = [*(f"text {n}" for n in range(200)), *["Popular", "popular "] * 9, "to [email]"]
    records = [search(f"s{number}", text) for number, text in enumerate(texts)]
    log, _, clicks = files([*records, search("x", "elsewhere", index="other")], [event("s0")])
    with click_join([clicks]) as join:
        join.add_searches(read_files([log]))
        few, every = (clicked_queries(join, "docs", limit) for limit in (4, 1000))
    assert sum(query.is_typical for query in few) == 4
    assert max(query.visits.total() for query in few) == 18
    assert len(every) == 201


@pytest.fixture
def shop(engine_url, make_index):
    """Each product has a number, and so does each query. Only short queries get their answer."""
    documents = [{"_id": str(n), "text": f"part p{n} for the model m{n % 7}"} for n in range(120)]
    index = make_index(documents, {"properties": {"text": {"type": "text"}}})
    return index, ("--url", engine_url, "--index", index, "--field", "text", "-o", "profile.json")


@pytest.mark.slow
def test_fit_learns_what_these_users_click_and_estimates_no_metric(client, shop):
    index, options = shop
    # Users click after vague queries and never after exact ones, against any usual expectation.
    exact, vague = "p{0} model m{1}", "part model m{1} x{0}"
    records, events = [], []
    for number in range(30):
        for form in (exact, vague):
            text = form.format(number, number % 7)
            hits = [h["_id"] for h in client.search(index=index, body=match(text))["hits"]["hits"]]
            names = [f"{text} {repeat}" for repeat in range(8)]
            records += [search(name, text, hits=hits, index=index) for name in names]
            events += [event(name, hits[0]) for name in names[:6] if form == vague]
    summary = printed_json("fit", *options, "--log", *files(records, events))
    assert (summary["queries"], summary["metric"]) == (60, None)
    assert summary["clicks"]["learned_from"] == summary["clicks"]["events"]["joined"] == 180
    assert summary["kendall"]["gain"] > 0.3
    assert load_profile("profile.json").name == summary["profile"]

    with qpp_search.wrap(client, profile="profile.json", deadline=None) as fitted:
        texts = exact.format(100, 2), vague.format(100, 2), "zzz"
        blocks = [fitted.search(index=index, body=match(text))["qpp"] for text in texts]
    assert blocks[0]["difficulty"] > blocks[1]["difficulty"]
    assert [block["expected"] for block in blocks] == [None] * 3


def test_too_few_clicks_leave_the_old_profile(folder, shop):
    (folder / "profile.json").write_text("old")
    arguments = files([search("a")], [event("a")])
    assert "too few clicks" in refusal("fit", *shop[1], "--log", *arguments)
    assert (folder / "profile.json").read_text() == "old"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "give --queries with their judgments, or --log"),
        ("--log a", "--log and --clicks together"),
        ("--clicks a", "--log and --clicks together"),
        ("--log a --clicks b --metric AP", "leave out --queries, --qrels and --metric"),
        ("--log a --clicks b --qrels c", "leave out --queries, --qrels and --metric"),
    ],
)
def test_options_that_do_not_go_together(words, cause):
    assert cause in refusal("fit", "--index", "i", "--field", "f", "-o", "p.json", *words.split())
