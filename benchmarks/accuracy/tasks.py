"""The searches that the built-in profile learns from and is tested on."""

import random
import re
import string
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from qpp_search._demo.corpus import stdlib_documents
from qpp_search.inputs._collection import read_collection

FIFTEEN = (
    "cranfield", "cisi", "cacm", "npl", "med", "scifact", "cosqa", "squad-dev",
    "climate-fever-sent", "aws-docs", "dbpedia-names", "esci-mini", "msrd-movies", "recipe-mpr",
    "stackfaq",
)  # fmt: skip
LONG = "covidqa-long"
UNANSWERABLE = "squad2-dev"  # half of its questions only look answerable
# Made from bulk-arxiv: which field of a paper is indexed, and what a query seeks.
DERIVED = {
    "arxiv-known": ("text", "abstract"),
    "arxiv-match": ("title", "title"),
    "arxiv-topic": ("text", "topic"),
    "arxiv-titles": ("title", "topic"),
}
# Never trained on, and never looked at while the model was designed.
UNTOUCHED = ("crowdflower", "liveqa-med", "nfcorpus", "semeval-cqa")
# Never trained on either: code, and other languages. By their analyzers.
UNUSUAL = {
    "stdlib": "english",
    "xquad-de": "german",
    "xquad-ru": "russian",
    "xquad-ar": "arabic",
    "xquad-zh": "cjk",
    "stard-zh": "cjk",
}
TESTED = 250  # queries of each collection; training reads up to TRAINED
TRAINED = 600
_FILLER = """a an and are as at be but by for from if in into is it no not of on or such that the
their then there these they this through to towards using via was will with"""
FILLER = set(_FILLER.split())


def words(text):
    return re.findall(r"[a-z0-9]+", text.lower())


@dataclass
class Task:
    name: str
    documents: dict[str, str]
    queries: dict[str, str]  # shuffled
    judgments: dict[str, dict[str, float]]
    titles: list[str] = field(default_factory=list)

    @cached_property
    def frequency(self):
        return Counter(
            word for text in self.documents.values() for word in set(words(text)) - FILLER
        )


@dataclass
class Search:
    text: str
    query: dict
    judged_as: str | None = None  # the query whose judgments apply
    source: str | None = None  # the collection that an off-topic query came from


def load_task(data: Path, name: str) -> Task:
    if name in DERIVED:
        return _derived(data, name)
    if name == "stdlib":  # a function's name seeks its docstring
        entries = stdlib_documents()
        queries = _sample({entry["_id"]: entry["title"] for entry in entries})
        documents = {entry["_id"]: entry["text"] for entry in entries}
        return Task(name, documents, queries, {key: {key: 1} for key in queries})
    collection = read_collection(data / "collections" / name)
    documents = {record["_id"]: record["text"] for record in collection.documents()}
    titles = sorted({record["title"] for record in collection.records()} - {""})
    return Task(name, documents, _sample(collection.queries), collection.judgments, titles)


def _sample(queries):
    names = sorted(queries)
    random.Random(0).shuffle(names)
    return {name: queries[name] for name in names[:TRAINED]}


def _derived(data, name):
    """Short queries and short documents, which most collections lack. A rule sets relevance."""
    papers = list(read_collection(data / "collections" / "bulk-arxiv").records())
    draw = random.Random(name)
    shown, sought = DERIVED[name]
    papers = draw.sample(papers, 12_000)
    hidden = "title" if shown == "text" else "text"
    holders = defaultdict(set)
    for paper in papers:
        for word in words(paper[hidden]):
            holders[word.rstrip("s")].add(paper["_id"])

    def phrase(paper, shortest, longest):
        kept = [word for word in words(paper["title"]) if word not in FILLER]
        length = draw.randint(shortest, longest)
        start = draw.randint(0, max(0, len(kept) - length))
        return kept[start : start + length]

    queries, judgments = {}, {}
    for paper in papers:
        relevant = {paper["_id"]}
        if sought == "abstract":  # part of a title seeks its abstract
            query = phrase(paper, 3, 7)
        elif sought == "title":  # a line of an abstract seeks its title
            query = draw.choice(paper["text"].split(". ")[:4]).split()[: draw.randint(6, 20)]
        else:  # a phrase seeks all papers whose other field holds it
            query = phrase(paper, 1, 4) or ["paper"]
            relevant = set.intersection(*(holders[word.rstrip("s")] for word in query))
            if not 3 <= len(relevant) <= 500:
                continue
        queries[paper["_id"]] = " ".join(query)
        judgments[paper["_id"]] = dict.fromkeys(sorted(relevant), 1)
        if len(queries) == 400:
            break
    return Task(name, {paper["_id"]: paper[shown] for paper in papers}, queries, judgments)


