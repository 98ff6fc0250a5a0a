"""Prints the tables of the README beside it: what `fit` gains from simulated clicks."""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from opensearchpy import OpenSearch

from benchmarks.accuracy.data import METRIC, parser
from benchmarks.accuracy.table import Table
from benchmarks.accuracy.tasks import UNTOUCHED
from benchmarks.clicks.pages import judged_pages
from benchmarks.clicks.users import CLICK_MODELS, SEARCHES, traffic
from qpp_search._cli.profiles import MAX_QUERIES
from qpp_search._clicks.join import click_join
from qpp_search._evaluation.statistics import agreement
from qpp_search._model.profile import builtin_profile
from qpp_search._training.calibration import calibrate
from qpp_search._training.click_labels import click_labels
from qpp_search._training.clicked_queries import clicked_queries
from qpp_search._training.examples import seen_by
from qpp_search._training.fitting import fit, fit_clicks
from qpp_search.logs._reading import read_files
from tests.support.log_records import record, write_log

REPORTED = (*UNTOUCHED, "stard-zh")
DESIGNED = (
    "cranfield", "npl", "scifact", "cosqa", "squad-dev", "climate-fever-sent", "aws-docs",
    "dbpedia-names", "esci-mini", "msrd-movies", "recipe-mpr", "stackfaq",
)  # fmt: skip
FOLDS = 5
CALIBRATED, JUDGED = "`calibrate`", "`fit`, judgments"


def from_clicks(pages, searches, folder):
    """As `fit --clicks` does it, from a log and a table, but with today's searches cached."""
    records, rows = [], ["query_id,document_id,position"]
    for number, (page, places) in enumerate(searches):
        served = {"query_id": f"s{number}", "query_response_hit_ids": page.hits}
        records.append(record(page.text, hour=number / 60, **served))
        rows += [f's{number},"{page.hits[place]}",{place + 1}' for place in places]
    (folder / "clicks.csv").write_text("\n".join(rows), encoding="utf-8")
    with click_join([folder / "clicks.csv"]) as join:
        join.add_searches(read_files([write_log(folder / "log.jsonl", records)]))
        queries = clicked_queries(join, "docs", MAX_QUERIES)
    by_text = {page.text.strip(): page for page in pages}
    labels = click_labels(queries, {text: page.hits for text, page in by_text.items()})
    examples = [by_text[query.text].example for query in queries]
    return fit_clicks(builtin_profile(), examples, labels, [q.is_typical for q in queries]).profile


def tau(profile, pages):
    model = profile.models["full"]
    rows = seen_by("full", model.groups, [page.example for page in pages])[1]
    quality = [page.quality for page in pages]
    return agreement(model.ease(model.basis(rows)), quality, resamples=0).values["kendall"]


def trial(pages, draw, searches, folder):
    """Each profile's mean tau over the folds, on the queries that it did not learn from."""
    taus = defaultdict(list)
    for fold in np.array_split(draw.permutation(len(pages)), FOLDS):
        seen = [page for at, page in enumerate(pages) if at not in fold]
        examples, quality = [page.example for page in seen], [page.quality for page in seen]
        profiles = {
            CALIBRATED: calibrate(builtin_profile(), examples).profile,
            JUDGED: fit(builtin_profile(), examples, quality, METRIC).profile,
        }
        for name, model in CLICK_MODELS.items():
            clicked = traffic(seen, model, draw, searches)
            profiles[f"`fit`, {name} clicks"] = from_clicks(seen, clicked, folder)
        for name, profile in profiles.items():
            taus[name].append(tau(profile, [pages[at] for at in fold]))
    return {name: np.mean(values) for name, values in taus.items()}


def main():
    options = parser(__doc__)
    options.set_defaults(cache=Path(".clicks_cache"))
    options.add_argument("--designed", action="store_true", help="use the design's collections")
    options.add_argument("--rounds", type=int, default=3, help="of splitting and simulating")
    options.add_argument("--searches", type=int, default=SEARCHES)
    arguments = options.parse_args()
    client = OpenSearch(arguments.url, timeout=120)
    table = Table(f"Kendall's tau against {METRIC}, on queries that were not seen", form="{:.3f}")
    by_round = defaultdict(lambda: np.zeros(arguments.rounds))
    for name in DESIGNED if arguments.designed else REPORTED:
        pages = judged_pages(client, arguments.data, arguments.cache, name)
        print(f"Testing {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            trials = [
                trial(pages, np.random.default_rng(seed), arguments.searches, Path(folder))
                for seed in range(arguments.rounds)
            ]
        for row in trials[0]:
            table.add(row, name, [each[row] for each in trials])
            by_round[row] += [each[row] - each[CALIBRATED] for each in trials]
    table.print()
    print("\n| Clicks | Share of the judgments' gain | Lowest round | Highest round |")
    print("|---|---|---|---|")
    for name in CLICK_MODELS:
        gains = by_round[f"`fit`, {name} clicks"]
        shares, overall = gains / by_round[JUDGED], gains.sum() / by_round[JUDGED].sum()
        print(f"| {name} | **{overall:.0%}** | {shares.min():.0%} | {shares.max():.0%} |")


if __name__ == "__main__":
    main()
