"""The result of a comparison, as a table, as Markdown and as JSON."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from qpp_search.regression.moves import Move
from qpp_search.regression.rule import Verdict
from qpp_search.runtime.terminal import columns, plain

LISTED = 10

_NOTABLE = 0.02
_SCATTERED = 0.1
_TWICE = 0.5  # a change is a share of the larger value
_QUERY_WIDTH = 48
_TERMS = 5

Quote = Callable[[str], str]


@dataclass(frozen=True)
class Metric:
    name: str
    before: dict[str, float]  # by the id of each judged query
    after: dict[str, float]

    @property
    def means(self) -> tuple[float, float]:
        return fmean(self.before.values()), fmean(self.after.values())


@dataclass(frozen=True, repr=False)
class Comparison:
    verdict: Verdict
    reason: str
    moves: list[Move]  # one for each query
    metric: Metric | None = None

    def __repr__(self) -> str:
        return f"<Comparison {self.verdict}: {self.reason}>"

    @property
    def moved(self) -> list[Move]:
        """The queries with other results, the largest fall first."""
        return sorted((move for move in self.moves if move.moved), key=lambda move: move.change)

    def to_dict(self) -> dict[str, Any]:
        """Ready for `json.dumps`, with every query that moved."""
        metric = None
        if self.metric:
            before, after = self.metric.means
            queries = len(self.metric.before)
            metric = {
                "name": self.metric.name,
                "queries": queries,
                "before": before,
                "after": after,
            }
        return {
            "verdict": self.verdict,
            "reason": self.reason,
            "queries": len(self.moves),
            "change": round(fmean(move.change for move in self.moves), 4),
            "metric": metric,
            "moved": [self._record(move) for move in self.moved],
        }

    def table(self, limit: int = LISTED) -> str:
        lines = [f"{self.verdict}: {self.reason}", *self._summary(limit)]
        rows = [
            [
                f"{move.change:+z.0%}",
                *self._truth(move),
                plain(move.text, _QUERY_WIDTH),
                _why(move, _in_quotes),
            ]
            for move in self.moved[:limit]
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
        for move in self.moved[:limit]:
            truth = f", {self.metric.name} {self._truth(move)[0]}" if self.metric else ""
            query = _as_code(plain(move.text, 4 * _QUERY_WIDTH))
            lines.append(f"- {query} (fit {move.change:+z.0%}{truth}): {_why(move, _as_code)}")
        return "\n".join(lines).rstrip()

    def _summary(self, limit: int) -> list[str]:
        moved, judged = len(self.moved), sum(move.judged for move in self.moves)
        listed = f"; the {limit} that did worst are listed" if moved > limit else ""
        lines = [f"Queries with other results: {moved} of {len(self.moves)}{listed}."]
        if judged:
            lines.append(f"The judge was the referee for {judged} of them.")
        if self.metric:
            before, after = self.metric.means
            lines.append(
                f"{self.metric.name} went from {before:.3f} to {after:.3f} "
                f"(judged queries: {len(self.metric.before)})."
            )
        return lines

    def _truth(self, move: Move) -> list[str]:
        if not self.metric:
            return []
        if move.id not in self.metric.before:
            return ["unjudged"]
        return [f"{self.metric.before[move.id]:.2f} to {self.metric.after[move.id]:.2f}"]

    def _record(self, move: Move) -> dict[str, Any]:
        def side(name: str) -> dict[str, Any]:
            value = getattr(self.metric, name).get(move.id) if self.metric else None
            return {"hits": getattr(move, name), "metric": value}

        return {
            "id": move.id,
            "query": move.text,
            "change": round(move.change, 4),
            "referee": "judge" if move.judged else "text",
            "causes": list(_causes(move, str)),
            "lost_terms": list(move.lost_terms),
            "before": side("before"),
            "after": side("after"),
        }


def _causes(move: Move, quote: Quote) -> dict[str, str]:
    """Stable codes, each with its wording."""
    causes = {}
    if move.lost_hits:
        causes["hits_lost"] = f"hits lost ({len(move.before)} to {len(move.after)})"
    if move.gone:
        causes["documents_gone"] = f"{move.gone} of its hits gone from the index"
    if move.cut:
        causes["text_lost"] = f"{move.cut} of its hits lost matching text"
    if move.lost_terms:
        terms = ", ".join(quote(plain(term, _QUERY_WIDTH)) for term in move.lost_terms[:_TERMS])
        causes["terms_unmatched"] = f"no longer matched: {terms}"
    if move.change <= -_NOTABLE and not causes:
        causes["weaker_documents"] = "weaker top documents"
    if move.coherence is not None and move.coherence <= -_SCATTERED:
        causes["scattered_documents"] = "more scattered top documents"
    if abs(move.length) >= _TWICE:
        shift = "longer" if move.length > 0 else "shorter"
        causes[f"{shift}_documents"] = f"much {shift} top documents"
    if move.change >= _NOTABLE:
        causes["stronger_documents"] = "stronger top documents"
    if not causes and move.kept == len(move.after):
        causes["reordered"] = "the same hits in another order"
    return causes or {"other_documents": "other hits of like strength"}


def _why(move: Move, quote: Quote) -> str:
    return "; ".join(_causes(move, quote).values())


def _in_quotes(text: str) -> str:
    return f'"{text}"'


def _as_code(text: str) -> str:
    """Inside a code span nothing is markup, a link or a mention."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"
