"""What became of one query of the baseline."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from operator import attrgetter
from statistics import fmean

from qpp_search._model.familiarity import suits
from qpp_search._model.judge import Judge
from qpp_search.errors import OptionError
from qpp_search.regression._asking import Asker
from qpp_search.regression._baseline import Hit, RecordedQuery, Sample
from qpp_search.regression._documents import HitText
from qpp_search.regression._measures import Referee, Statistics, strength
from qpp_search.regression._pages import Page
from qpp_search.regression._placing import WordPlacing

_TIE_DEPTH = 100
_FAINT = 0.05  # below this a measure is noise, and a ratio would blow it up
_TEXT_LOST = 0.9  # an edited document that keeps less of its match has lost what was asked for
_JUDGED = 5


@dataclass(frozen=True)
class QueryChange:
    """How one query's results differ from those in the baseline."""

    id: str
    text: str
    before: list[str]  # ids of the hits
    after: list[str]
    moved: bool = False  # by more than the order of ties
    kept: int = 0
    new_ids: bool = False  # the hits that it kept are no longer under the ids they had
    change: float = 0.0  # in the referee's measure, from -1 to 1
    coherence: float | None = None  # its change, likewise
    length: float = 0.0  # the change in the hits' mean length, likewise
    gone: int = 0  # earlier hits that the index no longer holds
    cut: int = 0  # earlier hits whose text no longer matches as it did
    lost_terms: tuple[str, ...] = ()
    judged: bool = False  # the judge was its referee
    by_meaning: bool = False  # its search is known to use vectors or a reranker

    @property
    def lost_hits(self) -> bool:
        """Whether it now has fewer."""
        return len(self.after) < len(self.before)


@dataclass(frozen=True)
class Rerun:
    """Runs the baseline's queries again, and measures old and new hits alike."""

    asker: Asker
    sample: Sample
    fields: Collection[str]
    statistics: Statistics
    judges: list[Judge]

    def change(self, entry: RecordedQuery) -> QueryChange:
        """Search for one recorded query, and compare."""
        page = self.asker.page(entry.text, self.fields)
        ranking = page.ranking
        places = _places(entry.hits, ranking)
        ids = [hit.id for hit in entry.hits], [document.id for document in ranking]
        kept = sum(place is not None for place in places)
        new_ids = not _ids_hold(entry.hits, ranking)
        if _is_same(entry, page, places):
            return QueryChange(entry.id, entry.text, *ids, kept=kept, new_ids=new_ids)

        referee = Referee(entry.text, entry.frequencies, self.sample)
        # A document keeps its recorded score, so editing its text does not move the measure.
        matches = [
            referee.match(document) if place is None else entry.matches[place]
            for document, place in zip(ranking, places, strict=True)
        ]
        earlier = _earlier(entry.hits, page, places)
        present = [document for document in earlier if document]
        cut = sum(
            document.digest != hit.digest and referee.match(document) < _TEXT_LOST * match
            for hit, match, document in zip(entry.hits, entry.matches, earlier, strict=True)
            if document
        )
        gone = len(earlier) - len(present)
        sides = present[:_JUDGED], ranking[:_JUDGED]
        judges = self.judges if ranking and not cut and all(earlier[:_JUDGED]) else []
        texts = [document.text for document in sides[0] or sides[1]]
        if judges := [judge for judge in judges if suits(judge, entry.text, texts)]:
            change = fmean(_judged_change(judge, entry.text, *sides) for judge in judges)
        elif ranking:
            placing, split = WordPlacing(entry.text, referee, self.sample), len(earlier)
            gains = placing.adjusted([*entry.matches, *matches], [*earlier, *ranking])
            change = _relative(strength(gains[:split]), strength(gains[split:]))
        else:
            change = -1.0
        return QueryChange(
            entry.id,
            entry.text,
            *ids,
            moved=True,
            kept=kept,
            new_ids=new_ids,
            change=change,
            coherence=None if gone else self._coherence_change(present, ranking),
            length=0.0 if gone else _length_change(present, ranking),
            gone=0 if new_ids else gone,
            cut=cut,
            lost_terms=tuple(w for w in referee.unmatched(ranking) if w not in entry.unmatched),
            judged=bool(judges),
            by_meaning=page.by_meaning,
        )

    def _coherence_change(self, before: list[HitText], after: list[HitText]) -> float | None:
        depth = min(len(before), len(after))  # a longer list has closer neighbours
        old, new = (self.statistics.coherence(side[:depth]) for side in (before, after))
        return None if old is None or new is None else _relative(old, new)


