"""Criteria that look at where samples lie."""

import numpy as np

from strategies.pool import Indices, Matrix, Vector

_ITERATIONS = 10


def unit_rows(vectors: Matrix) -> Matrix:
    unit: Matrix = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit


def unit_range(scores: Vector) -> Vector:
    """Brought to [0, 1] over the pool. Equal scores all become 0."""
    if not len(scores):
        return scores
    scaled: Vector = (scores - scores.min()) / max(float(np.ptp(scores)), 1e-12)
    return scaled


def diversity(vectors: Matrix, labelled: Matrix) -> Vector:
    """The summed cosine distance to the labelled samples."""
    scores: Vector = len(labelled) - unit_rows(vectors) @ unit_rows(labelled).sum(axis=0)
    return scores


def representativeness(vectors: Matrix, clusters: int, rng: np.random.Generator) -> Vector:
    """Minus the Euclidean distance to the sample's k-means centre."""
    return -k_means(vectors, clusters, rng)[1]


def k_means(vectors: Matrix, clusters: int, rng: np.random.Generator) -> tuple[Indices, Vector]:
    """Each row's cluster and its distance to that cluster's centre, from a k-means++ start."""
    if not len(vectors):
        return np.zeros(0, dtype=np.int64), np.zeros(0)
    centres = vectors[spread_draw(vectors, min(clusters, len(vectors)), rng)]
    for _ in range(_ITERATIONS):
        nearest = ((centres**2).sum(axis=1) - 2 * vectors @ centres.T).argmin(axis=1)
        members = (nearest == np.arange(len(centres))[:, None]).astype(vectors.dtype)
        sizes = members.sum(axis=1, keepdims=True)
        centres = np.where(sizes > 0, members @ vectors / np.maximum(sizes, 1), centres)
    return nearest, np.linalg.norm(vectors - centres[nearest], axis=1)


def spread_draw(vectors: Matrix, count: int, rng: np.random.Generator, first: int | None = None) -> Indices:
    """k-means++: distinct rows, each drawn in proportion to its squared distance from those before it."""
    chosen = [int(rng.integers(len(vectors))) if first is None else first]
    lengths = (vectors**2).sum(axis=1)
    gaps = np.full(len(vectors), np.inf)
    while len(chosen) < count:
        distances = lengths + lengths[chosen[-1]] - 2 * vectors @ vectors[chosen[-1]]
        gaps = np.minimum(gaps, np.maximum(distances, 1e-12))
        gaps[chosen[-1]] = 0
        chosen.append(int(rng.choice(len(gaps), p=gaps / gaps.sum())))
    return np.array(chosen)
