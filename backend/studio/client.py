"""Label Studio's API as typed calls."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from datetime import UTC, datetime
from functools import cache
from typing import Any, Self, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from backend.corpus.annotation import Annotation
from backend.corpus.results import Item
from backend.studio.errors import NotFoundError, StudioError
from backend.studio.transport import PAUSES, Transport
from backend.studio.values import Backend, NewPrediction, Prediction, Project, Task, Totals, Webhook

PAGE = 1000
T = TypeVar("T")

# `include` filters the annotations' fields too, so theirs must be named.
_TASK_FIELDS = ",".join(dict.fromkeys(each.name for each in (*fields(Task), *fields(Annotation))))
# Without `include`, Label Studio counts the project's tasks in ten ways.
_PROJECT_FIELDS = {"include": ",".join(each.name for each in fields(Project))}


class Studio:
    """One Label Studio. Safe to share between threads."""

    def __init__(
        self, url: str, token: str, *, link_url: str | None = None, pauses: Sequence[float] = PAUSES
    ) -> None:
        self._transport = Transport(url, token, pauses)
        self.url = self._transport.url
        self.link_url = link_url or self.url
        """Where people's browsers find it."""
        self.call = self._transport.call
        self.give_way = self._transport.pace.give_way

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.close()

    def check_token(self) -> None:
        self.call("GET", "/api/current-user/whoami")

    def project(self, project: int) -> Project:
        try:
            return _typed(Project, self.call("GET", f"/api/projects/{project}/", query=_PROJECT_FIELDS))
        except NotFoundError as error:
            raise NotFoundError(
                f"Label Studio at {self.url} has no project {project} that this token may see. "
                "A project's id is the number after /projects/ in its address."
            ) from error

    def projects(self) -> list[Project]:
        found: list[Project] = []
        page = 1
        while True:
            answer = self.call(
                "GET", "/api/projects/", query={**_PROJECT_FIELDS, "page": page, "page_size": 100}
            )
            found += _typed(list[Project], answer["results"])
            if not answer["next"]:
                return found
            page += 1

    def create_project(self, title: str, label_config: str, **settings: object) -> Project:
        body = {"title": title, "label_config": label_config, **settings}
        return _typed(Project, self.call("POST", "/api/projects/", body))

    def update_project(self, project: int, **settings: object) -> Project:
        return _typed(Project, self.call("PATCH", f"/api/projects/{project}/", settings, _PROJECT_FIELDS))

    def delete_project(self, project: int) -> None:
        self.call("DELETE", f"/api/projects/{project}/")

    def import_tasks(self, project: int, tasks: Sequence[Mapping[str, object]]) -> list[int]:
        """Add tasks given in Label Studio's JSON, and return their ids."""
        answer = self.call("POST", f"/api/projects/{project}/import", tasks, {"return_task_ids": "true"})
        return _typed(list[int], answer["task_ids"])

    def task_page(
        self, project: int, *, after: int = 0, last: int | None = None, since: datetime | None = None
    ) -> tuple[list[Task], int]:
        """The first tasks with an id in (`after`, `last`], and how many more there are."""
        conditions: list[tuple[str, str, str, object]] = [("id", "greater", "Number", after)] if after else []
        if last is not None:
            conditions.append(("id", "less_or_equal", "Number", last))
        if since is not None:
            # Any other spelling of the time is answered with a 500.
            moment = since.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            conditions.append(("updated_at", "greater_or_equal", "Datetime", moment))
        items = [
            {"filter": f"filter:tasks:{name}", "operator": operator, "type": kind, "value": value}
            for name, operator, kind, value in conditions
        ]
        query = {
            "project": project,
            "fields": "all",
            "include": _TASK_FIELDS,
            "resolve_uri": "false",
            "page_size": PAGE,
            "query": json.dumps(
                {"filters": {"conjunction": "and", "items": items}, "ordering": ["tasks:id"]}
            ),
        }
        answer = self.call("GET", "/api/tasks/", query=query)
        tasks = _typed(list[Task], answer["tasks"])
        return tasks, answer["total"] - len(tasks) if tasks else 0

    def tasks(
        self, project: int, *, after: int = 0, last: int | None = None, since: datetime | None = None
    ) -> Iterator[Task]:
        """Tasks with their annotations and predictions, by id. Listing them never calls a backend."""
        while True:
            page, more = self.task_page(project, after=after, last=last, since=since)
            yield from page
            if not more:
                return
            after = page[-1].id

    def totals(self, project: int) -> Totals:
        answer = self.call("GET", "/api/tasks/", query={"project": project, "include": "id", "page_size": 1})
        return Totals(answer["total"], answer["total_annotations"])

    def last_change(self, project: int) -> datetime | None:
        """The newest `updated_at` of its tasks."""
        order = json.dumps({"ordering": ["-tasks:updated_at"]})
        query = {"project": project, "include": "id,updated_at", "page_size": 1, "query": order}
        newest = _typed(list[Task], self.call("GET", "/api/tasks/", query=query)["tasks"])
        return newest[0].updated_at if newest else None

    def versions(self, project: int) -> dict[str, int]:
        """How many predictions each version has."""
        return _typed(dict[str, int], self.call("GET", f"/api/projects/{project}/model-versions/"))

    def import_predictions(self, project: int, predictions: Sequence[NewPrediction]) -> int:
        """How many were stored: Label Studio drops those that it finds invalid, without a word."""
        body = [
            {
                "task": each.task,
                "result": each.result,
                "score": each.score,
                "model_version": each.model_version,
            }
            for each in predictions
        ]
        return _typed(int, self.call("POST", f"/api/projects/{project}/import/predictions", body)["created"])

    def create_prediction(self, prediction: NewPrediction) -> Prediction:
        return _typed(Prediction, self.call("POST", "/api/predictions/", asdict(prediction)))

    def update_prediction(
        self, project: int, prediction: int, result: list[Item], score: float
    ) -> Prediction:
        body = {"project": project, "result": result, "score": score, "cluster": None}
        return _typed(Prediction, self.call("PATCH", f"/api/predictions/{prediction}/", body))

    def delete_prediction(self, prediction: int) -> None:
        """Breaks the Submit of whoever has the prediction open."""
        self.call("DELETE", f"/api/predictions/{prediction}/")

    def create_annotation(self, task: int, result: list[Item], **more: object) -> Annotation:
        body = {"result": result, **more}
        # The caller has just seen that nobody works on the task, and a wait would outdate that.
        return _typed(Annotation, self.call("POST", f"/api/tasks/{task}/annotations/", body, urgent=True))

    def drafts(self, task: int) -> list[list[Item]]:
        """The result of everybody's unsubmitted work on a task. An annotator may be waiting for it."""
        drafts = self.call("GET", f"/api/tasks/{task}/drafts", urgent=True)
        return _typed(list[list[Item]], [each["result"] or [] for each in drafts])

    def delete_annotation(self, annotation: int) -> None:
        self.call("DELETE", f"/api/annotations/{annotation}/")

    def backends(self, project: int) -> list[Backend]:
        """Label Studio calls /health and /setup on each before it answers. It only ever uses the first."""
        found = _typed(list[Backend], self.call("GET", "/api/ml/", query={"project": project}))
        return sorted(found, key=lambda each: each.id)

    def save_backend(self, project: int, backend: int | None, **settings: object) -> Backend:
        """Add a backend, or change one. Label Studio wants its address and credentials both times."""
        method, path = ("POST", "/api/ml/") if backend is None else ("PATCH", f"/api/ml/{backend}")
        return _typed(Backend, self.call(method, path, {"project": project, **settings}))

    def delete_backend(self, backend: int) -> None:
        self.call("DELETE", f"/api/ml/{backend}")

    def webhooks(self, project: int) -> list[Webhook]:
        return _typed(list[Webhook], self.call("GET", "/api/webhooks/", query={"project": project}))

    def save_webhook(self, project: int, webhook: int | None, **settings: object) -> Webhook:
        """Add a webhook, or change one. A change that names no actions clears them."""
        method, path = (
            ("POST", "/api/webhooks/") if webhook is None else ("PATCH", f"/api/webhooks/{webhook}/")
        )
        return _typed(Webhook, self.call(method, path, {"project": project, **settings}))

    def delete_webhook(self, webhook: int) -> None:
        self.call("DELETE", f"/api/webhooks/{webhook}/")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _typed(kind: type[T], answer: object) -> T:
    try:
        return cast(T, _adapter(cast(Any, kind)).validate_python(answer))
    except ValidationError as error:
        problem = error.errors()[0]
        raise StudioError(
            f"Label Studio's answer is not what version 1.23 gives: {'.'.join(map(str, problem['loc']))}: "
            f"{problem['msg']}."
        ) from None
