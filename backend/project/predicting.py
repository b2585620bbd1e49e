"""Answers to /predict: whole tasks, and arrows for a span that has just been drawn."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from backend.corpus.document import Document, Entity
from backend.corpus.results import Item, read_result, write_result
from backend.errors import InputError
from backend.progress import silent
from backend.project import versions
from backend.project.reading import Reading, Rules, read_task
from backend.project.rows import checked_result, confidence
from backend.project.worker import Worker
from backend.studio.values import Task
from label_config import Schema

log = logging.getLogger(__name__)

_PATIENCE = 2.0
"""Seconds to wait for a busy model. After that the task gets its spans alone: an annotator is waiting."""


@dataclass(frozen=True)
class Predicted:
    result: list[Item]
    score: float
    model_version: str


def version(worker: Worker | None) -> str:
    return versions.live(worker.session.labelled if worker else 0)


def predict(worker: Worker | None, schema: Schema, tasks: Sequence[Task]) -> list[Predicted]:
    """One answer for each task. A malformed one gets an empty answer, and the rest go on."""
    rules = _rules(worker, schema)
    readings = [read_task(task, rules) for task in tasks]
    documents = [reading.document.unlabelled() for reading in readings if reading.document]
    predicted = _predicted(worker, schema, documents)
    # Label Studio keeps an answer for as long as the version stays, and spans alone should not stay.
    name = versions.live(0) if predicted is None else version(worker)
    found = iter(predicted or documents)
    return [_answer(reading, next(found) if reading.document else None, schema, name) for reading in readings]


def suggest(worker: Worker | None, schema: Schema, task: Task, drawn: list[Item], draft: object) -> Predicted:
    """Arrows of the span just drawn, and no spans: repeating one that is on screen blanks the editor."""
    nothing = Predicted([], 0.0, version(worker))
    if (given := read_task(task, _rules(worker, schema)).document) is None:
        return nothing
    new = read_result(task.id, given.text, drawn, schema, labelled=False, strict=False).entities
    shown = read_result(
        task.id, given.text, _on_screen(worker, task, draft), schema, labelled=False, strict=False
    )
    # A span under the new one was most likely deleted a moment ago, to be drawn again.
    others = [
        each for each in shown.entities if not any(_overlap(each, one) or each.id == one.id for one in new)
    ]
    predicted = _predicted(worker, schema, [Document(task.id, given.text, (*others, *new))]) if new else None
    if not predicted:
        return nothing
    ids, present = {each.id for each in new}, {(each.head, each.tail) for each in shown.relations}
    arrows = [
        each
        for each in predicted[0].relations
        if {each.head, each.tail} & ids and (each.head, each.tail) not in present
    ]
    result = write_result(replace(predicted[0], relations=tuple(arrows)), schema)
    return replace(
        nothing,
        result=[item for item in result if item["type"] == "relation"],
        score=confidence(predicted[0]),
    )


def _on_screen(worker: Worker | None, task: Task, draft: object) -> object:
    """The editor sends only the new span. The rest is in its draft, else in what it was opened with."""
    if draft is not None:
        return draft
    if people := [each for each in task.annotations if not each.was_cancelled]:
        return max(people, key=lambda each: each.id).result
    shown = worker.session.live.project.model_version if worker and worker.session.live else None
    rows = [each for each in task.predictions if each.model_version == shown] or task.predictions
    return max(rows, key=lambda each: each.id).result if rows else []


def _overlap(first: Entity, second: Entity) -> bool:
    return first.start < second.end and second.start < first.end


def _rules(worker: Worker | None, schema: Schema) -> Rules:
    live = worker and worker.session.live
    return live.rules if live and live.schema == schema else Rules(schema, {}, {})


def _predicted(worker: Worker | None, schema: Schema, documents: list[Document]) -> list[Document] | None:
    """None if no model for this config is at hand in time."""
    model = worker and worker.session.model
    if not model or model.schema != schema:
        if worker:
            worker.hint(audit=True)
        return None
    try:
        with model.use(_PATIENCE) as loop:
            known = [each.id for each in documents if loop.documents.get(each.id) == each]
            ready = dict(zip((loop.documents[task] for task in known), loop.predict(known), strict=True))
            blind = {each.id for each in documents if each.id in loop.documents and loop.is_blind(each.id)}
            for document in documents:
                if document not in ready:
                    try:
                        [ready[document]] = loop.extractor.extract([document], silent)
                    except InputError as error:
                        log.warning("%s", error)
    except TimeoutError:
        return None
    predicted = (ready.get(each, each) for each in documents)
    return [replace(each, relations=()) if each.id in blind else each for each in predicted]


def _answer(reading: Reading, predicted: Document | None, schema: Schema, name: str) -> Predicted:
    problem = reading.problem
    if predicted is not None:
        try:
            return Predicted(checked_result(predicted, reading, schema), confidence(predicted), name)
        except InputError as error:
            problem = str(error)
    log.warning("A task is left out of an answer to /predict. %s", problem)
    return Predicted([], 0.0, name)
