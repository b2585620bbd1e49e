"""The part of Label Studio's API that the worker calls, with switches for faults that the real one lacks.

It keeps the real one's traps: which writes move `updated_at`, and that ids are reused.
"""

import json
import threading
from collections import Counter
from datetime import UTC, datetime

from flask import Flask, abort, request
from werkzeug.serving import WSGIRequestHandler, make_server

from backend.corpus.results import write_result
from tests import toy

TOKEN = "f" * 40
PERSONAL_TOKEN = "header.claims.signature"


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


class FakeStudio:
    """Holds one project, whose id is 1."""

    def __init__(self):
        self.project = {"id": 1, "created_at": now(), "label_config": toy.CONFIG, "model_version": ""}
        self.project["sampling"] = "Sequential sampling"
        self.tasks, self.backends, self.webhooks = {}, [], []
        self.calls, self.drafts = [], {}
        self.accepted = {f"Token {TOKEN}"}
        self.fault = lambda: None
        """What it returns is the answer, instead of doing the work."""
        self.fault_afterwards = lambda: None
        """The same, once the work is done."""
        self.refuses = lambda prediction: False
        self.lock = threading.RLock()
        self.port = 0
        self._annotations = 0
        self.start()

    def start(self):
        self._server = make_server("127.0.0.1", self.port, self._app(), request_handler=_Quiet)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def add(self, *documents, annotated=0):
        """Tasks with their entities as a prediction. Returns the documents by task id."""
        added = {}
        with self.lock:
            for index, document in enumerate(documents):
                task = max(self.tasks, default=0) + 1
                self.tasks[task] = {"id": task, "data": {"text": document.text}, "annotations": []}
                self.tasks[task] |= {"predictions": [], "created_at": now(), "updated_at": now()}
                if document.entities:
                    self.predict(task, "ner", write_result(document.unlabelled(), toy.SCHEMA))
                if index < annotated:
                    self.annotate(task, document)
                added[task] = document
        return added

    def predict(self, task, model_version, result, score=None):
        with self.lock:
            newest = max((each["id"] for each in self.predictions()), default=0)
            stored = {"id": newest + 1, "model_version": model_version, "result": result, "score": score}
            self.tasks[task]["predictions"].append(stored)
        return stored

    def annotate(self, task, document=None, **more):
        with self.lock:
            self._annotations += 1
            stored = {"id": self._annotations, "completed_by": 1, "updated_by": 1, "created_at": now()}
            stored |= {"updated_at": now(), "result": document and write_result(document, toy.SCHEMA), **more}
            self.tasks[task]["annotations"].append(stored)
            self.touch(task)
        return stored

    def touch(self, task):
        task = self.tasks[task]
        task["updated_at"] = now()
        finished = sum(not each.get("was_cancelled") for each in task["annotations"])
        task["is_labeled"] = finished >= self.project.get("maximum_annotations", 1)

    def predictions(self):
        return [each for task in list(self.tasks.values()) for each in task["predictions"]]

    def rows(self, version="relloop-queue"):
        """Our row on each unlabelled task, in the order in which they would be served."""
        with self.lock:
            found = [
                (task["id"], each)
                for task in self.tasks.values()
                for each in task["predictions"]
                if each["model_version"] == version and not task.get("is_labeled")
            ]
        assert len(found) == len(dict(found)), "a task has two rows"
        return dict(sorted(found, key=lambda each: each[1]["score"] or 0))

    def _app(self):
        app = Flask(__name__)

        @app.before_request
        def admit():
            self.lock.acquire()
            self.calls.append((request.method, request.path))
            if fault := self.fault():
                return fault
            if (
                request.path != "/api/token/refresh/"
                and request.headers.get("Authorization") not in self.accepted
            ):
                return {"detail": "Invalid token."}, 401
            if self.project is None and request.path != "/api/current-user/whoami":
                abort(404)
            return None

        app.after_request(lambda response: app.make_response(self.fault_afterwards() or response))
        app.teardown_request(lambda _: self.lock.release())
        app.get("/api/current-user/whoami", endpoint="whoami")(dict)

        @app.post("/api/token/refresh/")
        def refresh():
            if request.json["refresh"] != PERSONAL_TOKEN:
                return {"detail": "Token is blacklisted"}, 401
            self.accepted.add(f"Bearer access-{len(self.calls)}")
            return {"access": f"access-{len(self.calls)}"}

        @app.get("/api/projects/")
        def projects():
            return {"results": [self.project], "next": None}

        @app.route("/api/projects/1/", methods=["GET", "PATCH"])
        def project():
            self.project |= request.json if request.method == "PATCH" else {}
            return self.project

        @app.get("/api/projects/1/model-versions/")
        def versions():
            return Counter(each["model_version"] for each in self.predictions())

        @app.get("/api/tasks/")
        def tasks():
            found = [self.tasks[task] for task in sorted(self.tasks)]
            query = json.loads(request.args.get("query", "{}"))
            if query.get("ordering") == ["-tasks:updated_at"]:
                found.sort(key=lambda task: task["updated_at"], reverse=True)
            for each in query.get("filters", {}).get("items", ()):
                name, value = each["filter"].removeprefix("filter:tasks:"), each["value"]
                test = {"greater": "__gt__", "less_or_equal": "__le__", "greater_or_equal": "__ge__"}
                found = [task for task in found if getattr(task[name], test[each["operator"]])(value)]
            done = sum(not each.get("was_cancelled") for task in found for each in task["annotations"])
            return {
                "tasks": found[: int(request.args["page_size"])],
                "total": len(found),
                "total_annotations": done,
            }

        @app.post("/api/projects/1/import/predictions")
        def bulk():
            return {"created": len([self.predict(**each) for each in request.json if not self.refuses(each)])}

        @app.post("/api/predictions/")
        def create():
            if self.refuses(request.json):
                return {"detail": "Invalid prediction."}, 400
            self.touch(request.json["task"])
            return self.predict(**request.json)

        @app.patch("/api/predictions/<int:prediction>/")
        def update(prediction):
            for task in self.tasks.values():
                for each in task["predictions"]:
                    if each["id"] == prediction:
                        self.touch(task["id"])
                        each |= request.json | {"updated_at": now()}
                        return each
            return abort(404)

        @app.post("/api/tasks/<int:task>/annotations/")
        def annotate(task):
            return self.annotate(task, **request.json)

        @app.get("/api/tasks/<int:task>/drafts")
        def drafts(task):
            return [{"result": self.drafts[task]}] if task in self.drafts else []

        @app.delete("/api/annotations/<int:annotation>/")
        def delete(annotation):
            for task in self.tasks.values():
                if kept := [each for each in task["annotations"] if each["id"] == annotation]:
                    task["annotations"].remove(kept[0])
                    self.touch(task["id"])
                    return "", 204
            return abort(404)

        app.get("/api/ml/", endpoint="backends")(lambda: self.backends)
        app.get("/api/webhooks/", endpoint="webhooks")(lambda: self.webhooks)
        return app
