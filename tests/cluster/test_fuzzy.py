"""The stages of fuzzy dynamic clustering."""

from itertools import combinations

import numpy as np
import pytest

from segment.cluster.fuzzy import Fuzzy
from segment.cluster.fuzzy.density import MEASURES, DensityGrid
from segment.cluster.fuzzy.merging import Field
from segment.cluster.fuzzy.plane import Plane
from segment.errors import InputError
from segment.points.points import Points
from tests import plain

MODES = np.array([[0.0, 0.0], [5.0, 0.0], [0.0, 12.0]])
NOISE = np.random.default_rng(0).normal(size=(1800, 2))
X = MODES.repeat([900, 600, 300], axis=0) + NOISE
BOUNDS = np.array([X.min(axis=0), X.max(axis=0)])
RADIUS = 2.0
RIDGE_CENTRES = np.array([[0, 0], [0, 3]])


def grid_over_modes(spacing=0.5, measure="fuzziness"):
    return DensityGrid.over(X, BOUNDS, spacing=spacing, radius=RADIUS, measure=measure)


def ridge(*heights):
    """Make a grid of one row."""
    density = np.array([heights], float)
    return DensityGrid(origin=np.zeros(2), spacing=1.0, reach=1, density=density, point_count=1)


def ridge_memberships(*heights):
    field = Field(ridge(*heights), weighted=False)
    return field.memberships(RIDGE_CENTRES, field.nodes)


def first_membership_of_node_2(density):
    """Work out the membership by hand: the node is 2 from a centre of density 9, and 1 from one of density 5."""
    to_first = 2 * abs(density - 9) ** 0.3
    to_second = 1 * abs(density - 5) ** 0.3
    return 1 / (1 + (to_first / to_second) ** 2)


@pytest.mark.parametrize("measure", MEASURES)
def test_the_density_at_every_node_is_the_plain_mean(measure):
    grid = grid_over_modes(spacing=0.9, measure=measure)
    for node, density in np.ndenumerate(grid.density):
        position = BOUNDS[0] + 0.9 * np.array(node)
        assert density == pytest.approx(plain.fuzziness(X, position, RADIUS, measure))


@pytest.mark.parametrize("measure", MEASURES)
def test_the_seeds_are_the_modes_by_falling_density(measure):
    grid = grid_over_modes(measure=measure)
    assert grid.positions(grid.seeds(support=2)) == pytest.approx(MODES, abs=0.5)


def test_a_plateau_gives_one_seed_and_a_faint_peak_none():
    grid = ridge(5, 5, 0, 0, 1, 0, 0, 7)
    assert grid.seeds(support=2).tolist() == [[0, 7], [0, 0]]


def test_regions_meet_in_the_valley_and_stop_before_empty_ground():
    grid = ridge(1, 0, 4, 9, 6, 3, 2, 5, 8, 1)
    first, second = grid.regions(grid.seeds(support=2))
    assert np.flatnonzero(first).tolist() == [2, 3, 4, 5, 6]
    assert np.flatnonzero(second).tolist() == [5, 6, 7, 8, 9]


def test_too_fine_a_grid_is_refused():
    with pytest.raises(InputError, match="limit is 4,000,000"):
        grid_over_modes(spacing=1e-3)


def test_memberships_weigh_distance_and_density():
    memberships = ridge_memberships(9, 6, 8, 5, 1, 3)
    assert memberships[0, 2] == pytest.approx(first_membership_of_node_2(density=8))
    assert memberships[:, 0].tolist() == [1, 0]
    assert memberships[:, 3].tolist() == [0, 1]


def test_a_node_as_dense_as_a_centre_takes_its_neighbours_density():
    memberships = ridge_memberships(9, 6, 9, 5, 1, 3)
    mean_of_neighbours = (6 + 5 + 0 + 0) / 4
    assert memberships[0, 2] == pytest.approx(first_membership_of_node_2(mean_of_neighbours))


@pytest.mark.parametrize("weighted", [False, True])
def test_psi_is_one_less_the_pairwise_overlap(weighted):
    grid = grid_over_modes()
    field = Field(grid, weighted)
    memberships = field.memberships(field.nodes[::150], field.nodes)
    weights = None
    if weighted:
        weights = grid.density[grid.density > 0]
    overlap = 0
    for first, second in combinations(memberships, 2):
        overlap += np.average(np.minimum(first, second), weights=weights)
    k = len(memberships)
    assert field.psi(memberships) == pytest.approx(1 - 2 * overlap / (k - 1))


def test_updating_raises_psi_and_merging_joins_the_overlapping_pair():
    grid = grid_over_modes()
    field = Field(grid, weighted=True)
    misplaced_seeds = grid.seeds(support=2) + 2

    three, two, one = field.merge_levels(misplaced_seeds)

    assert three.psi > field.psi(field.memberships(misplaced_seeds, field.nodes))
    assert grid.positions(three.centres) == pytest.approx(MODES, abs=0.75)
    merged_modes = np.array([[2, 0], [0, 12]])
    assert grid.positions(two.centres) == pytest.approx(merged_modes, abs=1)
    assert len(one.centres) == 1


def test_the_radius_shrinks_until_there_are_enough_seeds():
    coarse = Fuzzy().hierarchy_reaching(Points(X), k=2)
    fine = Fuzzy().hierarchy_reaching(Points(X), k=6)
    assert len(coarse.seeds) < 6 <= len(fine.seeds)
    assert fine.field.grid.spacing < coarse.field.grid.spacing


def test_more_features_are_cut_to_the_plane_that_holds_most_of_their_spread():
    mixing = np.random.default_rng(1).normal(size=(2, 5))
    tilted = X @ mixing + 7
    plane = Plane.through(Points(tilted))
    assert plane.lift(plane.project(tilted)) == pytest.approx(tilted)
