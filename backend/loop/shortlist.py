"""Which tasks of a large pool are scored, so that a ranking takes the same time at any size."""

from collections.abc import Callable, Sequence

import numpy as np

BUDGET = 12_000
"""The work in one ranking, in pairs."""
TASK_COST = 3
RAW_TASK_COST = 24
"""Tagging a task and pooling its pairs afresh costs about as much as scoring this many pairs."""
CARRIED = 100
"""So many of the best tasks of one ranking are scored again in the next."""


def shortlist(
    tasks: Sequence[int],
    best: Sequence[int],
    cost: Callable[[int], int],
    count: int,
    rng: np.random.Generator,
) -> list[int]:
    """The `best` of last time, then a fresh random draw, up to the budget. At least `count` tasks."""
    present = set(tasks)
    drawn = (tasks[index] for index in rng.permutation(len(tasks))[: BUDGET + count].tolist())
    chosen: list[int] = []
    spent = 0
    for task in dict.fromkeys([*(task for task in best if task in present), *drawn]):
        if spent >= BUDGET and len(chosen) >= count:
            break
        chosen.append(task)
        spent += cost(task)
    return chosen
