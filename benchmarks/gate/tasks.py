"""The search tasks of the gate's benchmark: those it reports, and those it was designed on."""

import gzip
import json
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

REPORTED = (
    *("aws-docs", "dbpedia-names", "esci-mini", "msrd-movies", "recipe-mpr", "stackfaq"),
    *("crowdflower", "liveqa-med", "nfcorpus", "semeval-cqa", "stard-zh"),
)
DESIGN = (
    *("cranfield", "cisi", "cacm", "npl", "med"),
    *("scifact", "cosqa", "squad-dev", "climate-fever-sent"),
    *("arxiv-known", "arxiv-topic", "arxiv-related", "arxiv-sentences"),
    *("covidqa-long", "xquad-de", "xquad-ru", "xquad-ar", "xquad-zh"),
)
ANALYZERS = {"xquad-de": "german", "xquad-ru": "russian", "xquad-ar": "arabic"}
ANALYZERS |= dict.fromkeys(("xquad-zh", "stard-zh"), "cjk")
DOCUMENTS = 4000  # all that are relevant to the queries, and others at random
QUERIES = 100
PAPERS = 2500
SMALL = "small-"  # before a name: 15 of its queries and 40 of its documents


@dataclass
class Task:
    name: str
    documents: dict[str, dict[str, str]]
    queries: dict[str, str]
    judgments: dict[str, dict[str, int]]

    @property
    def analyzer(self) -> str:
        return ANALYZERS.get(self.name.removeprefix(SMALL), "english")


def load(data: Path, name: str) -> Task:
    if name.startswith(SMALL):
        return _small(load(data, name.removeprefix(SMALL)))
    texts, queries, judgments = (_arxiv if name.startswith("arxiv-") else _beir)(data, name)
    chosen = random.Random(0).sample(sorted(judgments), min(QUERIES, len(judgments)))
    relevant = {key for query in chosen for key, grade in judgments[query].items() if grade > 0}
    drawn = random.Random(0).sample(sorted(texts), len(texts))
    kept = set(sorted(drawn, key=lambda key: key not in relevant)[: max(DOCUMENTS, len(relevant))])
    return Task(
        name,
        {key: _titled(*parts) for key, parts in texts.items() if key in kept},
        {key: queries[key] for key in chosen},
        {key: judgments[key] for key in chosen},
    )


def _small(task):
    queries = dict(islice(task.queries.items(), 15))
    relevant = {key: [d for d, grade in task.judgments[key].items() if grade] for key in queries}
    others = random.Random(0).sample(sorted(task.documents), 40)
    kept = list(dict.fromkeys([d for found in relevant.values() for d in found[:2]] + others))[:40]
    judgments = {
        key: {d: g for d, g in task.judgments[key].items() if d in kept} for key in queries
    }
    return Task(SMALL + task.name, {key: task.documents[key] for key in kept}, queries, judgments)


def _titled(title, text):
    """A document with no title lends its opening, so that there is a main field to drop."""
    if title:
        return {"title": title, "text": text}
    cut = re.match(r"\s*(\S{1,20}\s+){8}|.{0,20}", text, re.DOTALL).end()
    return {"title": text[:cut], "text": text[cut:]}


def _rows(path, limit=None):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in islice(lines, limit)]


def _beir(data, name):
    folder = data / name
    texts = {row["_id"]: (row["title"], row["text"]) for row in _rows(folder / "corpus.jsonl.gz")}
    queries = {row["_id"]: row["text"] for row in _rows(folder / "queries.jsonl")}
    judgments = defaultdict(dict)
    for line in (folder / "qrels.tsv").read_text().splitlines()[1:]:
        query, document, grade = line.split("\t")
        judgments[query][document] = int(grade)
    if name == "squad-dev":  # XQuAD, used for design, translates some of these questions
        for row in _rows(data / "xquad-de" / "queries.jsonl"):
            judgments.pop(row["_id"], None)
    return texts, queries, judgments


def _arxiv(data, name):
    """Titles are kept out of the index. They give the queries and say what is relevant."""
    papers = _rows(data / "bulk-arxiv" / "corpus.jsonl.gz", PAPERS + 1000)
    indexed, others = papers[:PAPERS], papers[PAPERS:]
    texts = {paper["_id"]: ("", paper["text"]) for paper in indexed}
    holders = defaultdict(dict)
    for paper in indexed:
        for phrase in _phrases(paper["title"]):
            holders[phrase][paper["_id"]] = 1
    topics = {phrase: found for phrase, found in holders.items() if 4 <= len(found) <= 40}

    if name == "arxiv-known":  # the last four words of a title find its abstract
        queries = {paper["_id"]: " ".join(paper["title"].split()[-4:]) for paper in indexed}
        return texts, queries, {key: {key: 1} for key in queries}
    if name == "arxiv-topic":  # a phrase finds the papers that have it in their title
        return texts, {phrase: phrase for phrase in topics}, topics
    queries, judgments = {}, {}
    if name == "arxiv-related":  # a new title finds the papers whose titles share a phrase
        for paper in others:
            shared = [topics[phrase] for phrase in _phrases(paper["title"]) if phrase in topics]
            if len(shared) >= 2:
                queries[paper["_id"]] = paper["title"]
                judgments[paper["_id"]] = {key: 1 for found in shared for key in found}
        return texts, queries, judgments
    texts = {}
    for paper in indexed[:500]:  # a title finds the sentences of its abstract
        sentences = re.split(r"(?<=\.) (?=[A-Z])", paper["text"])
        found = {f"{paper['_id']}-{n}": ("", text) for n, text in enumerate(sentences)}
        texts |= found
        queries[paper["_id"]] = paper["title"].split(": ")[-1]
        judgments[paper["_id"]] = dict.fromkeys(found, 1)
    return texts, queries, judgments


def _phrases(title):
    pairs = pairwise(re.findall(r"[a-z]+", title.lower()))
    return sorted({" ".join(pair) for pair in pairs if not ENGLISH_STOP_WORDS.intersection(pair)})
