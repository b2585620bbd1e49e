import shutil
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from distributed import LocalCluster

from backend.errors import InputError, RelloopError
from backend.offline import shipping
from backend.offline.cluster import map_jobs


@pytest.fixture(scope="module")
def scheduler():
    # The workers are threads, but they talk over TCP, so each gets copies as a remote one would.
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster.scheduler_address


@dataclass
class Diary:
    jobs: list = field(default_factory=list)

    def note(self, job):
        if job < 0:
            raise InputError("A negative job.")
        self.jobs.append(job)
        return job, len(self.jobs)


def test_results_come_in_order_and_each_worker_keeps_one_copy_of_what_is_shared(scheduler):
    jobs, counts = zip(*map_jobs(Diary.note, range(30), scheduler, Diary()), strict=True)
    assert jobs == tuple(range(30))
    assert counts.count(1) <= 2


def test_jobs_are_drawn_only_a_few_ahead(scheduler):
    jobs = iter(range(1000))
    results = map_jobs(Diary.note, jobs, scheduler, Diary())
    next(results)
    results.close()
    assert next(jobs) < 10


def test_a_jobs_error_reaches_the_caller(scheduler):
    with pytest.raises(InputError, match="negative"):
        list(map_jobs(Diary.note, [1, -1], scheduler, Diary()))


def test_an_address_that_is_none_gets_a_message():
    with pytest.raises(RelloopError, match="No Dask scheduler"):
        list(map_jobs(Diary.note, [1], "nonsense://127.0.0.1", Diary()))


def test_a_shipped_model_needs_none_of_the_senders_files_and_loads_once(tmp_path, monkeypatch):
    for name in ("model/deep/weights.safetensors", "encoder/model.safetensors"):
        (tmp_path / "sender" / name).parent.mkdir(parents=True)
        (tmp_path / "sender" / name).write_text(name)
    loads = []

    @dataclass
    class Recorder:
        window: int = 0

        @classmethod
        def load(cls, folder, cache, keep, encoder):
            files = folder / "deep" / "weights.safetensors", Path(encoder) / "model.safetensors"
            loads.append([each.read_text() for each in files])
            return cls()

        def extract(self, documents):
            return self.window

    monkeypatch.setattr(shipping, "Extractor", Recorder)
    sender = tmp_path / "sender"
    model = shipping.ShippedModel(sender / "model", str(sender / "encoder"), 2, lambda: tmp_path / "worker")
    shutil.rmtree(sender)
    assert [model.extract([]), model.extract([])] == [2, 2]
    assert loads == [["model/deep/weights.safetensors", "encoder/model.safetensors"]]
