"""Kernel classifiers that get their kernel from BLAS, and reuse it across a parameter search."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ser_engine.arrays import Array
from ser_engine.methods.scaling import FLOATS

EXACT_LIMIT = 6000
"""Past this many training samples, no n × n matrix is built."""
LANDMARKS = 2000
_ROWS_AT_ONCE = 2048


def _squared_distances(A: Array, B: Array) -> Array:
    distances = A @ B.T
    distances *= -2
    distances += np.einsum("ij,ij->i", A, A)[:, None]
    distances += np.einsum("ij,ij->i", B, B)
    return np.asarray(np.maximum(distances, 0, out=distances))


def _blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, count, _ROWS_AT_ONCE))


class _KernelClassifier(ClassifierMixin, BaseEstimator):
    """Margins are `kernel(X, support_) @ coef_ + intercept_`: plain arrays, which any later version can read.

    Past `EXACT_LIMIT` samples, the fit is regularised least squares on `LANDMARKS` of them (Nyström's method).
    """

    @abstractmethod
    def _pairwise(self, A: Array, B: Array) -> Array:
        """The part of the kernel that no parameter changes."""

    @abstractmethod
    def _kernel(self, pairwise: Array) -> Array: ...

    @abstractmethod
    def _solve(self, kernel: Array, codes: Array, weights: Array) -> tuple[Array, Array]:
        """Coefficients for every training sample, and intercepts."""

    @abstractmethod
    def _penalty(self) -> float:
        """The weight of the norm in the least-squares fit."""

    def fit(self, X: Any, y: Any) -> Self:
        X, codes = self._start(X, y)
        if not self.exact_:
            return self._solve_landmarks(*self._landmark_system(X, codes))
        coef, self.intercept_ = self._solve(self._kernel(self._pairwise(X, X)), codes, self._weights(codes))
        used = coef.any(axis=1)
        self.support_, self.coef_ = X[used], coef[used]
        return self

    def search_scores(self, X: Array, y: Array, held_out: Array, candidates: list[dict[str, Any]]) -> Iterator[Array]:
        """Class scores for `held_out` under each candidate's parameters, from one distance matrix."""
        X, codes = self._start(X, y)
        if not self.exact_:
            systems: dict[float, tuple[Array, Array, Array]] = {}
            for candidate in candidates:
                # The kernel at one distance tells apart the candidates that can't share their sums.
                kind = self.set_params(**candidate)._kernel(np.array([self.spread_])).item()
                if kind not in systems:
                    systems[kind] = self._landmark_system(X, codes)
                yield self._solve_landmarks(*systems[kind]).class_scores(held_out)
            return
        training, across = self._pairwise(X, X), self._pairwise(held_out - self.centre_, X)
        for candidate in candidates:
            coef, intercept = self.set_params(**candidate)._solve(self._kernel(training), codes, self._weights(codes))
            yield self._class_scores(self._kernel(across) @ coef + intercept)

    def class_scores(self, X: Any) -> Array:
        """One column per class, also when there are two."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=FLOATS, reset=False) - self.centre_
        margins = [self._kernel(self._pairwise(X[rows], self.support_)) @ self.coef_ for rows in _blocks(len(X))]
        return self._class_scores(np.vstack(margins) + self.intercept_)

    def decision_function(self, X: Any) -> Array:
        scores = self.class_scores(X)
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        best = self.class_scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _class_scores(self, margins: Array) -> Array:
        return margins

    def _start(self, X: Any, y: Any) -> tuple[Array, Array]:
        X, y = validate_data(self, X, y, dtype=FLOATS)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("At least two classes are needed, and there is one class.")
        self.notes_: list[str] = []
        self.exact_ = len(X) <= EXACT_LIMIT
        # Centring keeps single-precision distances accurate for features far from zero.
        self.centre_ = X.mean(axis=0)
        centred = X - self.centre_
        self.spread_ = float(np.einsum("ij,ij->i", centred, centred).mean(dtype=np.float64)) or 1.0
        return centred, codes

    def _weights(self, codes: Array) -> Array:
        sizes = np.bincount(codes)
        return np.asarray((len(codes) / len(sizes) / sizes)[codes]) if self.balanced else np.ones(len(codes))

    def _landmark_system(self, X: Array, codes: Array) -> tuple[Array, Array, Array]:
        """The normal equations without their penalty, and the matrix that the penalty weighs."""
        self.notes_.append(
            f"With over {EXACT_LIMIT:,} training samples, the classifier is a least-squares fit on {LANDMARKS:,} "
            "kernel landmarks (Nyström), not the exact solver."
        )
        self.support_ = X[np.random.default_rng(0).choice(len(X), LANDMARKS, replace=False)]
        roots = np.sqrt(self._weights(codes))[:, None]
        targets = 2 * np.eye(len(self.classes_))[codes] - 1
        self.intercept_ = np.average(targets, axis=0, weights=roots[:, 0] ** 2)
        normal = np.zeros((LANDMARKS, LANDMARKS))
        right = np.zeros((LANDMARKS, len(self.classes_)))
        for rows in _blocks(len(X)):
            kernel = self._kernel(self._pairwise(X[rows], self.support_)) * roots[rows]
            normal += kernel.T @ kernel
            right += kernel.T @ ((targets[rows] - self.intercept_) * roots[rows])
        return normal, right, self._kernel(self._pairwise(self.support_, self.support_)).astype(np.float32)

    def _solve_landmarks(self, normal: Array, right: Array, norm: Array) -> Self:
        normal = normal + self._penalty() * norm
        normal[np.diag_indices(LANDMARKS)] += 1e-6 * np.trace(normal) / LANDMARKS + 1e-12
        self.coef_ = linalg.lu_solve(linalg.lu_factor(normal.T, overwrite_a=True, check_finite=False), right)
        return self


class RbfSVM(_KernelClassifier):
    """libsvm's RBF SVM, one against one (`ovo`) or one against all (`ova`).

    `gamma="scale"` is `gamma_factor` over the features' total variance, so 1/d for standardised features. One against
    one, a class scores its worst margin against any other: the class that wins all its votes wins here too, and
    unlike a count of votes the score says by how much.
    """

    def __init__(
        self,
        C: float = 10.0,
        gamma: float | str = "scale",
        gamma_factor: float = 1.0,
        balanced: bool = True,
        scheme: str = "ovo",
    ):
        self.C = C
        self.gamma = gamma
        self.gamma_factor = gamma_factor
        self.balanced = balanced
        self.scheme = scheme

    def _pairwise(self, A: Array, B: Array) -> Array:
        return _squared_distances(A, B)

    def _kernel(self, pairwise: Array) -> Array:
        gamma = self.gamma_factor / self.spread_ if self.gamma == "scale" else float(self.gamma)
        return np.asarray(np.exp(-gamma * pairwise), dtype=np.float64)

    def _penalty(self) -> float:
        return 1 / self.C

    def _solve(self, kernel: Array, codes: Array, weights: Array) -> tuple[Array, Array]:
        count = len(self.classes_)
        if self.scheme == "ova":
            coef, intercept = np.zeros((len(codes), count)), np.zeros(count)
            for code in range(count):
                machine = SVC(C=self.C, kernel="precomputed", class_weight="balanced" if self.balanced else None)
                machine.fit(kernel, codes == code)
                coef[machine.support_, code], intercept[code] = machine.dual_coef_[0], machine.intercept_[0]
            return coef, intercept
        machine = SVC(C=self.C, kernel="precomputed").fit(kernel, codes, sample_weight=weights)
        coef, owners = np.zeros((len(codes), len(machine.intercept_))), codes[machine.support_]
        for pair, (first, second) in enumerate(zip(*np.triu_indices(count, 1), strict=True)):
            for own, row in ((first, second - 1), (second, first)):
                coef[machine.support_[owners == own], pair] = machine.dual_coef_[row, owners == own]
        # scikit-learn turns the sign round when there are two classes.
        sign = -1 if count == 2 else 1
        return sign * coef, sign * machine.intercept_

    def _class_scores(self, margins: Array) -> Array:
        if self.scheme == "ova" or not self.exact_:
            return margins
        count = len(self.classes_)
        first, second = np.triu_indices(count, 1)
        duels = np.full((len(margins), count, count), np.inf)
        duels[:, first, second], duels[:, second, first] = margins, -margins
        return np.asarray(duels.min(axis=2))


class KernelRidgeClassifier(_KernelClassifier):
    """Linear ridge regression on ±1 class indicators, solved over samples because embeddings have many features.

    `alpha` is relative to the features' total variance, so one value suits any number of features.
    """

    def __init__(self, alpha: float = 0.5, balanced: bool = True):
        self.alpha = alpha
        self.balanced = balanced

    def fit(self, X: Any, y: Any) -> Self:
        super().fit(X, y)
        # A linear model is its weights: keeping those instead of the samples makes it small and holds no one's voice.
        self.support_ = (self.coef_.T @ self.support_).astype(self.support_.dtype)
        self.coef_ = np.eye(len(self.classes_))
        return self

    def _pairwise(self, A: Array, B: Array) -> Array:
        return np.asarray(A @ B.T)

    def _kernel(self, pairwise: Array) -> Array:
        return pairwise.astype(np.float64) / self.spread_

    def _penalty(self) -> float:
        return self.alpha

    def _solve(self, kernel: Array, codes: Array, weights: Array) -> tuple[Array, Array]:
        # A constant added to the kernel is an intercept that is hardly penalised.
        kernel += 1
        kernel[np.diag_indices(len(codes))] += self.alpha / weights
        targets = 2 * np.eye(len(self.classes_))[codes] - 1
        offset = np.average(targets, axis=0, weights=weights)
        coef = linalg.cho_solve(linalg.cho_factor(kernel.T, overwrite_a=True), targets - offset)
        return coef, offset + coef.sum(axis=0)
