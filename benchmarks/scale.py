"""A large project in a real Label Studio: what annotators wait for, and what survives crashes.

With --postgres, Label Studio takes its database from POSTGRE_HOST, POSTGRE_PORT, POSTGRE_USER,
POSTGRE_PASSWORD and POSTGRE_NAME.
"""

import json
import random
import signal
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice
from pathlib import Path

import httpx

from backend.corpus.results import write_result
from backend.project import scores, versions
from backend.project.rows import rows_of
from backend.project.wiring import ACTIONS, PROJECT_HEADER, save_backend, wire_webhook
from backend.studio.client import Studio
from backend.studio.launcher import STOCK_SQLITE
from backend.studio.local import free_port, local_studio
from benchmarks import corpora, harness
from benchmarks.live_shared import ObservedBackend, load
from tests.live.drivers import Annotator, arrows, imported

TEAM = 5
BLOCKS = 3


def distinct_tasks(corpus, count):
    """Sentences repeat, each time with another numbered sentence after them."""
    whole = [each for each in corpus.train if each.text.endswith(".")]
    return [
        replace(each, text=f"{each.text} This is record {number}.")
        for number, each in enumerate(islice(cycle(whole), count))
    ]


def is_front_score(score):
    """The first ranking's scores have four decimals. Such a row is rewritten only for its arrows."""
    return score < scores.UNRANKED and abs(score - round(score, 4)) > 1e-12


