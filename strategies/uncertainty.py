"""How unsure a model is of each row of a distribution. Higher is less sure (Settles 2009)."""

import numpy as np

from strategies.pool import Matrix, Vector


def least_confidence(distribution: Matrix) -> Vector:
    """One minus the top probability."""
    scores: Vector = 1 - distribution.max(axis=1)
    return scores


def margin(distribution: Matrix) -> Vector:
    """One minus the gap between the top two probabilities: 1 is a tie."""
    runner_up, top = np.sort(distribution, axis=1)[:, -2:].T
    scores: Vector = 1 - (top - runner_up)
    return scores


def entropy(distribution: Matrix) -> Vector:
    """In nats."""
    scores: Vector = -(distribution * np.log(np.maximum(distribution, 1e-30))).sum(axis=1)
    return scores
