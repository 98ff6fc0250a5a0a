"""Query performance predictors as pure functions on arrays. An undefined value is None."""

from qpp_search.predictors._dispersion import sigma, sigma_max
from qpp_search.predictors._geometry import barcode
from qpp_search.predictors._loops import h1_max, h1_total
from qpp_search.predictors._persistence import max_nn, phm1, phmcomb, phmvar
from qpp_search.predictors._score_baselines import n_sigma, nqc, smv, wig

__all__ = [
    "barcode",
    "h1_max",
    "h1_total",
    "max_nn",
    "n_sigma",
    "nqc",
    "phm1",
    "phmcomb",
    "phmvar",
    "sigma",
    "sigma_max",
    "smv",
    "wig",
]
