"""The report as one HTML page that loads nothing."""

import base64
import hashlib
import math
from importlib.resources import files
from typing import Any

from qpp_search._model.signals import EXPLANATIONS
from qpp_search._runtime.extras import require
from qpp_search.logs._record import CURVE_RANKS, TOP
from qpp_search.reporting import _wording
from qpp_search.reporting._queries import LISTED, QuerySummary
from qpp_search.reporting._summary import Summary
from qpp_search.reporting._typical import relative
from qpp_search.reporting._wording import clip

_ADVICE = {
    "no_hits": "Check the spelling, the filters, and whether the content exists.",
    "unmatched_terms": "Add a synonym, correct the spelling, or add content.",
    "weak_match": "The content may be missing, or may use other words.",
    "flat_scores": "Boost titles or phrases, or rerank.",
    "no_clear_winner": "Boost exact matches, or add a signal such as popularity.",
    "scattered_results": "Offer facets or suggestions that narrow the search.",
    "meaning_mismatch": "Add content, or rerank by meaning.",
    "judged_irrelevant": "Add content, or try semantic search.",
}


def require_libraries() -> None:
    """Raise unless the `report` extra is installed."""
    require("report", "jinja2", "matplotlib")


def render_page(summary: Summary) -> str:
    """The whole page, with its style, script and charts inside."""
    require_libraries()
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from qpp_search.reporting import _charts

    templates = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        number="{:,}".format,
        percent=_wording.percent,
        ms=_wording.milliseconds,
        counted=_wording.counted,
        duration=_wording.duration,
        when=_wording.when,
        clip=clip,
        label=_wording.label,
    )
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    script = (files(__package__) / "assets/report.js").read_text(encoding="utf-8")
    frequent = sorted(summary.queries, key=lambda query: -query.searches)[:LISTED]
    listed = {id(query) for query in summary.hardest(LISTED) + frequent}
    queries = [query for query in summary.queries if id(query) in listed]
    return templates.get_template("report.html").render(
        summary=summary,
        queries=queries,
        data={
            "queries": [_details(query) for query in queries],
            "signals": {
                code: [_wording.label(code), sentence, _ADVICE.get(code, "")]
                for code, sentence in EXPLANATIONS.items()
            },
            "rankPlaces": [math.log(rank, CURVE_RANKS[-1]) for rank in CURVE_RANKS],
            "bars": TOP - 1,
        },
        explanations=EXPLANATIONS,
        charts=_charts,
        wording=_wording,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _details(query: QuerySummary) -> dict[str, Any]:
    return {
        "signals": [clip(code, 40) for code in query.signals[:8]],
        "indices": clip(", ".join(name or "all indices" for name in query.indices), 80),
        "lastSeen": _wording.when(query.last_seen) + " UTC",
        "missing": clip(", ".join(query.missing_terms), 120),
        "hits": clip(", ".join(query.hit_ids), 160),
        "curve": relative(query.scores),
        "barcode": query.barcode,
    }
