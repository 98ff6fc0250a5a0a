"""The fixes of one search: which candidates are tried, and which of them are offered."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from qpp_search._dsl.clause import Clause
from qpp_search._dsl.edit import Edit
from qpp_search._dsl.lifting import without_filter
from qpp_search._dsl.reasons import Unavailable, foremost
from qpp_search._dsl.rewriting import edited, with_edits
from qpp_search._dsl.search_box import search_box
from qpp_search._dsl.source import matches
from qpp_search._dsl.words import word_set
from qpp_search._fetch.lookalikes import Lookalikes
from qpp_search._fetch.steps import Steps, together
from qpp_search._prediction import Fix
from qpp_search._scoring.collector import EvidenceCollector
from qpp_search._scoring.content_words import FUNCTION_WORDS
from qpp_search._scoring.fixes import odds
from qpp_search._scoring.fixes.doubts import Doubts, doubts_of
from qpp_search._scoring.fixes.spelling import spellings
from qpp_search._scoring.fixes.trial import Trials, Tried
from qpp_search._scoring.result import ScoredSearch

_FILTERS = 3  # the most that are tried
_LEAST_GAIN = 0.01  # in difficulty, for the likeliest spelling
_CLEAR_GAIN = 0.1  # for a fix that gives up a part of what was asked for


class Repair:
    """For a search that has a verdict."""

    def __init__(self, trials: Trials, scored: ScoredSearch, relax: Sequence[str]) -> None:
        assert scored.evidence
        self.scored, collector = scored, trials.original
        self._collector, self._evidence, self._trials = collector, scored.evidence, trials
        self._text, is_hard = scored.text or "", bool(scored.block["hard"])
        self._doubts = doubts_of(self._text, self._evidence, is_hard) if self._text else Doubts()
        self._filters = [*filter(_is_among(relax, collector), scored.filters)] if is_hard else []
        self._offers: list[tuple[tuple[int, float], Fix]] = []  # each with its place in the order
        self._spelt: dict[tuple[Edit, ...], tuple[float, Fix]] = {}  # with their odds
        self._problems: list[Unavailable] = []

    @property
    def is_needed(self) -> bool:
        """Whether there is anything to try."""
        doubts = self._doubts
        return bool(doubts.words or doubts.pairs or doubts.spoilers or self._filters)

    def steps(self) -> Steps[Unavailable | None]:
        """Fill the block's `fixes`. Gives why some candidate was not tried, if one was not."""
        branches = [*map(self._drop_filter, self._filters[:_FILTERS])]
        if self._box:
            branches += [self._respell(), *map(self._drop_word, self._doubts.spoilers)]
        yield from self._each(branches)
        self.scored.block["fixes"] = [fix for _, fix in sorted(self._offers, key=lambda o: o[0])]
        return foremost(self._problems)

    def _each(self, branches: list[Steps[None]]) -> Steps[None]:
        self._problems += filter(None, (yield from together(branches)))

    def _respell(self) -> Steps[None]:
        collector = self._collector
        assert collector.layout
        near = Lookalikes(collector.search, collector.found.subject, self._box, collector.layout)
        candidates = yield from spellings(self._doubts, near)
        yield from self._each([self._try_spelling(*each) for each in candidates.items()])
        taken: set[Edit] = set()
        for edits, (value, fix) in sorted(self._spelt.items(), key=lambda item: -item[1][0]):
            if taken.isdisjoint(edits):  # else it only adds to a better one, or is a part of it
                taken.update(edits)
                self._offers.append(((0, -value), fix))

    def _try_spelling(self, edits: tuple[Edit, ...], value: float) -> Steps[None]:
        text = edited(self._text, edits)
        if not (tried := (yield from self._try_text(edits))):
            return
        new = word_set(text) - word_set(self._text)
        hits = [words for words in map(word_set, tried.texts) if words & new]
        # Candidates may come from any document. This alone keeps a hidden one's words out.
        if not (new and new <= set[str]().union(*hits)):
            return
        content = word_set(text) - FUNCTION_WORDS or new
        coverage = max(len(words & content) for words in hits) / len(content)
        value += odds.of_trial(self._before, tried.difficulty, coverage)
        self.scored.spellings[text] = value
        if value > odds.WORTH_OFFERING and self._is_easier(tried, _LEAST_GAIN):
            fix = Fix(kind="spelling", text=text, field=None, difficulty=tried.difficulty)
            self._spelt[edits] = value, fix

    def _drop_word(self, word: str) -> Steps[None]:
        edits = (Edit(word, ""),)
        tried = yield from self._try_text(edits)
        # Any text is easier without its oddest word, even if the hits stay the same.
        finds_more = tried and len(tried.texts) > len(self._evidence.scores)
        if tried and finds_more and not tried.is_hard and self._is_easier(tried, _CLEAR_GAIN):
            text = edited(self._text, edits)
            fix = Fix(kind="drop_word", text=text, field=None, difficulty=tried.difficulty)
            self._offers.append(((2, tried.difficulty), fix))

    def _drop_filter(self, field: str) -> Steps[None]:
        typed = self._collector.found.subject.typed
        lifted = without_filter(self._trials.body, field, {id(c.leaf) for c in typed})
        tried = yield from self._trials.run(lifted, self._text)
        if tried and self._is_easier(tried, _CLEAR_GAIN):
            fix = Fix(kind="drop_filter", text=None, field=field, difficulty=tried.difficulty)
            self._offers.append(((1, tried.difficulty), fix))

    def _try_text(self, edits: Sequence[Edit]) -> Steps[Tried | None]:
        body = with_edits(self._trials.body, self._box, self._text, edits)
        return self._trials.run(body, edited(self._text, edits))

    def _is_easier(self, tried: Tried, gain: float) -> bool:
        """By `gain` than the lexical verdict, and somewhat easier than the block's."""
        own = self.scored.block["difficulty"] or 0
        return tried.difficulty <= min(self._before - gain, own - _LEAST_GAIN)

    @cached_property
    def _box(self) -> list[Clause]:
        collector = self._collector
        return search_box(
            collector.search.parsed.clauses, collector.found.subject.typed, self._text
        )

    @cached_property
    def _before(self) -> float:
        """No judge or embedder reads a trial, so it is compared with a verdict that had none."""
        evidence, difficulty = self._evidence, self.scored.block["difficulty"]
        if self.scored.profile and (evidence.meaning or evidence.judge_scores is not None):
            lexical = replace(evidence, meaning=None, judge_scores=None)
            difficulty = self.scored.profile.assess(lexical).difficulty
        return difficulty or 0.0


def _is_among(relax: Sequence[str], collector: EvidenceCollector) -> Callable[[str], bool]:
    """A name in `relax` stands for its subfields too, such as `brand.keyword`."""
    indices = collector.layout.indices.values() if collector.layout else ()

    def is_relaxed(name: str) -> bool:
        parents = {i.mapping.fields[name].key for i in indices if name in i.mapping.fields}
        return any(matches(pattern, each) for pattern in relax for each in {name, *parents})

    return is_relaxed
