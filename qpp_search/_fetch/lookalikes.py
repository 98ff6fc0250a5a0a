"""The texts of documents that hold something like a doubtful word, among those a search can reach.

The engine's suggesters would give stems, and would ignore the search's filters.
"""

from qpp_search._dsl import Json
from qpp_search._dsl.clause import Clause
from qpp_search._dsl.ranking import served_hits
from qpp_search._dsl.rewriting import without_text
from qpp_search._dsl.search import Search
from qpp_search._fetch.hits import text_paths, whole_text
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.probe import search_again
from qpp_search._fetch.second_opinion import plain_query
from qpp_search._fetch.statistics import analyse
from qpp_search._fetch.steps import Steps, all_of
from qpp_search._fetch.subject import Subject
from qpp_search._fetch.text_fields import TextField

_FIELDS = 5  # with more, a query could pass the engine's limit on clauses
_HITS = 10
_CONTEXT_WORDS = 20
_LONGEST_TEXT = 100_000
_LONGEST_ENDING, _SHORTEST_STEM = 5, 4
_UNSTEMMED = ("default", "standard", "simple", "whitespace")


def edits_allowed(word: str) -> int:
    """How far from it another spelling may be."""
    return 2 if len(word) > 5 else 1


class Lookalikes:
    """What the index holds that resembles the words of one search."""

    def __init__(
        self, search: Search, subject: Subject, box: list[Clause], layout: IndexLayout
    ) -> None:
        self._search, self._layout = search, layout
        readable = [target for target in subject.targets if target.mapped.in_source]
        self._targets = readable[:1] + readable[1:][1 - _FIELDS :]  # the longest, and the titles
        self._context = " ".join((subject.text or "").split()[:_CONTEXT_WORDS])
        self._reach = without_text(search, box)

    def texts_near(self, word: str) -> Steps[list[str]]:
        """Of documents with another spelling of it, those that fit the rest of the query best."""
        targets, search = self._targets, self._search
        if not targets:
            return []
        parts = {
            "must": _best_of([(each, query) for each in targets for query in _near(each, word)]),
            "should": plain_query(self._context, targets),
            "must_not": _best_of([(each, {"term": {each.name: word}}) for each in targets]),
            "filter": self._reach,
        }
        body = search.carried
        body |= {"query": {"bool": parts}, "size": _HITS, "track_total_hits": False}
        body["_source"] = paths = text_paths(targets)
        reply = yield from search_again("fix", search, self._layout, body, ("hits.hits._source",))
        return [whole_text(hit["_source"], paths)[:_LONGEST_TEXT] for hit in served_hits(reply)]

    def counts(self, words: list[str]) -> Steps[dict[str, float]]:
        """How many documents hold each word, hidden ones included. A stop word is left out."""
        text, counts = " ".join(words), dict[str, float]()
        targets = self._targets if words else []
        for found in (yield from all_of(analyse(target, [text]) for target in targets)):
            for term, spans in found.spans.items():
                for word in (text[start:end] for start, end in spans):
                    counts[word] = max(counts.get(word, 0), found.frequencies[term].real)
        return counts


def _best_of(queries: list[tuple[TextField, Json]]) -> Json:
    return {"dis_max": {"queries": [each.mapped.from_top(query, "max") for each, query in queries]}}


def _near(target: TextField, word: str) -> list[Json]:
    """A typo may keep a stemmer from cutting an ending, so the word's beginnings are sought too."""
    name = target.name

    def fuzzy(edits: int, **options: float) -> Json:
        return {"fuzziness": edits, "max_expansions": 10, **options}

    queries = [{"match": {name: {"query": word, **fuzzy(1, max_expansions=50)}}}]
    if edits_allowed(word) > 1:  # the first letter is kept, or a large index would take long
        queries.append({"match": {name: {"query": word, **fuzzy(2, prefix_length=1, boost=0.7)}}})
    if any(f.analyzer not in _UNSTEMMED or index.analysis for f, index in target.places.values()):
        sizes = range(max(len(word) - _LONGEST_ENDING, _SHORTEST_STEM - 1), len(word) + 1)
        for size in sizes:
            edits = int(size >= _SHORTEST_STEM)
            near = fuzzy(edits, boost=size / len(word))
            queries.append({"fuzzy": {name: {"value": word[:size], **near}}})
    return queries
