"""What a client remembers between searches. Each key starts with the caller's identity."""

import time
from collections.abc import Hashable

from qpp_search.engine.cache import Cache
from qpp_search.engine.layout import Layout
from qpp_search.engine.statistics import Analysis, Corpus
from qpp_search.engine.vectors import Vector

_RELOAD = 2.0  # while one search reloads a layout, others go on with the old one this long


class Memory:
    def __init__(self) -> None:
        self.layouts: Cache[Layout] = Cache(megabytes=8)
        self.corpora: Cache[Corpus] = Cache(megabytes=16)
        self.vectors: Cache[Vector] = Cache(megabytes=36)

    @property
    def nbytes(self) -> int:
        return self.layouts.nbytes + self.corpora.nbytes + self.vectors.nbytes

    def layout(self, key: Hashable) -> tuple[Layout | None, bool]:
        """The last layout seen, and whether it still holds."""
        layout = self.layouts.get(key)
        now = time.monotonic()
        if layout is None or now < layout.expires:
            return layout, layout is not None
        if not layout.problem and now < layout.expires + _RELOAD and not layout.reloading:
            layout.expires, layout.reloading = now + _RELOAD, True
        return layout, False

    def corpus(self, key: Hashable, analysis: Analysis) -> tuple[Corpus, bool]:
        """What is known of a field, and whether it was dropped because the field has changed."""
        before = self.corpora.get(key)
        corpus = before if before and before.explains(analysis) else Corpus(analysis.totals)
        known = corpus.frequencies
        new = {term: value for term, value in analysis.frequencies.items() if term not in known}
        if new or corpus is not before:
            corpus.learn(new)
            self.corpora.put(key, corpus)
        return corpus, before is not None and corpus is not before
