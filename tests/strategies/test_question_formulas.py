import numpy as np
import pytest

from strategies.questions import best_threshold, most_informative, posterior


def test_an_observation_takes_variance_from_what_it_covaries_with():
    # One point of variance 3, seen with noise 1, covaries by 2 and 1 with two others.
    left = posterior(np.array([[4.0, 1.0]]), np.array([[2.0, 1.0]]), np.array([[3.0]]), np.array([1.0]))
    assert left[0] == pytest.approx([4 - 2 * 2 / 4, 1 - 2 * 1 / 4])


def test_the_second_question_is_not_a_twin_of_the_first():
    # Rows 0 and 1 are twins, and gain (64 + 64) / 4 / 12 = 2.67 against row 2's 36 / 4 / 10 = 0.9.
    # After the first, the twin's covariances are 8 - 64 / 12 = 2.67, and it gains 0.53.
    covariance = np.array([[8.0, 8, 0], [8, 8, 0], [0, 0, 6]])
    assert most_informative(covariance, np.full(3, 0.25), 5).tolist() == [0, 2, 1]


def test_the_best_threshold_has_the_highest_expected_f1():
    # 1.5 instances are expected. Taking the top 1 to 5 gives 0.48, 0.571, 0.578, 0.509 and 0.462.
    assert best_threshold(np.array([0.1, 0.6, 0.3, 0.4, 0.1])) == 0.3