class Trial:
    def __init__(self, studio, corpus, count, made):
        """`made` is a file that remembers the project, which a later run then need not import again."""
        self.studio, self.backend, self.schema = studio, None, corpus.schema
        documents = distinct_tasks(corpus, count)
        if not made.exists():
            project = studio.create_project(f"{count} tasks", corpus.config).id
            parts = [imported(studio, project, documents[at : at + 10_000]) for at in range(0, count, 10_000)]
            made.write_text(json.dumps([project, [task for part in parts for task in part]]))
        self.project, ids = json.loads(made.read_text())
        self.gold = dict(zip(ids, documents, strict=True))
        self.labelled = set(self.exported())
        """On SQLite, Label Studio can hand one task to two people who ask at the same moment."""
        self.team = [Annotator.invited(studio) for _ in range(TEAM)]
        self.open, self.scores = {}, {}
        self.submitted, self.failed_submits, self.failed_nexts = [], [], []

    def connect(self):
        """A project of an earlier run only needs the backend's new address."""
        if self.studio.project(self.project).model_version == versions.QUEUE:
            self.backend.wait_for_encoder(self.project)
            [old] = self.studio.backends(self.project)
            save_backend(self.studio, self.project, old, self.backend.url, None)
            wire_webhook(self.studio, self.project, self.backend.url, None)
        else:
            self.backend.connect(self.project)

    def step(self, annotator):
        """Submit the open task and fetch the next. Returns the seconds that took."""
        task = self.open.pop(annotator, None) or self._next(annotator)
        started = time.perf_counter()
        try:
            annotator.submit(task, write_result(self.gold[task["id"]], self.schema))
            self.submitted.append(task["id"])
            self.labelled.add(task["id"])
        except httpx.HTTPError as error:
            self.failed_submits.append(str(error))
        self.open[annotator] = self._next(annotator)
        return time.perf_counter() - started

    def together(self, count):
        """The whole team, with no pause between tasks."""
        with ThreadPoolExecutor(TEAM) as threads:
            runs = threads.map(lambda each: [self.step(each) for _ in range(count // TEAM)], self.team)
            return [seconds for run in runs for seconds in run]

    def reranked(self, since):
        """Wait until the front has been rewritten. Returns when its first row got a new score, if any did."""
        self.backend.wait_until_learned(self.project, len(self.labelled))
        moments = []
        for attempt in range(100):
            time.sleep(1)
            rows = [
                row
                for task in self.studio.tasks(self.project, since=since)
                for row in rows_of(task, versions.QUEUE)
            ]
            moved = [
                row
                for row in rows
                if row.updated_at > since
                and is_front_score(row.score)
                and self.scores.get(row.id) != row.score
            ]
            self.scores |= {row.id: row.score for row in rows}
            moments += [row.updated_at for row in moved]
            if not moved and (moments or attempt > 3):
                break
        return min(moments, default=None)

    @contextmanager
    def without_backend(self):
        """The project as it was before `connect`, but for our rows, which it does not show."""
        self.backend.process.send_signal(signal.SIGSTOP)
        self.webhook(is_active=False)
        self.studio.update_project(self.project, sampling="Sequential sampling", model_version="ner")
        since = datetime.now(UTC)
        yield
        self.studio.update_project(
            self.project, sampling="Uncertainty sampling", model_version=versions.QUEUE
        )
        self.backend.process.send_signal(signal.SIGCONT)
        self.webhook(is_active=True)
        self.step(self.team[0])
        self.reranked(since)

    def exported(self):
        """The distinct annotations of each task, by a way of reading that relloop does not use."""
        tasks = self.studio.call("GET", f"/api/projects/{self.project}/export", query={"exportType": "JSON"})
        return {
            task["id"]: {frozenset(arrows(each["result"])) for each in task["annotations"]} for task in tasks
        }

    def webhook(self, **settings):
        [webhook] = self.studio.webhooks(self.project)
        self.studio.save_webhook(self.project, webhook.id, actions=sorted(ACTIONS), **settings)

    def _next(self, annotator):
        while True:
            try:
                return annotator.next(self.project)
            except httpx.HTTPStatusError as error:
                self.failed_nexts.append(str(error))


def latencies(trial):
    """Blocks with and without the backend alternate, so that both meet the same machine."""
    alone, served, reranks, team_alone, team_served = [], [], [], [], []
    for block in range(BLOCKS):
        with trial.without_backend():
            team_alone += trial.together(15)
            alone += [trial.step(trial.team[0]) for _ in range(5)]
        for _ in range(5):
            since = datetime.now(UTC)
            served.append(trial.step(trial.team[0]))
            if first := trial.reranked(since):
                reranks.append((first - since).total_seconds())
        since = datetime.now(UTC)
        team_served += trial.together(15)
        trial.reranked(since)
        print(f"block {block + 1} of {BLOCKS}", flush=True)
    baseline, median = statistics.median(alone), statistics.median
    return {
        "baseline_seconds": baseline,
        "with_backend_seconds": median(served),
        "ratio": median(served) / baseline,
        "team_baseline_seconds": median(team_alone),
        "team_with_backend_seconds": median(team_served),
        "team_ratio": median(team_served) / median(team_alone),
        "rerank_seconds": median(reranks),
        "rerank_ratio": median(reranks) / baseline,
        "reranks": len(reranks),
        "load": load(),
    }


@contextmanager
def lossy_webhooks(trial, counts):
    """One in five never reaches the backend."""
    chance = random.Random(0)

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            dropped = chance.random() < 0.2
            counts.append(dropped)
            headers = {name: self.headers[name] for name in ("Content-Type", PROJECT_HEADER)}
            if not dropped:
                with suppress(httpx.TransportError):
                    http.post("/webhook", content=body, headers=headers)
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with (
        httpx.Client(base_url=trial.backend.url) as http,
        ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay,
    ):
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        trial.webhook(url=f"http://127.0.0.1:{relay.server_port}/webhook")
        yield
        relay.shutdown()


def faults(trial, count):
    backend, project, webhooks, states = trial.backend, trial.project, [], []
    before = len(trial.submitted)
    with lossy_webhooks(trial, webhooks), ThreadPoolExecutor(1) as background:
        for _ in range(2):
            states.append(backend.state(project))
            starts = backend.log.count(f"Project {project}: the encoder has caught up")
            labelling = background.submit(trial.together, 2 * count // 5)
            target = len(trial.submitted) + count // 5
            while len(trial.submitted) < target and not labelling.done():
                time.sleep(0.1)
            backend.kill()
            backend.start()
            labelling.result()
            backend.wait_for_encoder(project, starts + 1)
            print(f"restarted, {len(trial.submitted) - before} submitted", flush=True)
        trial.together(count // 5)
        backend.wait_until_learned(project, len(trial.labelled))
    states.append(backend.state(project))

    theirs = trial.exported()
    ours = {
        int(task): {frozenset((tuple(head), tuple(tail), label) for head, tail, label in labels)}
        for task, labels in states[-1]["labels"].items()
    }
    return {
        "submitted": len(trial.submitted) - before,
        "failed_submits": len(trial.failed_submits),
        "failed_next_calls": len(trial.failed_nexts),
        "webhooks_dropped": sum(webhooks) / len(webhooks),
        "annotated_tasks": len(theirs),
        "tasks_whose_labels_differ": sum(
            ours.get(task) != theirs.get(task) for task in ours.keys() | theirs.keys()
        ),
        "passages_encoded_after_restarts": [each["passages_encoded"] for each in states[1:]],
        "peak_gb": max(each["peak_gb"] for each in states),
    }


def main():
    parser = harness.parser(__doc__, ("semeval2010",))
    parser.add_argument("--work", type=Path, required=True, help="A folder for Label Studio and the state.")
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument(
        "--sizes", type=int, nargs="+", default=[10_000, 50_000], help="Faults run on the last."
    )
    parser.add_argument("--submits", type=int, default=500, help="0 leaves the faults out.")
    parser.add_argument("--encoder")
    options = parser.parse_args()
    corpus = corpora.load(options.corpora, options.only[0])
    database = "postgres" if options.postgres else "sqlite"
    environment = {"LABEL_STUDIO_DJANGO_DB": "default"} if options.postgres else {STOCK_SQLITE: "1"}
    with local_studio(options.work / database, free_port(), environment) as local:
        studio = Studio(local.login.url, local.login.token)
        for size in options.sizes:
            trial = Trial(studio, corpus, size, options.work / f"{database}-{size}.json")
            home = options.work / f"{database}-project-{trial.project}"
            backend = trial.backend = ObservedBackend(local.login, home, options.encoder)
            backend.start()
            try:
                trial.connect()
                backend.wait_for_encoder(trial.project)
                print(f"{size} tasks are connected and encoded", flush=True)
                trial.together(15)
                figures = latencies(trial)
                state = backend.state(trial.project)
                figures |= {name: state[name] for name in ("encoder", "uses_encoder", "peak_gb")}
                harness.record("scale", f"{database} {size}", figures)
                if size == options.sizes[-1] and options.submits:
                    harness.record("scale", f"{database} {size} faults", faults(trial, options.submits))
            finally:
                backend.process.send_signal(signal.SIGCONT)
                backend.stop()


if __name__ == "__main__":
    main()
