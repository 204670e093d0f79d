import numpy as np
import pytest

from segment.indices import Points
from segment.indices.balls import ball_of_each
from tests import plain


@pytest.mark.parametrize("features", [1, 2, 6])
def test_the_balls_match_plain_recursive_splitting(features):
    X, _ = plain.blobs(features, features=features)
    balls = ball_of_each(Points(X))
    found = {tuple(np.flatnonzero(balls == ball)) for ball in np.unique(balls)}
    assert found == {tuple(rows) for rows in plain.balls(X)}


def test_identical_points_stay_in_one_ball():
    assert not ball_of_each(Points(np.ones((9, 2)))).any()
