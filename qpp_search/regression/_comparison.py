"""The result of a comparison, as a table, as Markdown and as JSON."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from qpp_search._runtime.terminal import columns, plain
from qpp_search.regression._changes import QueryChange
from qpp_search.regression._metric import Metric
from qpp_search.regression._rule import Basis, GateVerdict

LISTED = 10

_NOTABLE = 0.02
_SCATTERED = 0.1
_TWICE = 0.5  # a change is a share of the larger value
_QUERY_WIDTH = 48
_TERMS = 5

Quote = Callable[[str], str]


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found: a verdict, its reason, and what became of each query."""

    verdict: GateVerdict
    reason: str
    changes: list[QueryChange]  # one for each query
    metric: Metric | None = None
    decided_by: Basis = "fit"
    notes: tuple[str, ...] = ()  # what the reader should know about the baseline

    def __repr__(self) -> str:
        return f"<Comparison {self.verdict}: {self.reason}>"

    @property
    def moved(self) -> list[QueryChange]:
        """The queries with other results, the largest fall first, in whatever decided."""
        return sorted((query for query in self.changes if query.moved), key=self._place)

    def to_dict(self) -> dict[str, Any]:
        """Ready for `json.dumps`, with every query that moved."""
        metric = None
        if self.metric:
            before, after = self.metric.means
            name, queries = self.metric.name, len(self.metric.before)
            metric = {"name": name, "queries": queries, "before": before, "after": after}
        return {
            "verdict": self.verdict,
            "reason": self.reason,
            "decided_by": self.decided_by,
            "queries": len(self.changes),
            "change": round(fmean(query.change for query in self.changes), 4),
            "metric": metric,
            "notes": list(self.notes),
            "moved": [self._record(query) for query in self.moved],
        }

    def table(self, limit: int = LISTED) -> str:
        """For a terminal, with the `limit` queries that did worst."""
        lines = [f"{self.verdict}: {self.reason}", *self._summary(limit)]
        rows = [
            [
                f"{query.change:+z.0%}",
                *self._truth(query),
                plain(query.text, _QUERY_WIDTH),
                _why(query, _in_quotes),
            ]
            for query in self.moved[:limit]
        ]
        if rows:
            rows.insert(0, ["Fit", *([self.metric.name] if self.metric else []), "Query", "Cause"])
            lines += ["", *columns(rows)]
        return "\n".join(lines)

    def markdown(self, limit: int = LISTED) -> str:
        """A list, because renderers disagree on how to escape text in a table's cell."""
        lines = [
            f"### Search relevance: {self.verdict}",
            "",
            self.reason,
            *self._summary(limit),
            "",
        ]
        for query in self.moved[:limit]:
            truth = f", {self.metric.name} {self._truth(query)[0]}" if self.metric else ""
            text = as_code(plain(query.text, 4 * _QUERY_WIDTH))
            lines.append(f"- {text} (fit {query.change:+z.0%}{truth}): {_why(query, as_code)}")
        return "\n".join(lines).rstrip()

    def _place(self, query: QueryChange) -> tuple[float, float]:
        if self.metric is None or self.decided_by == "fit":
            return 0, query.change
        if self.decided_by == "judgments":
            return self.metric.difference(query.id), query.change
        return query.id in self.metric.before, query.change

    def _summary(self, limit: int) -> list[str]:
        moved, judged = len(self.moved), sum(query.judged for query in self.changes)
        listed = f"; the {limit} that did worst are listed" if moved > limit else ""
        lines = [f"Queries with other results: {moved} of {len(self.changes)}{listed}."]
        if judged:
            lines.append(f"The judge was the referee for {judged} of them.")
        if self.metric:
            before, after = self.metric.means
            lines.append(
                f"{self.metric.name} went from {before:.3f} to {after:.3f} "
                f"(judged queries: {len(self.metric.before)})."
            )
        return [*lines, *self.notes]

    def _truth(self, query: QueryChange) -> list[str]:
        if not self.metric:
            return []
        if query.id not in self.metric.before:
            return ["unjudged"]
        return [f"{self.metric.before[query.id]:.2f} to {self.metric.after[query.id]:.2f}"]

    def _record(self, query: QueryChange) -> dict[str, Any]:
        def side(name: str) -> dict[str, Any]:
            value = getattr(self.metric, name).get(query.id) if self.metric else None
            return {"hits": getattr(query, name), "metric": value}

        return {
            "id": query.id,
            "query": query.text,
            "change": round(query.change, 4),
            "referee": "judge" if query.judged else "text",
            "causes": list(_causes(query, str)),
            "lost_terms": list(query.lost_terms),
            "before": side("before"),
            "after": side("after"),
        }


def _causes(query: QueryChange, quote: Quote) -> dict[str, str]:
    """Stable codes, each with its wording."""
    causes = {}
    if query.lost_hits:
        causes["hits_lost"] = f"hits lost ({len(query.before)} to {len(query.after)})"
    if query.gone:
        causes["documents_gone"] = f"{query.gone} of its hits gone from the index"
    if query.cut:
        causes["text_lost"] = f"{query.cut} of its hits lost matching text"
    if query.lost_terms:
        terms = ", ".join(quote(plain(term, _QUERY_WIDTH)) for term in query.lost_terms[:_TERMS])
        causes["terms_unmatched"] = f"no longer matched: {terms}"
    if query.change <= -_NOTABLE and not causes:
        causes["weaker_documents"] = "weaker top documents"
    if query.coherence is not None and query.coherence <= -_SCATTERED:
        causes["scattered_documents"] = "more scattered top documents"
    if abs(query.length) >= _TWICE:
        shift = "longer" if query.length > 0 else "shorter"
        causes[f"{shift}_documents"] = f"much {shift} top documents"
    if query.change >= _NOTABLE:
        causes["stronger_documents"] = "stronger top documents"
    if not causes and query.kept == len(query.after):
        causes["reordered"] = "the same hits in another order"
    return causes or {"other_documents": "other hits of like strength"}


def _why(query: QueryChange, quote: Quote) -> str:
    return "; ".join(_causes(query, quote).values())


def _in_quotes(text: str) -> str:
    return f'"{text}"'


def as_code(text: str) -> str:
    """Inside a code span nothing is markup, a link or a mention."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"
