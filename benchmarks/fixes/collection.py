"""The collections on which fixes are measured, each as one index."""

import random
import re
from collections import Counter
from contextlib import contextmanager
from typing import NamedTuple

from qpp_search.inputs._collection import read_collection, temporary_index

LONGEST_QUERY = 25  # words; with more, a fuzzy query passes the engine's limit on clauses


class Setting(NamedTuple):
    collection: str
    analyzer: str = "english"
    titles_only: bool = False

    def __str__(self):
        return f"{self.collection}{', titles' * self.titles_only} (`{self.analyzer}`)"


# The odds of an edit were fitted on the first list. Only the second is reported.
DESIGN = (
    Setting("esci-mini", "standard", titles_only=True),
    *(Setting(name, "standard") for name in ("msrd-movies", "dbpedia-names", "npl")),
    *map(Setting, ("esci-mini", "stackfaq", "cranfield", "scifact", "cosqa", "recipe-mpr")),
)
REPORTED = (
    Setting("crowdflower", "standard", titles_only=True),
    *map(Setting, ("crowdflower", "liveqa-med", "nfcorpus", "semeval-cqa", "covidqa-long")),
    Setting("xquad-de", "german"),
)
_SHINGLES = {"type": "shingle", "min_shingle_size": 2, "max_shingle_size": 3}
_ANALYSIS = {
    "analyzer": {"trigram": {"tokenizer": "standard", "filter": ["lowercase", "shingles"]}},
    "filter": {"shingles": _SHINGLES},
}


class Task:
    def __init__(self, data, setting, most):
        found = read_collection(data / "collections" / setting.collection)
        self.setting, self.judgments = setting, found.judgments
        self.draw = random.Random(str(setting))
        self.texts = {
            record["_id"]: f"{record['title']} {record['text'] * (not setting.titles_only)}".strip()
            for record in found.records()
        }
        usable = [
            (key, text)
            for key, text in sorted(found.queries.items())
            if key in self.judgments and 0 < len(text.split()) <= LONGEST_QUERY
        ]
        self.queries = dict(self.draw.sample(usable, min(most, len(usable))))
        words = (set(re.findall(r"\w+", text.lower())) for text in self.texts.values())
        self.frequency = Counter(word for each in words for word in each)
        self.common = {word for word, count in self.frequency.items() if count >= 3}

    @contextmanager
    def indexed(self, client):
        """With the subfield that the engine's manual gives its phrase suggester."""
        trigram = {"trigram": {"type": "text", "analyzer": "trigram"}}
        text = {"type": "text", "analyzer": self.setting.analyzer, "fields": trigram}
        with temporary_index(
            client,
            ({"_id": key, "text": each} for key, each in self.texts.items()),
            settings={"analysis": _ANALYSIS},
            mappings={"properties": {"text": text}},
        ) as name:
            yield name
