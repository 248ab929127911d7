"""Ridge regression on many samples, with no n × n matrix and no copy of the features."""

import numpy as np
from scipy import linalg

from ser_engine.arrays import Array

_LANDMARKS = 256
_TOLERANCE = 1e-4
_MOST_STEPS = 2000


def solve_ridge(X: Array, centre: Array, spread: float, penalties: Array, targets: Array) -> tuple[Array, Array]:
    """Solve `(Z Zᵀ / spread + 1 + diag(penalties)) coef = targets` for `Z = X - centre`. Returns `coefᵀ Z` and `coef`.

    Conjugate gradients for all columns at once, preconditioned by the same system on a few landmarks (Nyström).
    """
    if centre @ centre > spread:
        # So far from zero, centring after each product would cancel too many digits.
        X, centre = X - centre, np.zeros_like(centre)
    diagonal = penalties[:, None]

    def products(vectors: Array) -> Array:
        return np.asarray((X @ vectors.T - vectors @ centre) / spread, dtype=np.float64)

    chosen = np.random.default_rng(0).permutation(len(X))[:_LANDMARKS]
    across = products(X[chosen] - centre) + 1
    core = linalg.lu_factor(across[chosen] + 1e-4 * np.eye(len(chosen)) + across.T @ (across / diagonal))
    coef, residual, direction = np.zeros_like(targets), targets.copy(), np.zeros_like(targets)
    # The weights are added up step by step: formed at the end from large coefficients, they would lose their digits.
    weights, size = np.zeros((targets.shape[1], X.shape[1])), np.ones(targets.shape[1])
    for _ in range(_MOST_STEPS):
        if linalg.norm(residual) <= _TOLERANCE * linalg.norm(targets):
            return weights.astype(X.dtype), coef
        guess = (residual - across @ linalg.lu_solve(core, across.T @ (residual / diagonal))) / diagonal
        earlier, size = size, (residual * guess).sum(axis=0)
        direction = guess + size / earlier * direction
        turn = (direction.T.astype(X.dtype) @ X - np.outer(direction.sum(axis=0), centre)).astype(X.dtype)
        change = products(turn) + direction.sum(axis=0) + diagonal * direction
        step = size / (direction * change).sum(axis=0)
        weights += step[:, None] * turn
        coef += step * direction
        residual -= step * change
    raise ValueError("The ridge solver did not converge on this many samples. Raise classify.alpha.")
