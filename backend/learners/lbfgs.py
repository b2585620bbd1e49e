"""L-BFGS for a ridge-penalised linear model, with the weights held as a combination of the training rows.

With weights W = XᵀA, the scores are KA for the Gram matrix K = XXᵀ, and every inner product of two weight
matrices is ⟨A, KB⟩. So a step costs one product with K, however many features there are, and takes the same
path as it would on W.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from backend.arrays import Floats

_MEMORY = 8


def minimise(
    gram: Callable[[Floats], Floats],
    loss: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    *,
    penalty: float,
    tolerance: float = 1e-3,
    steps: int = 200,
) -> Floats:
    """The A that minimises loss(KA) + penalty / 2 × ⟨A, KA⟩. `loss` also gives its gradient in the scores.

    It stops when the last three steps together gained less than `tolerance` of the objective.
    """

    # A "point" stacks coefficients and their image under K, so that sums of points need no product.
    def lifted(coefficients: Floats) -> Floats:
        return np.stack([coefficients, gram(coefficients)])

    def dot(left: Floats, right: Floats) -> float:
        return float(np.vdot(left[0], right[1]))

    def objective(point: Floats) -> tuple[float, Floats]:
        value, slope = loss(point[1])
        return value + penalty / 2 * dot(point, point), slope

    point = lifted(start)
    value, slope = objective(point)
    gradient = lifted(slope) + penalty * point
    values = [value]
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    for _ in range(steps):
        direction = -gradient
        shares = []
        for move, change, curvature in reversed(history):
            shares.append(dot(move, direction) / curvature)
            direction -= shares[-1] * change
        if history:
            direction *= history[-1][2] / max(dot(history[-1][1], history[-1][1]), 1e-20)
        else:
            direction /= max(dot(gradient, gradient), 1.0) ** 0.5
        for (move, change, curvature), share in zip(history, reversed(shares), strict=True):
            direction += (share - dot(change, direction) / curvature) * move
        if (descent := dot(gradient, direction)) >= 0:
            break
        for length in (0.3**attempt for attempt in range(12)):
            trial = point + length * direction
            value, slope = objective(trial)
            if value <= values[-1] + 1e-4 * length * descent:
                break
        else:
            break
        fresh = lifted(slope) + penalty * trial
        move, change = trial - point, fresh - gradient
        if (curvature := dot(move, change)) > 0:
            history.append((move, change, curvature))
        point, gradient = trial, fresh
        values.append(value)
        if len(values) > 5 and values[-4] - value < tolerance * value:
            break
    coefficients: Floats = point[0]
    return coefficients
