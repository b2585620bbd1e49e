"""When more labels no longer pay."""

from collections.abc import Hashable, Sequence, Set

import numpy as np

STABLE_ABOVE = 0.97
FLAT_BELOW = 0.01


def agreement(earlier: Set[Hashable], later: Set[Hashable]) -> float:
    """How far two models predict the same things, from 0 to 1: the F1 of one against the other.

    It is Cohen's kappa where what neither predicts is countless. Two silent models agree on nothing.
    """
    return 2 * len(earlier & later) / (len(earlier) + len(later)) if earlier or later else 0.0


def is_stable(agreements: Sequence[float], threshold: float = STABLE_ABOVE) -> bool:
    """Stabilising predictions (Bloodgood and Vijay-Shanker 2009), by the agreement of successive models."""
    return bool(agreements) and sum(agreements) / len(agreements) >= threshold


def gain(sizes: Sequence[int], scores: Sequence[float]) -> float:
    """How much the least-squares line through a learning curve rises from its first size to its last."""
    slope, _ = np.polyfit(sizes, scores, 1)
    return float(slope * (sizes[-1] - sizes[0]))


def is_flat(sizes: Sequence[int], scores: Sequence[float], threshold: float = FLAT_BELOW) -> bool:
    """A curve that is still at zero has not begun to rise, which is not the same as having ceased to."""
    return len(set(sizes)) > 2 and scores[-1] > 0 and gain(sizes, scores) < threshold
