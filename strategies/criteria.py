"""Random order, the single criteria, and their two combinations: fused and layered."""

from collections.abc import Callable

import numpy as np

from strategies.geometry import diversity, k_means, representativeness, unit_range, unit_rows
from strategies.pool import Indices, Matrix, Pool, Strategy, Vector
from strategies.tasks import best_first, task_order, task_values, tasks_of
from strategies.uncertainty import entropy

_LAYER = 5
"""`layered` clusters this many uncertain pairs for each place in the batch."""


def random_order(pool: Pool, count: int, rng: np.random.Generator) -> Indices:
    return rng.permutation(pool.tasks)[:count]


def by_uncertainty(measure: Callable[[Matrix], Vector]) -> Strategy:
    def strategy(pool: Pool, count: int, rng: np.random.Generator) -> Indices:
        return task_order(pool, unit_range(measure(pool.distribution)), count, rng)

    return strategy


def fused_scores(
    pool: Pool, weights: tuple[float, float, float], clusters: int, rng: np.random.Generator
) -> Vector:
    """The weighted mean of entropy, diversity and representativeness, each brought to [0, 1]."""
    criteria: tuple[Callable[[], Vector], ...] = (
        lambda: entropy(pool.distribution),
        lambda: diversity(*pool.word_means()),
        lambda: representativeness(pool.vectors, clusters, rng),
    )
    total = np.zeros(len(pool.owners))
    for weight, criterion in zip(weights, criteria, strict=True):
        if weight:
            total += weight / sum(weights) * unit_range(criterion())
    return total


def fused(weights: tuple[float, float, float], clusters: int) -> Strategy:
    """With a single weight, this is that criterion alone."""

    def strategy(pool: Pool, count: int, rng: np.random.Generator) -> Indices:
        return task_order(pool, fused_scores(pool, weights, clusters, rng), count, rng)

    return strategy


def layered(pool: Pool, count: int, rng: np.random.Generator) -> Indices:
    """Clusters the most uncertain pairs, and takes from each cluster the one most like the rest of it."""
    doubt = unit_range(entropy(pool.distribution))
    layer = best_first(doubt, _LAYER * count, rng)
    vectors = pool.embed(layer)
    clusters, _ = k_means(vectors, count, rng)
    unit = unit_rows(vectors)
    picks = []
    for cluster in np.unique(clusters):
        members = np.flatnonzero(clusters == cluster)
        picks.append(members[(unit[members] @ unit[members].sum(axis=0)).argmax()])
    rest = best_first(task_values(pool, doubt), count, rng)
    return tasks_of(pool, layer[np.array(sorted(picks), dtype=np.int64)], rest, count)
