"""How long jobs report progress without knowing who is watching."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how much of it is finished, and the total if known."""


def silent(step: str, done: int, total: int | None) -> None:
    """Report to nobody."""
