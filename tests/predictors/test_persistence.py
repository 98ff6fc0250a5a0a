import itertools
import math
from statistics import pvariance

import numpy as np
import pytest
from ripser import ripser
from scipy import sparse
from sklearn.metrics.pairwise import cosine_distances

from qpp_search import OptionError
from qpp_search.predictors import barcode, h1_max, h1_total, max_nn, phm1, phmcomb, phmvar

seeds = pytest.mark.parametrize("seed", range(12))
forms = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
SUMMARIES = (phm1, phmvar, max_nn)


def documents(seed, size=None, terms=30):
    random = np.random.default_rng(seed)
    shape = (size or random.integers(3, 15), terms)
    vectors = random.random(shape) * (random.random(shape) < 0.3)
    vectors[np.arange(shape[0]), random.integers(terms, size=shape[0])] = 1
    return vectors


def on_circle(*degrees):
    return [[math.cos(math.radians(angle)), math.sin(math.radians(angle))] for angle in degrees]


def naive_distance(a, b):
    return 1 - sum(x * y for x, y in zip(a, b, strict=True)) / math.hypot(*a) / math.hypot(*b)


def naive_barcode(vectors):
    """Grow epsilon through every pair's distance, and note when two components meet."""
    component = list(range(len(vectors)))
    pairs = itertools.combinations(range(len(vectors)), 2)
    bars = []
    for distance, a, b in sorted((naive_distance(vectors[a], vectors[b]), a, b) for a, b in pairs):
        if component[a] != component[b]:
            component = [component[a] if label == component[b] else label for label in component]
            bars.append(distance)
    return bars


@seeds
@forms
def test_all_match_a_naive_loop(seed, form):
    vectors = documents(seed)
    bars = naive_barcode(vectors)
    nearest = [
        min(naive_distance(a, b) for b in np.delete(vectors, at, 0)) for at, a in enumerate(vectors)
    ]
    assert barcode(form(vectors)) == pytest.approx(bars)
    assert phm1(form(vectors)) == pytest.approx(bars[-1])
    assert phmvar(form(vectors)) == pytest.approx(pvariance(np.diff([0, *bars]).tolist()))
    assert max_nn(form(vectors)) == pytest.approx(max(nearest))


@forms
@pytest.mark.parametrize(("size", "terms"), [(10, 30), (100, 50), (300, 2000)])
def test_barcode_matches_ripser(form, size, terms):
    vectors = documents(size, size, terms)
    deaths = ripser(cosine_distances(vectors), maxdim=0, distance_matrix=True)["dgms"][0][:-1, 1]
    assert barcode(form(vectors)) == pytest.approx(deaths, abs=1e-6)


@seeds
@forms
def test_order_and_scale_of_documents_change_nothing(seed, form):
    vectors, random = documents(seed), np.random.default_rng(seed)
    scales = 10.0 ** random.integers(-200, 200, (len(vectors), 1))
    changed = form(random.permutation(vectors * scales))
    assert barcode(changed) == pytest.approx(barcode(vectors))
    assert [f(changed) for f in SUMMARIES] == pytest.approx([f(vectors) for f in SUMMARIES])


@seeds
@forms
def test_a_duplicate_merges_at_zero_and_an_empty_document_is_left_out(seed, form):
    vectors = documents(seed)
    bars = barcode(form(np.vstack([vectors * 0, vectors, vectors[1] * 3])))
    assert bars[0] == 0
    assert bars[1:] == pytest.approx(barcode(vectors))


def test_sparse_formats_and_repeated_cells():
    dense = [[3, 0, 1], [0, 2, 1], [1, 1, 0]]
    repeated = sparse.csr_array(([1, 2, 1, 2, 1, 1, 1], [0, 0, 2, 1, 2, 0, 1], [0, 3, 5, 7]))
    for matrix in (repeated, sparse.coo_matrix(dense), sparse.csc_array(dense)):
        assert barcode(matrix) == pytest.approx(naive_barcode(dense))
    assert repeated.nnz == 7


@forms
def test_too_few_documents_give_none(form):
    def values(rows):
        return [f(form(np.array(rows, dtype=float).reshape(-1, 2))) for f in SUMMARIES]

    assert values([]) == values([[1, 0]]) == values([[1, 0], [0, 0]]) == [None] * 3
    assert values([[1, 0], [0, 1]]) == [1, None, 1]
    assert values([[1, 1]] * 3) == [0, 0, 0]


def test_two_tight_distant_pairs_tell_phm1_from_max_nn():
    pairs = on_circle(0, 10, 70, 80)
    assert phm1(pairs) == pytest.approx(0.5)
    assert max_nn(pairs) == pytest.approx(1 - math.cos(math.radians(10)))


def test_phmvar_counts_the_step_from_zero():
    assert phmvar(np.eye(3)) == pytest.approx(0.25)  # the steps are 1 and 0


def test_opposite_embeddings_are_two_apart():
    assert phm1([[1, -2], [-1, 2]]) == pytest.approx(2)


def test_phmcomb_scales_over_the_queries_or_by_ranges():
    assert phmcomb([0.2, 0.6, 1.0, 0.5], [0.3, 0.1, 0.2, None]) == pytest.approx(
        [0.5, 0.25, 0.75, None]
    )
    assert phmcomb([0.1, 0.7], [0.05, 9], ((0.5, 1), (0, 0.1))) == pytest.approx([0.25, 0.7])
    assert phmcomb([0.4], [0.1]) == [0.5]
    assert phmcomb([], []) == []


def test_loops_worked_by_hand():
    # A square's loop closes with its sides, at distance 1, and fills with its diagonals, at 2.
    square = np.array(on_circle(0, 90, 180, 270))
    assert h1_total(square) == h1_max(square) == pytest.approx(1)
    # A hexagon's lives from 60 to 120 degrees.
    hexagon = np.array(on_circle(*range(0, 360, 60)))
    assert h1_max(hexagon) == pytest.approx(1)
    # Two squares far apart, each a quarter of the size.
    ring = np.hstack([square / 2, np.full((4, 1), math.sqrt(3) / 2)])
    two_rings = np.block([[ring, ring * 0], [ring * 0, ring]])
    assert h1_max(two_rings) == pytest.approx(0.25)
    assert h1_total(two_rings) == pytest.approx(0.5)


def test_no_loop_is_zero_and_too_few_documents_is_none():
    assert h1_total(on_circle(0, 10, 20, 30)) == h1_max(on_circle(0, 10, 20, 30)) == 0
    assert h1_total(np.eye(3)) is h1_max([]) is None


@pytest.mark.parametrize(
    "vectors", [[1, 2], [[1, math.nan], [1, 2]], sparse.csr_array([[math.inf]])]
)
def test_bad_vectors_are_refused(vectors):
    with pytest.raises(OptionError):
        barcode(vectors)
