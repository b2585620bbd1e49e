"""The terminal: log lines and progress bars on standard error."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.logging import RichHandler

from backend.progress import Progress

# Without markup, brackets and colons in users' texts and labels stay as they are.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(stderr=True, markup=False, emoji=False, highlight=False)


def show_log() -> None:
    """Print relloop's own log lines, and only the warnings of libraries."""
    handler: logging.Handler
    if err.is_terminal:
        handler = RichHandler(console=err, show_path=False, log_time_format="%X")
    else:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%F %X"))
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[handler])
    logging.getLogger("backend").setLevel(logging.INFO)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """One bar for each step that reports."""
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with bars.Progress(*columns, console=err, redirect_stdout=False) as display:
        steps: dict[str, bars.TaskID] = {}

        def report(step: str, done: int, total: int | None) -> None:
            if step not in steps:
                steps[step] = display.add_task(step, total=total)
            display.update(steps[step], completed=done, total=total)

        yield report