def _is_same(entry: RecordedQuery, page: Page, places: list[int | None]) -> bool:
    """The same documents in the same order, or in another that only ties account for."""
    if places == list(range(len(entry.hits))):
        return True
    ranks = _ranks(page.ranking)
    if ranks != _ranks(entry.hits):
        return False
    misplaced = {
        rank
        for rank, place in zip(ranks, places, strict=True)
        if place is None or ranks[place] != rank
    }
    if not misplaced:
        return True
    # The last hits may be drawn from a tie that goes on below them.
    if misplaced != {ranks[-1]} or not (deeper := page.deeper(_TIE_DEPTH)):
        return False
    tie = [hit for hit, rank in zip(deeper, _ranks(deeper), strict=True) if rank == ranks[-1]]
    if ranks[-1] + len(tie) == _TIE_DEPTH:
        return True
    last = entry.hits[ranks[-1] :]
    return sum(place is not None for place in _places(last, tie)) == len(last)


def _earlier(hits: list[Hit], page: Page, places: list[int | None]) -> list[HitText | None]:
    """The baseline's hits as the index holds them now."""
    found = dict(zip(places, page.ranking, strict=True))
    missing = [at for at in range(len(hits)) if at not in found]
    if _ids_hold(hits, page.ranking):
        wanted = [hits[at] for at in missing]
        fetched = page.documents([hit.id for hit in wanted])
        for document, place in zip(fetched, _places(wanted, fetched), strict=True):
            if place is not None:
                found[missing[place]] = document
    return [found.get(at) for at in range(len(hits))]


def _places(hits: Sequence[Hit], documents: Sequence[HitText]) -> list[int | None]:
    """Where each document stood among the hits: known by its text, or if edited, by its id."""
    places: list[int | None] = [None] * len(documents)
    keys = [attrgetter("id", "digest"), attrgetter("digest"), attrgetter("id")]
    for key in keys if _ids_hold(hits, documents) else keys[:2]:
        free = defaultdict(list)
        for place, hit in enumerate(hits):
            if place not in places:
                free[key(hit)].append(place)
        for at, document in enumerate(documents):
            if places[at] is None and free[key(document)]:
                places[at] = free[key(document)].pop(0)
    return places


def _ids_hold(hits: Sequence[Hit], documents: Sequence[HitText]) -> bool:
    """False when the same texts come back under other ids, as generated ids do in a new index."""
    digests, pairs = {hit.digest for hit in hits}, {(hit.id, hit.digest) for hit in hits}
    agree = [(d.id, d.digest) in pairs for d in documents if d.digest in digests]
    return 2 * sum(agree) >= len(agree)


def _ranks(hits: Sequence[Hit | HitText]) -> list[int]:
    """From 0. Tied hits share one."""
    ranks: list[int] = []
    for at, hit in enumerate(hits):
        ranks.append(ranks[-1] if hit.tied and ranks else at)
    return ranks


def _judged_change(judge: Judge, query: str, *sides: list[HitText]) -> float:
    """The judge's scale is unknown, so only its order of both sides' documents counts."""
    texts = sorted({document.text for side in sides for document in side})
    scores = [float(score) for score in judge(query, texts)]
    if len(scores) != len(texts) or not all(map(math.isfinite, scores)):
        raise OptionError("judge must give one finite score for each text.")
    gains = {
        text: 1 / math.log2(1 + sum(other >= score for other in scores))
        for text, score in zip(texts, scores, strict=True)
    }
    return _relative(*(strength([gains[document.text] for document in side]) for side in sides))


def _length_change(*sides: list[HitText]) -> float:
    if not all(sides):
        return 0.0
    return _relative(*(fmean(len(document.text) for document in side) for side in sides))


def _relative(before: float, after: float) -> float:
    return (after - before) / max(before, after, _FAINT)
