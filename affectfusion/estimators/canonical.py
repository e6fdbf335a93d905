"""Canonical correlation analysis, regularised, for vectors and for matrices."""

import numpy as np
from scipy.linalg import eigh

from affectfusion.core.arrays import Array


def cca(first: Array, second: Array, count: int, ridge: float = 0.05) -> tuple[Array, Array]:
    """Axes for two centred (rows, n) tables, in order of the correlation between them.

    scikit-learn's CCA has no ridge, without which few rows correlate perfectly and by chance.
    """

    def whitener(table: Array) -> Array:
        variances, axes = eigh(table.T @ table / len(table))
        return axes / np.sqrt(variances.clip(0) + ridge * variances.mean() + 1e-12)

    white = whitener(first), whitener(second)
    left, _, right = np.linalg.svd(white[0].T @ (first.T @ second) @ white[1])
    count = min(count, first.shape[1], second.shape[1])
    return white[0] @ left[:, :count], white[1] @ right[:count].T


def matrix_cca(first: Array, second: Array, count: int) -> list[tuple[Array, Array]]:
    """For two centred stacks of matrices, each one's (left, right) so that `left.T @ M @ right`
    correlate. Rows and columns are fitted in turn, and nothing is flattened."""
    stacks = (first, second)
    rights = tuple(np.eye(stack.shape[2]) for stack in stacks)
    for _ in range(3):
        a, b = (_columns(stack @ right) for stack, right in zip(stacks, rights, strict=True))
        lefts = cca(a, b, count)
        a, b = (
            _columns(stack.swapaxes(1, 2) @ left) for stack, left in zip(stacks, lefts, strict=True)
        )
        rights = cca(a, b, count)
    return list(zip(lefts, rights, strict=True))


def _columns(stack: Array) -> Array:
    """Every column of every matrix as one observation."""
    return stack.swapaxes(1, 2).reshape(-1, stack.shape[1])
