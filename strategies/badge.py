"""BADGE (Ash et al. 2020): a k-means++ draw among the gradients that pairs would cause."""

import numpy as np

from strategies.pool import Indices, Matrix, Pool
from strategies.tasks import best_first, task_values, tasks_of
from strategies.uncertainty import margin


def residuals(distribution: Matrix) -> Matrix:
    """The loss's slope in the scores, were the likeliest outcome right."""
    slopes: Matrix = (
        distribution - np.eye(distribution.shape[1], dtype=np.float32)[distribution.argmax(axis=1)]
    )
    return slopes


def badge(pool: Pool, count: int, rng: np.random.Generator) -> Indices:
    # A gradient is the outer product of a residual and the features, so its inner products factorise.
    slopes, vectors = residuals(pool.distribution), pool.vectors
    lengths = (slopes**2).sum(axis=1) * (vectors**2).sum(axis=1)
    gaps = np.full(len(lengths), np.inf)
    picks: list[int] = []
    while len(picks) < count and gaps.any():
        pick = int(rng.choice(len(gaps), p=gaps / gaps.sum()) if picks else lengths.argmax())
        picks.append(pick)
        distances = lengths + lengths[pick] - 2 * (slopes @ slopes[pick]) * (vectors @ vectors[pick])
        gaps = np.minimum(gaps, np.maximum(distances, 1e-12))
        gaps[pool.owners == pool.owners[pick]] = 0
    rest = best_first(task_values(pool, margin(pool.distribution)), count, rng)
    return tasks_of(pool, np.array(picks, dtype=np.int64), rest, count)
