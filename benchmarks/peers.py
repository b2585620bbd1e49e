"""scikit-activeml's margin and BADGE as strategies of our loop, on our learner's probabilities and features.

They choose pairs, and a task comes up with the first of its pairs that is chosen.
"""

import numpy as np
from skactiveml.base import SkactivemlClassifier
from skactiveml.pool import Badge, UncertaintySampling

from strategies.tasks import tasks_of


class Fitted(SkactivemlClassifier):
    """Answers with the loop's own distribution."""

    def __init__(self, distribution):
        super().__init__(classes=np.arange(distribution.shape[1]))
        self.distribution = distribution

    def fit(self, X, y, sample_weight=None):
        return self

    def predict_proba(self, X):
        return self.distribution


def as_strategy(make):
    def strategy(pool, count, rng):
        # Outcomes that are impossible everywhere only make BADGE's gradients longer.
        distribution = pool.distribution[:, pool.distribution.max(axis=0) > 1e-3]
        distribution = distribution / distribution.sum(axis=1, keepdims=True)
        labels, size = np.full(len(distribution), np.nan), 2 * count
        seed = int(rng.integers(2**31))
        while True:
            size = min(size, len(labels))
            pairs = make(seed).query(
                pool.vectors, labels, Fitted(distribution), fit_clf=False, batch_size=size
            )
            pairs = np.array(pairs)
            if len(set(pool.owners[pairs])) >= count or size == len(labels):
                return tasks_of(pool, pairs, rng.permutation(pool.tasks), count)
            size *= 2

    return strategy


PEERS = {
    "scikit-activeml margin": as_strategy(
        lambda seed: UncertaintySampling("margin_sampling", random_state=seed)
    ),
    "scikit-activeml BADGE": as_strategy(lambda seed: Badge(random_state=seed)),
}
