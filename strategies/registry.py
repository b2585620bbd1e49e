"""Strategies by name."""

import numpy as np

from strategies.auto import auto
from strategies.badge import badge
from strategies.cold_start import COLD_TASKS, cold_start
from strategies.criteria import by_uncertainty, fused, layered, random_order
from strategies.pool import Indices, Pool, Strategy
from strategies.uncertainty import entropy, least_confidence, margin


def named(
    name: str, *, weights: tuple[float, float, float] = (2.0, 1.0, 1.0), clusters: int = 20
) -> Strategy:
    if name == "co-testing":
        from strategies.cotesting import co_testing

        return co_testing
    strategies: dict[str, Strategy] = {
        "auto": auto,
        "random": random_order,
        "least-confidence": by_uncertainty(least_confidence),
        "margin": by_uncertainty(margin),
        "entropy": by_uncertainty(entropy),
        "diversity": fused((0, 1, 0), clusters),
        "representative": fused((0, 0, 1), clusters),
        "fused": fused(weights, clusters),
        "layered": layered,
        "badge": badge,
    }
    return strategies[name]


def choose(strategy: Strategy, pool: Pool, count: int, rng: np.random.Generator, *, labelled: int) -> Indices:
    """Up to `count` distinct tasks, best first. `labelled` counts the tasks labelled so far."""
    if (count := min(count, pool.tasks)) <= 0:
        return np.zeros(0, dtype=np.int64)
    cold = labelled < COLD_TASKS and strategy is not random_order
    return (cold_start if cold else strategy)(pool, count, rng)
