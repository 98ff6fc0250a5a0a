"""Query performance predictors as pure functions on arrays. An undefined value is None."""

from qpp_search.predictors.dispersion import sigma, sigma_max
from qpp_search.predictors.geometry import barcode
from qpp_search.predictors.persistence import max_nn, phm1, phmcomb, phmvar

__all__ = ["barcode", "max_nn", "phm1", "phmcomb", "phmvar", "sigma", "sigma_max"]
