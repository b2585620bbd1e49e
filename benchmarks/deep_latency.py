"""The loop's time from a submit to the new order, while R-BERT trains and while nothing does."""

import argparse
import os
import re
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from backend.corpus.document import Document
from backend.loop.loop import Loop
from backend.loop.settings import LoopSettings
from benchmarks.corpora import load
from benchmarks.harness import featurizer_of, record

LABELLED, FRONT, BLOCK, PAUSE = 300, 10, 4, 0.5


def submit(loop: Loop, document: Document) -> float:
    started = time.perf_counter()
    loop.put([document])
    loop.refit()
    loop.predict(loop.rank(FRONT))
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", required=True)
    parser.add_argument("--submits", type=int, default=40)
    options = parser.parse_args()
    # The worst case: the trainer, which inherits this, has no core of its own.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    corpus = load(options.corpora, "conll04")
    featurizer = featurizer_of(corpus)
    idle = Loop(corpus.schema, featurizer, LoopSettings())
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Loop(corpus.schema, featurizer, LoopSettings(learner="r-bert"), folder=Path(folder))) as busy,
    ):
        for loop in (idle, busy):
            loop.put(corpus.train[:LABELLED] + [each.unlabelled() for each in corpus.train[LABELLED:]])
            loop.encode(loop.backlog(len(corpus.train)))
            loop.refit()
        while not re.search(r" [1-9]\d*% done", status := busy.challenger.status):
            if "failed" in status:
                raise SystemExit(status)
            time.sleep(1)
        [trainer] = psutil.Process().children()
        before, times = sum(trainer.cpu_times()[:2]), {idle: [], busy: []}
        # The two loops get the same submits in turns, so that other load on the machine falls on both.
        for start in range(LABELLED, LABELLED + options.submits, BLOCK):
            for loop, switch in ((idle, trainer.suspend), (busy, trainer.resume)):
                switch()
                for document in corpus.train[start : start + BLOCK]:
                    time.sleep(PAUSE)
                    times[loop].append(submit(loop, document))
        quiet, training = (statistics.median(times[loop]) for loop in (idle, busy))
        figures = {
            "submits": len(times[busy]),
            "idle_median_seconds": quiet,
            "training_median_seconds": training,
            "ratio": training / quiet,
            "trainer_cpu_seconds": sum(trainer.cpu_times()[:2]) - before,
            "trainer_memory_mb": trainer.memory_info().rss // 2**20,
            "load_average": os.getloadavg()[0],
            "status": busy.challenger.status,
        }
    record("deep_latency", corpus.name, figures)


if __name__ == "__main__":
    main()
