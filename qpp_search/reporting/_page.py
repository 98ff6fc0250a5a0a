"""The report as one HTML page that loads nothing."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from qpp_search._model.signals import EXPLANATIONS
from qpp_search._runtime.extras import require
from qpp_search.logs._record import CURVE_RANKS, TOP
from qpp_search.reporting import _click_wording, _wording
from qpp_search.reporting._charts import time_chart
from qpp_search.reporting._headline import headline
from qpp_search.reporting._listing import link_key, query_groups, query_rows, script_json
from qpp_search.reporting._summary import Summary

# They are joined into one script, in this order.
_SCRIPTS = ("common", "address", "download", "tables", "queries", "figures", "dialog", "start")


def require_libraries() -> None:
    """Raise unless the `report` extra is installed."""
    require("report", "jinja2")


def render_page(summary: Summary) -> str:
    """The whole page, with its style, script and charts inside."""
    require_libraries()
    from jinja2 import Environment, PackageLoader, StrictUndefined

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
        clip=_wording.clip,
        label=_wording.label,
        link_key=link_key,
    )
    templates.globals.update(summary=summary, wording=_wording, time_chart=time_chart)
    templates.globals.update(click_wording=_click_wording)
    folder = files(__package__) / "assets" / "scripts"
    script = "".join((folder / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    rows = query_rows(summary)
    return templates.get_template("report.html").render(
        headline=headline(summary) if summary.has_times else [],
        groups=query_groups(summary),
        rows=rows,
        data=script_json(_script_data(summary, rows)),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _script_data(summary: Summary, rows: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "queries": rows,
        "distinctQueries": summary.distinct_queries,
        "words": [
            {"key": link_key(term.term), "text": _wording.clip(term.term, 60), "all": term.queries}
            for term in summary.missing_terms
        ],
        "signals": {
            code: {"label": _wording.label(code), "sentence": sentence}
            for code, sentence in EXPLANATIONS.items()
        },
        "typical": summary.typical,
        "ranks": CURVE_RANKS,
        "bars": TOP - 1,
    }
