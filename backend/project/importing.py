"""Tasks from a file into a project."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from backend.corpus.document import text_digest
from backend.corpus.formats import Task
from backend.corpus.formats.label_studio import result_of
from backend.corpus.formats.task import batches
from backend.corpus.results import read_text
from backend.errors import InputError
from backend.progress import Progress, silent
from backend.studio.client import Studio
from label_config import Schema

VERSION = "imported"
"""Of the predictions that bring a file's entities."""

# Small, because an import holds SQLite's write lock while annotators wait to submit.
_BATCH_TASKS = 1_000
_BATCH_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class ImportReport:
    added: int
    present: int
    """Left out, because the project has their text already."""
    with_entities: int
    annotated: int
    arrows_left_out: int


def project_for(studio: Studio, file: Path, config: str) -> tuple[int, bool]:
    """The project that an earlier import of `file` made, or else a new one, and whether it is new."""
    path = file.resolve()
    # The description is shown to annotators, so it holds a digest and not the path.
    description = f"Imported by relloop ({text_digest(f'{path}{config}').hex()[:12]})."
    if earlier := [each.id for each in studio.projects() if each.description == description]:
        return min(earlier), False
    # A title has 3 to 50 characters.
    title = (path.name if len(path.name) >= 3 else f"Texts of {path.name}")[:50]
    return studio.create_project(title, config, description=description).id, True


def import_tasks(
    studio: Studio,
    project: int,
    schema: Schema,
    tasks: Sequence[Task],
    *,
    annotations: bool = False,
    progress: Progress = silent,
) -> ImportReport:
    """Add the tasks that the project lacks. Safe to repeat, also after an interruption.

    Entities go in as predictions: an annotation would take its task out of the queue. With `annotations`,
    labelled tasks go in as finished.
    """
    fresh = _missing(studio, project, schema, tasks, progress)
    tags = set(re.findall(r"""\bname\s*=\s*["']([^"']*)""", studio.project(project).label_config))
    done = 0
    for batch in batches(fresh, _BATCH_TASKS, _BATCH_CHARACTERS):
        progress("Importing tasks", done, len(fresh))
        studio.import_tasks(project, [_json(task, schema, tags, annotations) for task in batch])
        done += len(batch)
        progress("Importing tasks", done, len(fresh))
    documents = [task.document for task in fresh]
    unfinished = [each for each in documents if not (annotations and each.labelled)]
    return ImportReport(
        added=len(fresh),
        present=len(tasks) - len(fresh),
        with_entities=sum(bool(each.entities) for each in unfinished),
        annotated=len(documents) - len(unfinished),
        arrows_left_out=sum(len(each.relations) for each in unfinished if each.labelled),
    )


def _missing(
    studio: Studio, project: int, schema: Schema, tasks: Sequence[Task], progress: Progress
) -> list[Task]:
    """Texts are counted, since a file may hold one twice, with other entities or other columns."""
    held: Counter[bytes] = Counter()
    for count, existing in enumerate(studio.tasks(project), 1):
        progress("Reading the project", count, None)
        with suppress(InputError):
            held[text_digest(read_text(existing.id, existing.data, schema))] += 1
    fresh = []
    for task in tasks:
        digest = text_digest(task.document.text)
        held[digest] -= 1
        if held[digest] < 0:
            fresh.append(task)
    return fresh


def _json(task: Task, schema: Schema, tags: set[str], annotations: bool) -> dict[str, object]:
    document = task.document
    # Label Studio refuses a prediction with an item for a tag that the project does not have.
    carried = [item for item in task.result if item.get("type") == "labels" or item.get("from_name") in tags]
    written: dict[str, object] = {"data": task.data_for(schema)}
    if meta := (task.original or {}).get("meta"):
        written["meta"] = meta
    if annotations and document.labelled:
        # Unless told otherwise, Label Studio marks an imported annotation as ground truth.
        written["annotations"] = [{"result": result_of(document, schema, carried), "ground_truth": False}]
    elif document.entities:
        shown = document.unlabelled() if document.labelled else document
        written["predictions"] = [{"model_version": VERSION, "result": result_of(shown, schema, carried)}]
    return written
