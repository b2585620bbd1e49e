"""The formulas behind `auto` for one relation."""

import numpy as np

from strategies.pool import Indices, Matrix, Vector


def posterior(covariance: Matrix, cross: Matrix, seen: Matrix, noise: Vector) -> Matrix:
    """The covariance of rows with columns, once some points have been observed with `noise`.

    `cross` is (observed, column), and `seen` is (observed, observed). The rows are the first columns.
    """
    weights = np.linalg.solve(seen + np.diag(noise), cross[:, : len(covariance)])
    remaining: Matrix = covariance - weights.T @ cross
    return remaining


def most_informative(covariance: Matrix, doubt: Vector, count: int) -> Indices:
    """Greedily, the rows whose answers take most variance from the columns (Cohn et al. 1996).

    The rows are the first columns. `doubt` is p(1 - p) for each column: both how much its variance matters,
    and how much its answer tells.
    """
    rows = len(covariance)
    picks: list[int] = []
    for _ in range(min(count, rows)):
        spread = covariance.diagonal() + 1 / np.maximum(doubt[:rows], 1e-9)
        gains = covariance**2 @ doubt / spread
        gains[picks] = -1
        picks.append(pick := int(gains.argmax()))
        covariance = covariance - np.outer(covariance[:, pick], covariance[pick]) / spread[pick]
    return np.array(picks, dtype=np.int64)


def best_threshold(probabilities: Vector) -> float:
    """The cut with the highest expected F1, were the probabilities right (Lewis 1995)."""
    falling = np.sort(probabilities)[::-1]
    expected = 2 * np.cumsum(falling) / (np.arange(1, len(falling) + 1) + falling.sum())
    return float(falling[expected.argmax()])
