"""Whether anything tells a broad shop query that finds accessories from one that finds the thing.

The two lists are model-labelled, from the titles of each query's top five hits in esci-mini.
"""

import re

import numpy as np
from sklearn.metrics import roc_auc_score

import qpp_search
from benchmarks.accuracy.build_profile import profile_without
from benchmarks.accuracy.data import EMBEDDER
from benchmarks.accuracy.table import Table
from qpp_search._model.embedder import load_embedder
from qpp_search.inputs._collection import read_collection, temporary_index

SHOP = "esci-mini"
_ACCESSORIES = """refrigerator iphone ipad laptop camera car truck mattress phone xbox playstation
airpods door shower pool curtains candle wine motorcycle knife coffee"""
_THINGS = """chair desk stroller lamp shoes dress headphones mug socks hat flashlight drill backpack
boots shampoo blanket pillow watch table"""
_ENGLISH = {"type": "text", "analyzer": "english"}
_PHRASE_END = re.compile(r"[,|(/]| [-\u2013] | (?:for|with|by|and|in|of) ")


def accessories(bench):
    lost = dict.fromkeys(_ACCESSORIES.split(), True) | dict.fromkeys(_THINGS.split(), False)
    records = read_collection(bench.data / "collections" / SHOP).records()
    mappings = {"properties": {"title": _ENGLISH, "text": _ENGLISH}}
    table, profile = Table("AUC for accessories"), profile_without(bench, SHOP)
    set_ups = {"Built in": {}} | {f"With the {name}": each for name, each in bench.models.items()}
    with temporary_index(bench.client, records, mappings=mappings) as index:
        for row, options in set_ups.items():
            with qpp_search.wrap(bench.client, profile=profile, deadline=None, **options) as client:
                found = {text: client.search(index=index, body=_body(text)) for text in lost}
            difficulty = [each["qpp"]["difficulty"] for each in found.values()]
            table.add(row, SHOP, roc_auc_score(list(lost.values()), difficulty))
    for row, cue in _CUES.items():
        titles = ([hit["_source"]["title"] for hit in r["hits"]["hits"]] for r in found.values())
        table.add(
            row,
            SHOP,
            roc_auc_score(list(lost.values()), list(map(cue, lost, titles, strict=False))),
        )
    return [table]


def _body(text):
    return {"query": {"multi_match": {"query": text, "fields": ["title^2", "text"]}}, "size": 5}


def _not_the_head(word, titles):
    """In English, a title's first phrase ends in the name of the thing."""
    heads = (_PHRASE_END.split(title.lower())[0].split()[-1:] for title in titles)
    return -np.mean([word.rstrip("s") in "".join(head) for head in heads])


def _after_for(word, titles):
    pattern = re.compile(rf"\b(?:for|compatible|fits)\b.*{word.rstrip('s')}", re.IGNORECASE)
    return np.mean([bool(pattern.search(title)) for title in titles])


def _nearer_to_accessories(word, titles):
    closeness = load_embedder(EMBEDDER)
    return np.mean(
        np.subtract(closeness(f"accessories for {word}", titles), closeness(word, titles))
    )


_CUES = {
    "The word does not end the title's first phrase": _not_the_head,
    'The word comes after "for", "compatible" or "fits"': _after_for,
    'The title is nearer to "accessories for" the word than to the word': _nearer_to_accessories,
}
