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

from ser_engine.arrays import Array, blocks
from ser_engine.methods.iterative import solve_ridge
from ser_engine.methods.scaling import FLOATS

EXACT_LIMIT = 6000
"""Past this many training samples, no n × n matrix is built."""
RIDGE_EXACT_LIMIT = 3000
LANDMARKS = 2000


def _squared_distances(A: Array, B: Array) -> Array:
    distances = A @ B.T
    distances *= -2
    distances += np.einsum("ij,ij->i", A, A)[:, None]
    distances += np.einsum("ij,ij->i", B, B)
    return np.asarray(np.maximum(distances, 0, out=distances))


def _row_blocks(X: Array) -> Iterator[slice]:
    """Up to 2,048 rows at a time, and fewer of wide ones."""
    return blocks(len(X), min(2048, 1 + 2**23 // X.shape[1]))


class _KernelClassifier(ClassifierMixin, BaseEstimator):
    """Margins are `kernel(X, support_) @ coef_ + intercept_`: plain arrays, which any later version can read."""

    @abstractmethod
    def _pairwise(self, A: Array, B: Array) -> Array:
        """The part of the kernel that no parameter changes."""

    @abstractmethod
    def _kernel(self, pairwise: Array) -> Array: ...

    @abstractmethod
    def _solve(self, kernel: Array, codes: Array, weights: Array) -> tuple[Array, Array]:
        """Coefficients for every training sample, and intercepts."""

    @abstractmethod
    def _exact_limit(self) -> int: ...

    @abstractmethod
    def _fit_large(self, X: Array, codes: Array, candidates: list[dict[str, Any]]) -> Iterator[Self]:
        """Fit under each candidate's parameters in turn, with no n × n matrix and no copy of `X`."""

    def fit(self, X: Any, y: Any) -> Self:
        X, codes = self._start(X, y)
        if not self.exact_:
            return next(self._fit_large(X, codes, [{}]))
        coef, self.intercept_ = self._solve(self._kernel(self._pairwise(X, X)), codes, self._weights(codes))
        used = coef.any(axis=1)
        self._keep(X[used], coef[used])
        return self

    def search_scores(self, X: Array, y: Array, held_out: Array, candidates: list[dict[str, Any]]) -> Iterator[Array]:
        """Class scores for `held_out` under each candidate's parameters, from one distance matrix."""
        X, codes = self._start(X, y)
        if not self.exact_:
            yield from (fitted.class_scores(held_out) for fitted in self._fit_large(X, codes, candidates))
            return
        training, across = self._pairwise(X, X), self._pairwise(held_out - self.centre_, X)
        for candidate in candidates:
            coef, intercept = self.set_params(**candidate)._solve(self._kernel(training), codes, self._weights(codes))
            yield self._class_scores(self._kernel(across) @ coef + intercept)

    def class_scores(self, X: Any) -> Array:
        """One column per class, also when there are two."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=FLOATS, reset=False)
        margins = [self._kernel(self._to_support(X[rows])) @ self.coef_ for rows in _row_blocks(X)]
        return self._class_scores(np.vstack(margins) + self.intercept_)

    def decision_function(self, X: Any) -> Array:
        scores = self.class_scores(X)
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        best = self.class_scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _class_scores(self, margins: Array) -> Array:
        return margins

    def _keep(self, support: Array, coef: Array) -> None:
        self.support_, self.coef_ = support, coef

    def _to_support(self, X: Array) -> Array:
        return self._pairwise(X - self.centre_, self.support_)

    def _start(self, X: Any, y: Any) -> tuple[Array, Array]:
        """The rows, centred unless there are too many to copy, and their classes' numbers."""
        X, y = validate_data(self, X, y, dtype=FLOATS)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("At least two classes are needed, and there is one class.")
        self.notes_: list[str] = []
        self.exact_ = len(X) <= self._exact_limit()
        # Centring keeps single-precision distances accurate for features far from zero.
        self.centre_ = X.mean(axis=0)
        X = X - self.centre_ if self.exact_ else X
        parts = [X] if self.exact_ else (X[rows] - self.centre_ for rows in _row_blocks(X))
        lengths = [np.einsum("ij,ij->i", part, part) for part in parts]
        self.spread_ = float(np.concatenate(lengths).mean(dtype=np.float64)) or 1.0
        return X, codes

    def _weights(self, codes: Array) -> Array:
        sizes = np.bincount(codes)
        return np.asarray((len(codes) / len(sizes) / sizes)[codes]) if self.balanced else np.ones(len(codes))

    def _targets(self, codes: Array) -> tuple[Array, Array]:
        """For least squares: ±1 class indicators less their weighted mean, and that mean."""
        targets = 2 * np.eye(len(self.classes_))[codes] - 1
        offset = np.average(targets, axis=0, weights=self._weights(codes))
        return targets - offset, offset


class RbfSVM(_KernelClassifier):
    """libsvm's RBF SVM, one against one (`ovo`) or one against all (`ova`).

    `gamma="scale"` is `gamma_factor` over the features' total variance, so 1/d for standardised features. One against
    one, a class scores its worst margin against any other: the class that wins all its votes wins here too, and
    unlike a count of votes the score says by how much.

    Past `EXACT_LIMIT` samples, the fit is regularised least squares on `LANDMARKS` of them (Nyström's method).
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

    def _gamma(self) -> float:
        return self.gamma_factor / self.spread_ if self.gamma == "scale" else float(self.gamma)

    def _kernel(self, pairwise: Array, gamma: float | None = None) -> Array:
        return np.asarray(np.exp(-(gamma or self._gamma()) * pairwise), dtype=np.float64)

    def _exact_limit(self) -> int:
        return EXACT_LIMIT

    def _fit_large(self, X: Array, codes: Array, candidates: list[dict[str, Any]]) -> Iterator[Self]:
        self.notes_.append(
            f"With over {EXACT_LIMIT:,} training samples, the classifier is a least-squares fit on {LANDMARKS:,} "
            "kernel landmarks (Nyström), not the exact solver."
        )
        self.support_ = X[np.random.default_rng(0).choice(len(X), LANDMARKS, replace=False)]
        self.support_ -= self.centre_
        targets, self.intercept_ = self._targets(codes)
        systems = self._landmark_systems(X, codes, targets, {self.set_params(**one)._gamma() for one in candidates})
        between = self._pairwise(self.support_, self.support_)
        for candidate in candidates:
            normal, right = systems[self.set_params(**candidate)._gamma()]
            normal = normal + 1 / self.C * self._kernel(between).astype(np.float32)
            normal[np.diag_indices(LANDMARKS)] += 1e-6 * np.trace(normal) / LANDMARKS + 1e-12
            self.coef_ = linalg.lu_solve(linalg.lu_factor(normal.T, overwrite_a=True, check_finite=False), right)
            yield self

    def _landmark_systems(self, X: Array, codes: Array, targets: Array, gammas: set[float]) -> dict[float, list[Array]]:
        """Both sides of the normal equations, without their penalty, for each gamma from one pass of distances."""
        roots = np.sqrt(self._weights(codes))[:, None]
        systems = {gamma: [np.zeros((LANDMARKS, size)) for size in (LANDMARKS, len(self.classes_))] for gamma in gammas}
        for rows in _row_blocks(X):
            distances = self._to_support(X[rows])
            for gamma, (normal, right) in systems.items():
                kernel = self._kernel(distances, gamma) * roots[rows]
                normal += kernel.T @ kernel
                right += kernel.T @ (targets[rows] * roots[rows])
        return systems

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

    def _keep(self, support: Array, coef: Array) -> None:
        # A linear model is its weights: keeping those instead of the samples makes it small and holds no one's voice.
        super()._keep((coef.T @ support).astype(support.dtype), np.eye(len(self.classes_)))

    def _pairwise(self, A: Array, B: Array) -> Array:
        return np.asarray(A @ B.T)

    def _kernel(self, pairwise: Array) -> Array:
        return pairwise.astype(np.float64) / self.spread_

    def _exact_limit(self) -> int:
        return RIDGE_EXACT_LIMIT

    def _fit_large(self, X: Array, codes: Array, candidates: list[dict[str, Any]]) -> Iterator[Self]:
        self.notes_.append(
            f"With over {RIDGE_EXACT_LIMIT:,} training samples, the ridge classifier was solved by conjugate "
            "gradients. It is the same model."
        )
        for candidate in candidates:
            targets, offset = self.set_params(**candidate)._targets(codes)
            self.support_, coef = solve_ridge(X, self.centre_, self.spread_, self.alpha / self._weights(codes), targets)
            self.coef_, self.intercept_ = np.eye(len(self.classes_)), offset + coef.sum(axis=0)
            yield self

    def _solve(self, kernel: Array, codes: Array, weights: Array) -> tuple[Array, Array]:
        # A constant added to the kernel is an intercept that is hardly penalised.
        kernel += 1
        kernel[np.diag_indices(len(codes))] += self.alpha / weights
        targets, offset = self._targets(codes)
        coef = linalg.cho_solve(linalg.cho_factor(kernel.T, overwrite_a=True), targets)
        return coef, offset + coef.sum(axis=0)
