"""Co-testing's formulas (Fu and Grishman 2013), and its order for the queue. Column 0 is `none`."""

import numpy as np

from strategies.pool import Indices, Matrix, Pool, Vector
from strategies.tasks import task_order, tasks_of
from strategies.uncertainty import entropy, margin

NEIGHBOURS = 3
UNCERTAIN = 1_000
"""Contention is looked for among this many pairs of highest local entropy."""
SURE = 0.8
SELF_TRAINED = 5
"""Positives in one round of self-training, at most."""


def neighbour_votes(similarities: Matrix, outcomes: Indices, width: int) -> Matrix:
    """(pair, outcome) from similarities shaped (pair, labelled pair), smoothed by one vote spread evenly."""
    count = min(NEIGHBOURS, len(outcomes))
    votes: Matrix = np.full((len(similarities), width), 1 / width)
    rows, left = np.arange(len(similarities)), similarities.copy()
    for _ in range(count):
        nearest = left.argmax(axis=1)
        votes[rows, outcomes[nearest]] += 1
        left[rows, nearest] = -np.inf
    return votes / (count + 1)


def kl_divergence(local: Matrix, other: Matrix) -> Vector:
    """Of each row of `local` from that of `other`, in nats."""
    logs = np.log(np.maximum(local, 1e-30)) - np.log(np.maximum(other, 1e-30))
    divergence: Vector = (local * logs).sum(axis=1)
    return divergence


def most_uncertain(local: Matrix) -> Indices:
    return np.argsort(-entropy(local), kind="stable")[:UNCERTAIN]


def contention(local: Matrix, global_: Matrix, *, prefer_global: bool = True) -> Indices:
    """The uncertain pairs on which the views disagree, by falling divergence.

    With `prefer_global`, those where only the global view sees a relation go first.
    """
    rows = most_uncertain(local)
    rows = rows[local[rows].argmax(axis=1) != global_[rows].argmax(axis=1)]
    preferred = (local[rows].argmax(axis=1) == 0) & prefer_global
    ranked: Indices = rows[np.lexsort((-kl_divergence(local[rows], global_[rows]), ~preferred))]
    return ranked


def self_training_candidates(local: Matrix, rng: np.random.Generator) -> Indices:
    """The pairs on which self-training needs the global view: the surest positives, and some negatives."""
    sure = local[:, 1:].max(axis=1)
    positives = np.argsort(-sure, kind="stable")[: min(int((sure >= SURE).sum()), UNCERTAIN // 4)]
    negatives = rng.permutation(np.flatnonzero(local.argmax(axis=1) == 0))[: 10 * SELF_TRAINED]
    return np.concatenate([positives, negatives])


def self_training(local: Matrix, global_: Matrix, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Where the views agree: the surest positives, and as many negatives drawn at random."""
    said, sure = local.argmax(axis=1), local.max(axis=1)
    agreed = said == global_.argmax(axis=1)
    positives = np.flatnonzero(agreed & (said > 0) & (sure >= SURE))
    positives = positives[np.argsort(-sure[positives], kind="stable")[:SELF_TRAINED]]
    return positives, rng.permutation(np.flatnonzero(agreed & (said == 0)))[: len(positives)]


def co_testing(pool: Pool, count: int, rng: np.random.Generator) -> Indices:
    """The tasks of the contention set in its order, and then the others by margin."""
    contended = contention(*pool.views) if pool.views else np.zeros(0, dtype=np.int64)
    return tasks_of(pool, contended, task_order(pool, margin(pool.distribution), count, rng), count)
