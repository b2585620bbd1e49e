"""A large project's tasks on disk, so that a restart need not read them all from Label Studio again."""

import logging
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from backend.corpus.annotation import Annotation
from backend.studio.values import Prediction, Task

log = logging.getLogger(__name__)

WORTHWHILE = 2_000
"""Fewer tasks are read from the API in a few seconds."""
_FORMAT = ",".join(each.name for kind in (Task, Annotation, Prediction) for each in fields(kind))


@dataclass(frozen=True)
class CachedTasks:
    cursor: datetime
    """Every change stamped before this is in `tasks`."""
    tasks: list[Task]
    format: str = _FORMAT


_ADAPTER = TypeAdapter(CachedTasks)


def save_tasks(path: Path, cached: CachedTasks) -> None:
    draft = path.with_suffix(".new")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The cache folder may be shared, and these are the project's texts.
        draft.touch(mode=0o600)
        draft.write_bytes(_ADAPTER.dump_json(cached))
        draft.replace(path)
    # A ValueError is a task that JSON cannot hold, such as one with half a surrogate pair.
    except (OSError, ValueError) as error:
        with suppress(OSError):
            draft.unlink()
        log.warning("Cannot write %s (%s). The next start will read every task again.", path, error)


def load_tasks(path: Path) -> CachedTasks | None:
    """None if it is missing, damaged or of another format: Label Studio has it all."""
    try:
        cached = _ADAPTER.validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None
    return cached if cached.format == _FORMAT else None
