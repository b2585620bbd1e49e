"""Our calls give way to the request for the next task, which follows every submit."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CALLS = 5
"""In a large project, that request takes Label Studio nearly as long as this many of our calls."""
_LONGEST_HOLD = 1.0
_PATIENCE, _TURN = 4.0, 1.0
"""If submits leave no gap for the first so many seconds, our calls go ahead for the second."""
_REMEMBERED = 40


class Pace:
    """Label Studio runs one request's Python at a time, so a call of ours delays any other. Thread-safe."""

    def __init__(
        self, clock: Callable[[], float] = time.monotonic, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self._clock = clock
        self._sleep = sleep
        self._seconds: deque[float] = deque(maxlen=_REMEMBERED)
        self._held_until = self._turn_until = clock()

    def give_way(self) -> None:
        """Someone has just submitted."""
        # The quicker calls show the server's speed. The slower ones were large, or waited for others.
        seconds = sorted(self._seconds.copy())
        usual = seconds[len(seconds) // 4] if seconds else 0.0
        self._held_until = self._clock() + min(_CALLS * usual, _LONGEST_HOLD)

    @contextmanager
    def call(self, *, urgent: bool = False) -> Iterator[None]:
        if not urgent:
            self._wait_for_gap()
        started = self._clock()
        yield
        self._seconds.append(self._clock() - started)

    def _wait_for_gap(self) -> None:
        if (now := self._clock()) < self._turn_until:
            return
        deadline = now + _PATIENCE
        while (left := min(self._held_until, deadline) - self._clock()) > 0:
            self._sleep(left)
        if self._held_until > deadline:
            self._turn_until = self._clock() + _TURN
