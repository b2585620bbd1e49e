"""The default strategy."""

import numpy as np

from strategies.pool import Indices, Pool
from strategies.tasks import task_order
from strategies.uncertainty import margin


def auto(pool: Pool, count: int, rng: np.random.Generator) -> Indices:
    return task_order(pool, margin(pool.distribution), count, rng)
