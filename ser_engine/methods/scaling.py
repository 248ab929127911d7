"""Standardisation, overall or within each speaker or corpus."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ser_engine.arrays import Array

FLOATS = [np.float64, np.float32]


class GroupScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Zero mean and unit variance, within each group if `groups` is given.

    A group seen in `fit` keeps its training statistics. A new one is scaled by its own unlabelled rows. Either way
    `prior` imaginary rows with the overall statistics are counted in, so that a group of one or two isn't erased.
    """

    def __init__(self, prior: float = 2.0):
        self.prior = prior

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        X = validate_data(self, X, dtype=FLOATS)
        self.mean_, variance = _moments(X)
        constant = variance <= (1e-6 * self.mean_) ** 2
        self.scale_ = np.sqrt(np.where(constant, 1, variance))
        self.groups_ = {name: self._statistics(X[rows]) for name, rows in _members(groups)}
        return self

    def transform(self, X: Any, groups: Any = None) -> Array:
        X = validate_data(self, X, dtype=FLOATS, reset=False)
        mean, scale = self.shift_and_scale(X, groups)
        return np.asarray((X - mean) / scale)

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> Array:
        return self.fit(X, y, groups).transform(X, groups)

    def shift_and_scale(self, X: Array, groups: Any = None) -> tuple[Array, Array]:
        """What `transform` subtracts from and divides each row by."""
        check_is_fitted(self)
        if groups is None:
            return self.mean_.astype(X.dtype), self.scale_.astype(X.dtype)
        mean, scale = np.empty_like(X), np.empty_like(X)
        for name, rows in _members(groups):
            mean[rows], scale[rows] = self.groups_[name] if name in self.groups_ else self._statistics(X[rows])
        return mean, scale

    def _statistics(self, X: Array) -> Array:
        mean, variance = _moments(X)
        own = len(X) / (len(X) + self.prior)
        scale = np.sqrt(own * variance + (1 - own) * self.scale_**2)
        return np.stack([own * mean + (1 - own) * self.mean_, np.where(scale > 0, scale, 1)])


def _moments(X: Array) -> tuple[Array, Array]:
    mean = X.mean(axis=0, dtype=np.float64)
    centred = X - mean.astype(X.dtype)
    return mean, np.einsum("ij,ij->j", centred, centred).astype(np.float64) / len(X)


def _members(groups: Any) -> list[tuple[str, Array]]:
    if groups is None:
        return []
    names, codes = np.unique(np.asarray(groups, dtype=str), return_inverse=True)
    return [(str(name), np.flatnonzero(codes == code)) for code, name in enumerate(names)]
