"""The measurements on one collection, under a profile that never saw it."""

import random
from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_auc_score

import qpp_search
from benchmarks.accuracy.data import METRIC, judged_count, ruinous_typos
from benchmarks.accuracy.rerank import reranked_quality
from benchmarks.accuracy.tasks import TESTED
from qpp_search._evaluation.runner import QueryRunner
from qpp_search._evaluation.statistics import agreement
from qpp_search._training.calibration import MIN_QUERIES, calibrate
from qpp_search._training.collecting import collect
from qpp_search._training.examples import Example
from qpp_search._training.fitting import fit
from qpp_search._training.labels import MODEL_LABELLED
from qpp_search.inputs.template import Template

SPLITS = 10
GOOD = 0.5
TRAFFIC = {
    "off_topic": "Off-topic",
    "gibberish": "Gibberish and one common word",
    "typo": "A typo that ruins the results",
    "title": "A whole title",
    "rare": "A rare word with 1 to 3 hits",
    "broad": "One or two common words",
    "judged": "Good results",
    "fuzzy": "Good results under `fuzziness`",
    "boosted": "Good results with a constant added",
}


# The models of each set-up, and the names of its rows as it is, after `calibrate` and after `fit`.
SET_UPS = {
    (): ("Built in", "After `calibrate`", "After `fit`"),
    ("embedder",): ("With the embedder", "Embedder and `calibrate`", "Embedder and `fit`"),
    ("judge",): ("With the judge", "Judge and `calibrate`", "Judge and `fit`"),
    ("embedder", "judge"): ("With both", "Both and `calibrate`", "Both and `fit`"),
}


def tau(difficulty, items):
    quality = [item.quality for item in items]
    return -agreement(difficulty, quality, resamples=0).values["kendall"]


def seen_with(item, models=()):
    """Its evidence, less what the other models said."""
    unsaid = {"embedder": "meaning", "judge": "judge_scores"}
    return replace(item.evidence, **{key: None for m, key in unsaid.items() if m not in models})


def verdicts(profile, items):
    return [profile.assess(seen_with(item)) for item in items]


def examples(items, models=()):
    return [Example.of(seen_with(item, models)) for item in items]


