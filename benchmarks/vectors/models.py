"""Trains the built-in profile's models for vector and hybrid searches, and leaves the rest."""

import dataclasses
from functools import cache

import numpy as np
from msgspec.structs import replace
from sklearn.linear_model import LogisticRegression

from benchmarks.accuracy.data import Workbench, parser
from benchmarks.accuracy.tasks import FIFTEEN, TESTED
from benchmarks.accuracy.training import OPINIONS, Batch, left_out, referenced, table_of, view_model
from benchmarks.vectors.searches import MAIN, UNWORDED, found
from qpp_search._model.features.opinion import NEARNESS, PAGE
from qpp_search._model.profile import BUILTIN, builtin_profile
from qpp_search._training.arithmetic import rounded
from qpp_search._training.examples import Example

OTHER_WAYS, UNWORDED_WEIGHT = 0.15, 0.25  # of each way, against a plain dense or hybrid search
JUNK = 0.1  # in the reference, against the judged queries
SPARED = 0.04  # of off-topic queries pass for on topic by their scores and vectors alone
PENALTY = 0.03
ASYMMETRY = 0.6  # the most that is added to the query's distances, against the hits' own
GOOD = 0.5


@cache
def batches(bench):
    made, draw = [], np.random.default_rng(0)
    for name in FIFTEEN:
        ways = found(bench, name)
        size = sum(each.quality is not None for each in ways["dense"])
        for way, searches in ways.items():
            share = 1 if way in MAIN else UNWORDED_WEIGHT if way == UNWORDED else OTHER_WAYS
            weight = share * (size / TESTED) ** 0.5
            for kind, reference in (("judged", 1), ("junk", JUNK)):
                some = [each for each in searches if (each.quality is None) == (kind == "junk")]
                examples = [Example.of(_asymmetric(each.evidence, draw), []) for each in some]
                quality, sources = [e.quality or 0 for e in some], [e.source for e in some]
                typical = weight * reference * (way != UNWORDED)
                made.append(Batch(name, kind, examples, quality, sources, weight, typical))
    return made


def _asymmetric(evidence, draw):
    """Some models keep all queries apart from all documents. Half of the searches imitate that."""
    if evidence.opinion is None or evidence.opinion.distances is None:
        return evidence
    distances = evidence.opinion.distances.copy()
    distances[0, 1:] += max(draw.uniform(-ASYMMETRY, ASYMMETRY), 0) * distances[1:, 1:].mean()
    opinion = dataclasses.replace(evidence.opinion, distances=distances)
    return dataclasses.replace(evidence, opinion=opinion)


def profile_without(bench, name=None):
    """The built-in one, with these models trained on all collections but that."""
    kept, profile = left_out(batches(bench), name), builtin_profile()
    models = {}
    for view in OPINIONS:
        model = view_model(view, kept, None, PENALTY)
        model = _with_wordless_gate(view, model, kept) if "dense" in view else model
        models[view] = referenced(view, model, kept)
    return replace(profile, models=profile.models | models)


def _with_wordless_gate(view, model, batches):
    """A page whose scores and vectors look good is not junk, whatever its words."""
    judged, junk = table_of(view, batches, "judged"), table_of(view, batches, "junk")
    columns = [n for n, name in enumerate(model.names) if name in PAGE.names + NEARNESS.names]
    good = model.basis(judged.rows[judged.quality >= GOOD])[:, columns]
    bad = model.basis(junk.rows)[:, columns]
    labels = np.repeat([0, 1], [len(good), len(bad)])
    weights = 2 * LogisticRegression().fit(np.vstack([good, bad]), labels).coef_[0]
    gate = np.zeros(len(model.names) + 1)
    gate[columns] = weights
    cut = np.quantile(bad @ weights, SPARED, weights=junk.weights, method="inverted_cdf")
    gate[-1] = -cut - model.caution
    return replace(model, junk=[*model.junk, rounded(gate)])


def main():
    BUILTIN.write_bytes(profile_without(Workbench(parser(__doc__).parse_args())).to_json())


if __name__ == "__main__":
    main()
