import pytest

from backend.studio.client import Studio
from backend.studio.pace import Pace
from tests import toy
from tests.fake_studio import TOKEN


class Clock:
    def __init__(self):
        self.now, self.slept, self.meanwhile = 0.0, [], lambda: None

    def __call__(self):
        return self.now

    def sleep(self, seconds):
        self.slept.append(seconds)
        self.now += seconds
        self.meanwhile()


@pytest.fixture
def clock():
    return Clock()


def after_calls(clock, *seconds):
    pace = Pace(clock, clock.sleep)
    for each in seconds:
        with pace.call():
            clock.now += each
    return pace


def test_after_a_submit_one_call_waits_for_what_is_left_of_five_quick_ones(clock):
    pace = after_calls(clock, 30, 0.1, 0.1, 2)
    pace.give_way()
    clock.now += 0.2
    for _ in range(2):
        with pace.call():
            clock.now += 0.1
    assert clock.slept == [pytest.approx(0.3)]


def test_a_slow_server_makes_a_hold_of_one_second(clock):
    pace = after_calls(clock, 60)
    pace.give_way()
    with pace.call():
        assert clock.slept == [1]


def test_a_team_that_never_pauses_leaves_us_one_second_in_five(clock):
    pace, starts = after_calls(clock, 0.5), []
    clock.meanwhile = pace.give_way
    for _ in range(4):
        pace.give_way()
        with pace.call():
            starts.append(clock.now)
            clock.now += 0.5
    assert starts == [4.5, 5, 9.5, 10]


def test_the_client_s_calls_give_way_unless_an_annotator_waits_for_them(fake, clock, monkeypatch):
    monkeypatch.setattr("backend.studio.transport.Pace", lambda: after_calls(clock, 0.1, 0.1))
    studio, [task] = Studio(fake.url, TOKEN), fake.add(*toy.documents(1))
    studio.give_way()
    studio.drafts(task)
    assert not clock.slept
    studio.project(1)
    assert clock.slept == [pytest.approx(0.5)]
