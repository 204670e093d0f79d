from itertools import combinations

import numpy as np
import pytest

from segment.cluster.fuzzy import Fuzzy
from segment.cluster.fuzzy.density import MEASURES, DensityGrid
from segment.cluster.fuzzy.merging import Field
from segment.cluster.fuzzy.plane import Plane
from segment.errors import InputError
from segment.indices import Points
from tests import plain

MODES = np.array([[0.0, 0.0], [5.0, 0.0], [0.0, 12.0]])
X = np.repeat(MODES, [900, 600, 300], axis=0) + np.random.default_rng(0).normal(size=(1800, 2))
BOUNDS = np.array([X.min(axis=0), X.max(axis=0)])
GRID = DensityGrid.over(X, BOUNDS, 0.5, 2.0, "fuzziness")


def ridge(*heights):
    return DensityGrid(origin=np.zeros(2), spacing=1.0, reach=1, density=np.array([heights], float), point_count=1)


@pytest.mark.parametrize("measure", MEASURES)
def test_the_measure_at_every_node_is_the_plain_mean(measure):
    grid = DensityGrid.over(X, BOUNDS, 0.9, 2.0, measure)
    expected = [
        plain.fuzziness(X, BOUNDS[0] + 0.9 * np.array(node), 2.0, measure) for node in np.ndindex(grid.density.shape)
    ]
    assert grid.density.ravel() == pytest.approx(expected)


@pytest.mark.parametrize("measure", MEASURES)
def test_the_seeds_are_the_modes_by_falling_density(measure):
    grid = DensityGrid.over(X, BOUNDS, 0.5, 2.0, measure)
    assert grid.origin + grid.spacing * grid.seeds(2) == pytest.approx(MODES, abs=0.5)


def test_a_plateau_gives_one_seed_and_a_faint_peak_none():
    assert ridge(5, 5, 0, 0, 1, 0, 0, 7).seeds(2)[:, 1].tolist() == [7, 0]


def test_regions_meet_in_the_valley_and_stop_before_empty_ground():
    grid = ridge(1, 0, 4, 9, 6, 3, 2, 5, 8, 1)
    first, second = grid.regions(grid.seeds(2))[:, 0]
    assert np.flatnonzero(first).tolist() == [2, 3, 4, 5, 6]
    assert np.flatnonzero(second).tolist() == [5, 6, 7, 8, 9]


def test_too_fine_a_grid_is_refused():
    with pytest.raises(InputError, match="limit is 4,000,000"):
        DensityGrid.over(X, BOUNDS, 1e-3, 2.0, "fuzziness")


def test_memberships_weigh_distance_and_density():
    field, centres = Field(ridge(9, 6, 8, 5, 1, 3), False), np.array([[0, 0], [0, 3]])
    memberships = field.memberships(centres, field.nodes)
    first, second = 2 * abs(8 - 9) ** 0.3, 1 * abs(8 - 5) ** 0.3
    assert memberships[0, 2] == pytest.approx(1 / (1 + (first / second) ** 2))
    assert memberships[:, [0, 3]].tolist() == [[1, 0], [0, 1]]


def test_a_node_as_dense_as_a_centre_takes_its_neighbours_density():
    field, centres = Field(ridge(9, 6, 9, 5, 1, 3), False), np.array([[0, 0], [0, 3]])
    z = (6 + 5) / 4
    first, second = 2 * abs(z - 9) ** 0.3, abs(z - 5) ** 0.3
    assert field.memberships(centres, field.nodes)[0, 2] == pytest.approx(1 / (1 + (first / second) ** 2))


@pytest.mark.parametrize("weighted", [False, True])
def test_psi_is_one_less_the_pairwise_overlap(weighted):
    field = Field(GRID, weighted)
    memberships = field.memberships(field.nodes[::150], field.nodes)
    weights = GRID.density[GRID.density > 0] if weighted else None
    overlap = sum(np.average(np.minimum(a, b), weights=weights) for a, b in combinations(memberships, 2))
    assert field.psi(memberships) == pytest.approx(1 - 2 * overlap / (len(memberships) - 1))


def test_updating_raises_psi_and_merging_joins_the_overlapping_pair():
    field = Field(GRID, weighted=True)
    seeds = GRID.seeds(2) + np.array([2, 2])
    three, two, one = field.merge_levels(seeds)
    assert three.psi > field.psi(field.memberships(seeds, field.nodes))
    assert GRID.origin + GRID.spacing * three.centres == pytest.approx(MODES, abs=0.75)
    assert GRID.origin + GRID.spacing * two.centres == pytest.approx(np.array([[2, 0], [0, 12]]), abs=1)
    assert len(one.centres) == 1


def test_the_radius_shrinks_until_there_are_enough_seeds():
    coarse, fine = (Fuzzy().hierarchy_reaching(Points(X), k) for k in (2, 6))
    assert len(coarse.seeds) < 6 <= len(fine.seeds)
    assert fine.field.grid.spacing < coarse.field.grid.spacing


def test_more_features_are_cut_to_the_plane_that_holds_most_of_their_spread():
    tilted = X @ np.random.default_rng(1).normal(size=(2, 5)) + 7
    plane = Plane.through(Points(tilted))
    assert plane.lift(plane.project(tilted)) == pytest.approx(tilted)
