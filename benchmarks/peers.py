"""scikit-activeml's margin and BADGE as strategies of our loop, on our learner's probabilities and features.

They choose pairs, and a task comes up with the first of its pairs that is chosen.
"""

import numpy as np
from skactiveml.base import SkactivemlClassifier
from skactiveml.pool import Badge, UncertaintySampling

from strategies.tasks import tasks_of

GRADIENT_LENGTH = 3_200
"""Its BADGE builds each gradient in full, so with many outcomes it gets fewer projected features."""


class Fitted(SkactivemlClassifier):
    """Answers with the loop's own distribution."""

    def __init__(self, distribution):
        super().__init__(classes=np.arange(distribution.shape[1]))
        self.distribution = distribution

    def fit(self, X, y, sample_weight=None):
        return self

    def predict_proba(self, X):
        return self.distribution


def as_strategy(make, most_pairs=None):
    def strategy(pool, count, rng):
        rows = np.sort(rng.permutation(len(pool.owners))[:most_pairs])
        # Outcomes that are impossible everywhere only make BADGE's gradients longer.
        distribution = pool.distribution[rows][:, pool.distribution[rows].max(axis=0) > 1e-3]
        distribution = distribution / distribution.sum(axis=1, keepdims=True)
        vectors = pool.embed(rows)[:, : GRADIENT_LENGTH // distribution.shape[1]]
        labels, size = np.full(len(rows), np.nan), count * 3 // 2
        seed = int(rng.integers(2**31))
        while True:
            size = min(size, len(rows))
            chosen = make(seed).query(vectors, labels, Fitted(distribution), fit_clf=False, batch_size=size)
            pairs = rows[np.array(chosen)]
            if len(set(pool.owners[pairs])) >= count or size == len(rows):
                return tasks_of(pool, pairs, rng.permutation(pool.tasks), count)
            size *= 2

    return strategy


PEERS = {
    "scikit-activeml margin": as_strategy(
        lambda seed: UncertaintySampling("margin_sampling", random_state=seed)
    ),
    "scikit-activeml BADGE": as_strategy(lambda seed: Badge(random_state=seed), most_pairs=2_000),
}
