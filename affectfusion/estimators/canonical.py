"""Ridge-regularised canonical correlation analysis (CCA), for vectors and for matrices."""

import numpy as np
from scipy.linalg import eigh

from affectfusion.core.arrays import Array

# How many times matrix CCA alternates between the left and the right projections.
_ALTERNATIONS = 3


def cca(x: Array, y: Array, n_components: int, ridge: float = 0.05) -> tuple[Array, Array]:
    """Find the projections of two sets of features that correlate most.

    Both sets are whitened, and the SVD of their cross-covariance gives the directions.
    scikit-learn's CCA has no ridge, without which few samples correlate perfectly by chance.

    Parameters
    ----------
    x, y : (n_samples, n_x_features) and (n_samples, n_y_features) arrays
        Paired observations, already centred.
    n_components
        How many pairs of directions to return, at most.
    ridge
        What is added to each principal variance, as a share of the mean variance.

    Returns
    -------
    x_weights, y_weights : (n_x_features, n_components) and (n_y_features, n_components) arrays
        The directions as columns, in order of falling correlation.
    """
    x_whitening, y_whitening = _whitening_matrix(x, ridge), _whitening_matrix(y, ridge)
    u, _, vt = np.linalg.svd(x_whitening.T @ (x.T @ y) @ y_whitening)
    n_components = min(n_components, x.shape[1], y.shape[1])
    return x_whitening @ u[:, :n_components], y_whitening @ vt[:n_components].T


def matrix_cca(x: Array, y: Array, n_components: int) -> list[tuple[Array, Array]]:
    """Find the two-sided projections of two sets of matrices that correlate most (MCCA).

    The left and right projections are fitted in turn by `cca`, so no matrix is flattened.

    Parameters
    ----------
    x, y : (n_samples, rows, columns) arrays
        Paired matrices of one shape, such as image regions, already centred.
    n_components
        The most rows and columns that a projected matrix has.

    Returns
    -------
    list of two (left, right) pairs
        The projections for `x` and for `y`. A matrix is projected as ``left.T @ matrix @ right``.
    """
    x_right, y_right = np.eye(x.shape[2]), np.eye(y.shape[2])
    x_transposed, y_transposed = x.swapaxes(1, 2), y.swapaxes(1, 2)
    for _ in range(_ALTERNATIONS):
        x_left, y_left = cca(_stack_columns(x @ x_right), _stack_columns(y @ y_right), n_components)
        x_right, y_right = cca(
            _stack_columns(x_transposed @ x_left),
            _stack_columns(y_transposed @ y_left),
            n_components,
        )
    return [(x_left, x_right), (y_left, y_right)]


def _whitening_matrix(samples: Array, ridge: float) -> Array:
    variances, axes = eigh(samples.T @ samples / len(samples))
    return axes / np.sqrt(variances.clip(0) + ridge * variances.mean() + 1e-12)


def _stack_columns(matrices: Array) -> Array:
    """Return every column of every matrix as one sample."""
    return matrices.swapaxes(1, 2).reshape(-1, matrices.shape[1])
