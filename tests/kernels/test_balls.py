"""Splitting points into the balls of HCVI."""

import numpy as np
import pytest

from segment.indices import Points
from segment.indices.balls import split_into_balls
from tests import plain


@pytest.mark.parametrize("features", [1, 2, 6])
def test_the_balls_match_plain_recursive_splitting(features):
    X, _ = plain.blobs(features, features=features)
    balls = split_into_balls(Points(X))
    found = {tuple(np.flatnonzero(balls == ball)) for ball in np.unique(balls)}
    assert found == {tuple(rows) for rows in plain.balls(X)}


def test_identical_points_stay_in_one_ball():
    points = Points(np.ones((9, 2)))
    assert split_into_balls(points).tolist() == [0] * 9
