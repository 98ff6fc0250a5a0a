"""How to ask for the children and parents through which hits were found, and read the answer."""

from collections.abc import Iterable, Iterator

from qpp_search._dsl import Json
from qpp_search._dsl.ranking import served_hits
from qpp_search._dsl.source import texts_at
from qpp_search._dsl.words import split_words

Chain = tuple[Json, ...]  # the `has_child` and `has_parent` queries above a clause, outermost first

_CHILDREN = 5


class Relations:
    """Chains that lead to a text, and the paths of `_source` to read at the end of each."""

    def __init__(self, wanted: Iterable[tuple[Chain, Iterable[str]]]) -> None:
        distinct: dict[str, tuple[Chain, set[str]]] = {}
        for chain, paths in wanted:
            distinct.setdefault(repr(chain), (chain, set()))[1].update(paths)
        # By the name of their inner hits.
        self._chains = {str(number): each for number, each in enumerate(distinct.values())}

    def query(self, ids: Iterable[str]) -> Json:
        """It finds these documents, with their relatives as inner hits."""
        should = [_with_inner_hits(*each, name) for name, each in self._chains.items()]
        return {"bool": {"filter": {"ids": {"values": list(ids)}}, "should": should}}

    def texts(self, hit: Json, typed: str) -> dict[str, list[str]]:
        """By path: the text of the relatives that show why a hit of `query` was found."""
        words = split_words(typed.casefold())
        found: dict[str, list[str]] = {}
        for name, (chain, paths) in self._chains.items():
            for source in _telling(_inner_sources(hit, name, len(chain)), tuple(paths), words):
                for path in paths:
                    texts = found.setdefault(path, [])
                    # Several chains may lead to the same relative.
                    texts += [text for text in texts_at(source, (path,)) if text not in texts]
        return found


def _with_inner_hits(chain: Chain, paths: set[str], name: str) -> Json:
    """The innermost query is the application's own, so its filters on the relatives hold."""
    ((kind, spec),) = chain[0].items()
    inner = _with_inner_hits(chain[1:], paths, name) if chain[1:] else spec["query"]
    wanted = {"name": name, "size": _CHILDREN, "_source": sorted(paths)}
    if chain[1:]:
        inner = {"bool": {"filter": spec["query"], "should": inner}}
    return {kind: spec | {"query": inner, "inner_hits": wanted}}


def _inner_sources(hit: Json, name: str, levels: int) -> Iterator[Json]:
    for inner in served_hits(hit.get("inner_hits", {}).get(name, {})):
        if levels > 1:
            yield from _inner_sources(inner, name, levels - 1)
        else:
            yield inner.get("_source", {})


def _telling(sources: Iterator[Json], paths: tuple[str, ...], words: list[str]) -> Iterator[Json]:
    """The best, and those that add a word. All of them together would seem a very long text."""
    lacking = set(words)
    for rank, source in enumerate(sources):
        held = lacking.intersection(split_words(" ".join(texts_at(source, paths)).casefold()))
        if held or not rank:
            lacking -= held
            yield source
