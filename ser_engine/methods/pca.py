"""PCA on blocks of features."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ser_engine.methods.linear import LinearProjection, principal_axes

_IS10_BLOCKS = (1428, 152, 2)


class SubsetPCA(LinearProjection):
    """One PCA for each block of features, with the results side by side (Kanwal et al. 2022).

    `blocks` gives each column's block number. By default 1,582 columns are IS10's three blocks, and anything else is
    one block, which is plain PCA. The paper gives no shares: ours divide `n_components` as 78 : 20 : 2.
    """

    def __init__(self, n_components: int = 100, shares: Sequence[float] = (78, 20, 2), blocks: Any = None):
        self.n_components = n_components
        self.shares = shares
        self.blocks = blocks

    def fit(self, X: Any, y: Any = None) -> Self:
        centred, _ = self._centred(X, y)
        width = centred.shape[1]
        default = np.repeat(range(3), _IS10_BLOCKS) if width == sum(_IS10_BLOCKS) else np.zeros(width, dtype=int)
        blocks = default if self.blocks is None else np.asarray(self.blocks)
        if blocks.shape != (width,) or blocks.max() >= len(self.shares):
            raise ValueError("blocks needs one number for each column, and shares one entry for each block.")
        present, sizes = np.unique(blocks, return_counts=True)
        if len(present) < len(self.shares):
            self.notes_.append(f"These features fill only {len(present)} of subset PCA's {len(self.shares)} blocks.")
        shares = np.asarray(self.shares, dtype=float)[present]
        counts = np.minimum(np.round(self.n_components * shares / shares.sum()).astype(int), sizes)
        counts[sizes.argmax()] += self.n_components - counts.sum()
        directions = []
        for block, count in zip(present[counts > 0], counts[counts > 0], strict=True):
            axes = principal_axes(centred[:, blocks == block], count)
            directions.append(np.zeros((width, axes.shape[1])))
            directions[-1][blocks == block] = axes
        self._keep(np.hstack(directions), self.n_components)
        return self


class PCA(LinearProjection):
    """Plain PCA that keeps as many of `n_components` as the data has, where scikit-learn's would refuse."""

    def __init__(self, n_components: int = 100):
        self.n_components = n_components

    def fit(self, X: Any, y: Any = None) -> Self:
        self._keep(principal_axes(self._centred(X, y)[0], self.n_components), self.n_components)
        return self
