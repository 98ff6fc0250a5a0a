"""Checks the wrapper's values on a collection against a separate computation.

    python -m benchmarks.papers.exactness COLLECTION

Term counts come from `_analyze`, which the wrapper never calls, and the formulas are naive loops.
"""

import argparse
import copy
import statistics
from collections import Counter

from opensearchpy import OpenSearch
from scipy.stats import spearmanr

import qpp_search
from qpp_search._evaluation.metrics import metric_values
from qpp_search.inputs._collection import read_collection, temporary_index
from qpp_search.launcher import start_engine
from tests.support.texts import expected_values, match


def largest_errors(client, index, collection):
    counts = {}
    for document in collection.documents():
        reply = client.indices.analyze(body={"analyzer": "english", "text": document["text"]})
        counts[document["_id"]] = Counter(token["token"] for token in reply["tokens"])
    names = ["sigma@100", "sigma_max@1000", "phm1@10", "phmvar@10"]
    errors = dict.fromkeys(names, 0.0)
    with qpp_search.wrap(client, predictors=names, deadline=None) as wrapped:
        for text in collection.queries.values():
            body = match(text)
            before = copy.deepcopy(body)
            response, plain = (c.search(index=index, body=body) for c in (wrapped, client))
            block = response.pop("qpp")
            assert block["status"] == "ok" and body == before
            assert response | {"took": 0} == plain | {"took": 0}
            hits = client.search(index=index, body=match(text, size=1000, _source=False))["hits"][
                "hits"
            ]
            scores = [hit["_score"] for hit in hits]
            top = [counts[hit["_id"]] for hit in hits[:10]]
            expected = expected_values(scores, top, counts.values())
            expected["sigma_max@1000"] = max(map(deviation, prefixes(scores)))
            for name in names:
                errors[name] = max(errors[name], abs(block["predictors"][name] - expected[name]))
    return errors


def prefixes(scores):
    return (scores[:end] for end in range(1, len(scores) + 1))


def deviation(scores):
    mean = statistics.fmean(scores)
    return statistics.fmean([(score - mean) ** 2 for score in scores]) ** 0.5


def phmcomb_against_ap(client, index, collection):
    rankings, predicted = {}, {}
    with qpp_search.wrap(client, deadline=None) as wrapped:
        for key, text in collection.queries.items():
            response = wrapped.search(index=index, body=match(text, size=1000, _source=False))
            rankings[key] = [hit["_id"] for hit in response["hits"]["hits"]]
            predicted[key] = response["qpp"]["predictors"]["phmcomb@10"]
    actual = metric_values("AP", rankings, collection.judgments)
    return spearmanr([predicted[key] for key in actual], list(actual.values())).statistic


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("collection")
    collection = read_collection(parser.parse_args().collection)
    with start_engine() as url:
        client = OpenSearch(url, timeout=120)
        with temporary_index(
            client, collection.documents(), settings={"number_of_shards": 3}
        ) as index:
            errors = largest_errors(client, index, collection)
        print(f"3 shards, {len(collection.queries)} queries, responses and requests unchanged.")
        print("Largest errors:", ", ".join(f"{name} {error:.1e}" for name, error in errors.items()))
        with temporary_index(client, collection.documents()) as index:
            spearman = phmcomb_against_ap(client, index, collection)
        print(f"1 shard: Spearman of phmcomb@10 and AP {spearman:.3f}")


if __name__ == "__main__":
    main()
