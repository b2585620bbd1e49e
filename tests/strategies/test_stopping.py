import pytest
from sklearn.metrics import cohen_kappa_score

from strategies.stopping import agreement, gain, is_flat, is_stable


def test_agreement_is_twice_the_shared_over_all_predictions():
    assert agreement({1, 2, 3, 4}, {2, 3, 4, 5, 6, 7}) == pytest.approx(0.6)


def test_agreement_is_kappa_when_nearly_everything_is_negative():
    earlier, later = set(range(40)), set(range(10, 70))
    votes = [[each in model for each in range(100_000)] for model in (earlier, later)]
    assert agreement(earlier, later) == pytest.approx(cohen_kappa_score(*votes), abs=1e-3)


def test_models_that_predict_nothing_are_not_stable():
    assert not is_stable([agreement(set(), set())] * 3)
    assert not is_stable([])


def test_stability_is_the_mean_agreement_over_the_window():
    assert is_stable([0.96, 0.98, 0.99])
    assert not is_stable([0.90, 0.99, 1.0])


def test_gain_is_the_rise_of_the_least_squares_line():
    # Sizes less their mean are -30, -10, 10, 30: the slope is (-18 - 6.4 + 6.3 + 20.1) / 2000 = 0.001.
    assert gain([100, 120, 140, 160], [0.60, 0.64, 0.63, 0.67]) == pytest.approx(0.06)


@pytest.mark.parametrize(
    ("scores", "flat"),
    [
        ([0.60, 0.64, 0.63, 0.67], False),
        ([0.80, 0.81, 0.79, 0.81], True),
        ([0.82, 0.81, 0.80, 0.79], True),
        ([0.0, 0.0, 0.0, 0.0], False),
    ],
)
def test_a_curve_is_flat_when_it_has_risen_and_gains_less_than_a_point(scores, flat):
    assert is_flat([100, 120, 140, 160], scores) is flat


def test_two_points_are_not_a_flat_curve():
    assert not is_flat([100, 120], [0.8, 0.8])