def match(text, **options):
    return {"match": {"text": {"query": text, **options}}}


def searches(data: Path, task: Task) -> dict[str, list[Search]]:
    """The judged queries, and the kinds of query that real traffic adds to them."""
    judged = [Search(text, match(text), name) for name, text in task.queries.items()]
    if task.name in (*UNTOUCHED, *UNUSUAL, LONG):
        return {"judged": judged[:TESTED]}
    if task.name == UNANSWERABLE:
        return {"judged": judged}
    draw = random.Random(task.name)
    frequency = task.frequency
    tested = dict(list(task.queries.items())[:TESTED])
    common = [word for word, _ in frequency.most_common(100) if word.isalpha() and len(word) > 2]
    rare = sorted(word for word, count in frequency.items() if count <= 3 and len(word) > 4)

    def plain(texts):
        return [Search(text, match(text)) for text in texts]

    def gibberish():
        parts = [
            "".join(draw.choices(string.ascii_lowercase, k=draw.randint(5, 9)))
            for _ in range(draw.randint(1, 3))
        ]
        return " ".join([*parts, draw.choice(common)])

    def mistyped(text):
        """Two letters swapped, in one of the two rarest words that the corpus holds."""
        known = sorted({w for w in words(text) if frequency[w] and len(w) > 3 and w.isalpha()})
        if not known:
            return text
        word = draw.choice(sorted(known, key=frequency.get)[:2])
        at = draw.randrange(1, len(word) - 2)
        wrong = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        return re.sub(word, wrong, text, flags=re.IGNORECASE)

    def boosted(text):
        return {"function_score": {"query": match(text), "weight": 100, "boost_mode": "sum"}}

    def without_answer(name):
        relevant = [key for key, grade in task.judgments[name].items() if grade > 0]
        return {"bool": {"must": match(tested[name]), "must_not": {"ids": {"values": relevant}}}}

    typos = {name: mistyped(text) for name, text in tested.items()}
    foreign = [
        Search(text, match(text), source=other)
        for other in FIFTEEN
        if other != task.name
        for text in draw.sample(
            sorted(read_collection(data / "collections" / other).queries.values()), 15
        )
    ]
    draw.shuffle(foreign)
    # Every other fuzzy query has a typo. A long one would pass the engine's limit on clauses.
    fuzzy = {
        name: (tested, typos)[place % 2][name]
        for place, name in enumerate(list(tested)[:100])
        if len(words(tested[name])) <= 20
    }
    return {
        "judged": judged,
        "off_topic": foreign,
        "gibberish": plain(gibberish() for _ in range(50)),
        "typo": [Search(text, match(text), name) for name, text in typos.items()],
        "title": plain(draw.sample(task.titles, min(100, len(task.titles)))),
        "rare": plain(draw.sample(rare, 50)),
        "broad": plain(" ".join(draw.sample(common, 1 + place % 2)) for place in range(40)),
        "fuzzy": [Search(t, match(t, fuzziness="AUTO"), name) for name, t in fuzzy.items()],
        "boosted": [
            Search(tested[name], boosted(tested[name]), name) for name in list(tested)[:100]
        ],
        "removed": [Search(tested[name], without_answer(name)) for name in list(tested)[:50]],
    }
