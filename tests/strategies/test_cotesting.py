"""Co-testing's formulas against examples worked by hand."""

import numpy as np
import pytest

from strategies import cotesting
from strategies.pool import Pool


def yes(*probabilities):
    return np.array([[1 - each, each] for each in probabilities])


def test_the_three_nearest_neighbours_vote_and_one_vote_is_spread_evenly():
    similarities = np.array([[0.9, 0.8, 0.1, 0.7], [0.0, 0.5, 0.6, 0.7]])
    votes = cotesting.neighbour_votes(similarities, np.array([1, 1, 0, 1]), 2)
    assert votes == pytest.approx(np.array([[0.5, 3.5], [1.5, 2.5]]) / 4)


def test_fewer_than_three_neighbours_still_give_a_distribution():
    assert cotesting.neighbour_votes(np.ones((1, 1)), np.array([2]), 4)[0] == pytest.approx(
        [0.125, 0.125, 0.625, 0.125]
    )
    assert cotesting.neighbour_votes(np.ones((1, 0)), np.zeros(0, int), 2)[0] == pytest.approx([0.5, 0.5])


def test_kl_divergence_runs_from_the_local_view_to_the_global_one():
    # 0.5 ln(0.5 / 0.125) + 0.5 ln(0.5 / 0.875), and 1 ln(1 / 0.5)
    divergence = cotesting.kl_divergence(yes(0.5, 1.0, 0.3), yes(0.875, 0.5, 0.3))
    assert divergence == pytest.approx([0.41334, 0.69315, 0], abs=1e-5)


# Pairs 0 and 4 are agreed on. The divergences of 1, 2 and 3 are 0.103, 1.560 and 0.628.
LOCAL, GLOBAL = yes(0.6, 0.4, 0.9, 0.4, 0.1), yes(0.875, 0.625, 0.125, 0.875, 0.125)


def test_the_contention_set_is_ranked_by_divergence():
    assert cotesting.contention(LOCAL, GLOBAL, prefer_global=False).tolist() == [2, 3, 1]


def test_pairs_that_only_the_global_view_calls_positive_go_first():
    assert cotesting.contention(LOCAL, GLOBAL).tolist() == [3, 1, 2]


def test_contention_is_looked_for_among_the_thousand_most_uncertain_pairs():
    def contended(agreed):
        return cotesting.contention(yes(0.01, *[0.4] * agreed), yes(0.875, *[0.125] * agreed)).tolist()

    assert (contended(999), contended(1000)) == ([0], [])


def test_self_training_takes_sure_agreed_positives_and_as_many_agreed_negatives():
    local = yes(0.85, 0.99, 0.79, 0.95, 0.1, 0.2, 0.3, 0.01)
    global_ = yes(0.875, 0.625, 0.875, 0.375, 0.125, 0.125, 0.375, 0.875)
    drawn = set()
    for seed in range(20):
        positives, negatives = cotesting.self_training(local, global_, np.random.default_rng(seed))
        assert positives.tolist() == [1, 0] and len(set(negatives)) == 2
        drawn.update(negatives.tolist())
    assert drawn == {4, 5, 6}


def test_self_training_takes_five_positives_at_most():
    local = yes(0.81, 0.82, 0.83, 0.84, 0.85, 0.86, 0.87)
    assert cotesting.self_training(local, local, np.random.default_rng(0))[0].tolist() == [6, 5, 4, 3, 2]


@pytest.mark.parametrize(
    ("views", "order"),
    [((LOCAL, GLOBAL), [3, 1, 2, 4, 0]), ((LOCAL, LOCAL), [4, 2, 0, 1, 3]), (None, [4, 2, 0, 1, 3])],
)
def test_the_queue_serves_the_contention_set_and_goes_on_by_margin(views, order):
    pool = Pool(
        tasks=5,
        owners=np.arange(5),
        distribution=yes(0.3, 0.2, 0.4, 0.1, 0.5),
        seen=np.ones(2),
        embed=None,
        word_means=None,
        views=views,
    )
    assert cotesting.co_testing(pool, 5, np.random.default_rng(0)).tolist() == order