class Trial:
    """Each method adds the collection's column to a table."""

    def __init__(self, bench, name, profile, index, count):
        self.bench, self.name, self.kinds = bench, name, bench.found(name)
        self.profile, self.index = profile, index
        self.tested = self.kinds["judged"][:count]
        self.quality = [item.quality for item in self.tested]
        self.blocks = self.search(self.tested, predictors=["nqc"])
        self.difficulty = [block["difficulty"] for block in self.blocks]

    def search(self, items, models=(), profile=None, **options):
        """The `qpp` block of each search, from a wrapped client."""
        path = self.bench.cache / f"profile-{self.index}.json"
        path.write_bytes((profile or self.profile).to_json())
        options |= {key: value for m in models for key, value in self.bench.models[m].items()}
        with qpp_search.wrap(self.bench.client, profile=path, deadline=None, **options) as client:
            path.unlink()
            bodies = ({"query": item.search.query} for item in items)
            return [client.search(index=self.index, body=body)["qpp"] for body in bodies]

    def difficulties(self, items, models=(), profile=None):
        return [block["difficulty"] for block in self.search(items, models, profile)]

    def correlations(self, table):
        nqc = [block["predictors"]["nqc"] for block in self.blocks]
        table.add("NQC", self.name, -tau(nqc, self.tested))
        for models, (plain_row, calibrated_row, fitted_row) in SET_UPS.items():
            if "judge" in models and judged_count(self.name, "judged") < TESTED:
                continue
            seen = examples(self.tested, models)
            profiles = {plain_row: None, calibrated_row: calibrate(self.profile, seen).profile}
            for row, profile in profiles.items():
                difficulty = self.difficulties(self.tested, models, profile)
                table.add(row, self.name, tau(difficulty, self.tested))
            table.add(fitted_row, self.name, fit(self.profile, seen, self.quality, METRIC).after)

    def degraded(self, table):
        whole = [seen_with(item) for item in self.tested]
        page = [replace(each, scores=each.scores[:10], depth=10) for each in whole]
        cases = {
            "100 scores": (replace(each, content=None) for each in whole),
            "100 scores, and the words held": (
                replace(each, content=None, held=each.content) for each in whole
            ),
            "10 scores and their terms": page,
            "10 scores": (replace(each, content=None) for each in page),
            "The judge alone": (replace(item.evidence, repeatable=False) for item in self.tested),
        }
        for row, evidence in cases.items():
            difficulty = [self.profile.assess(item).difficulty for item in evidence]
            table.add(row, self.name, tau(difficulty, self.tested))

    def labelled(self, task, table):
        """Fits on the judge's labels. Returns each query's quality once the judge reranks it."""
        template = Template.for_fields(["text"])
        runner = QueryRunner(self.bench.client, self.index, template, self.bench.models["judge"])
        texts = {item.search.judged_as: item.search.text for item in self.tested}
        found = collect(runner, texts, label=True)
        labels = list(found.labels.values())
        fitted = fit(self.profile, list(found.examples.values()), labels, MODEL_LABELLED).profile
        difficulty = [verdict.difficulty for verdict in verdicts(fitted, self.tested)]
        table.add("Built in", self.name, tau(self.difficulty, self.tested))
        table.add("After `fit` on the judge's labels", self.name, tau(difficulty, self.tested))
        return [
            reranked_quality(task, i.search, found.rankings, self.bench.judge) for i in self.tested
        ]

    def traffic(self, table):
        keep = {"rare": lambda i: 1 <= len(i.hits) <= 3}
        keep |= dict.fromkeys(("judged", "fuzzy", "boosted"), lambda i: i.quality >= GOOD)
        kinds = self.kinds | ({"typo": ruinous_typos(self.kinds)} if "typo" in self.kinds else {})
        chosen = {k: list(filter(keep.get(k), kinds.get(k, [])[:TESTED])) for k in TRAFFIC}
        for kind, row in TRAFFIC.items():
            table.add(row, self.name, [block["hard"] for block in self.search(chosen[kind])])
        table.add("All judged queries", self.name, [block["hard"] for block in self.blocks])
        for kind, count in (("off_topic", 60), ("judged", TESTED)):
            blocks = self.search(chosen[kind][:count], ["embedder"])
            table.add(f"{TRAFFIC[kind]}, with the embedder", self.name, [b["hard"] for b in blocks])

    def removed_answer(self, table):
        removed = self.kinds["removed"]
        self._missing_answer(table, self.tested[: len(removed)], removed)

    def unanswerable(self, table, task):
        """Its questions with no answer were written to look as if a paragraph had one."""
        sides = {True: [], False: []}
        for item in self.tested:
            sides[any(task.judgments[item.search.judged_as].values())].append(item)
        self._missing_answer(table, sides[True], sides[False])

    def _missing_answer(self, table, answered, unanswered):
        lost = np.repeat([0, 1], [len(answered), len(unanswered)])
        for models, (row, *_) in list(SET_UPS.items())[:3]:
            difficulty = self.difficulties(answered + unanswered, models)
            table.add(row, self.name, roc_auc_score(lost, difficulty))

    def fresh_queries(self, table):
        """Learns from half of the queries, and tests on the other half."""
        for seed in range(SPLITS):
            draw = random.Random(seed)
            items = draw.sample(self.tested, len(self.tested))
            junk = draw.sample(self.kinds["off_topic"], len(self.kinds["off_topic"]))
            half = max(len(items) // 2, MIN_QUERIES)
            seen, fresh = examples(items[:half]), items[half:]
            clean = calibrate(self.profile, seen).profile
            mixed = calibrate(self.profile, seen + examples(junk[: half // 2])).profile
            fitted = fit(
                self.profile, seen, [item.quality for item in items[:half]], METRIC
            ).profile
            outcomes = {
                "Fresh queries that are `hard`, after `calibrate`": [
                    verdict.hard for verdict in verdicts(clean, fresh)
                ],
                "Off-topic ones, after `calibrate` on a third of junk": [
                    verdict.hard for verdict in verdicts(mixed, junk[half // 2 :])
                ],
                "Fresh queries inside the interval, after `fit`": [
                    verdict.expected["low"] <= item.quality <= verdict.expected["high"]
                    for verdict, item in zip(verdicts(fitted, fresh), fresh, strict=True)
                ],
            }
            for row, values in outcomes.items():
                table.add(row, self.name, [*table.rows[row].get(self.name, ()), *values])
