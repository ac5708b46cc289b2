"""The geometry against slow, obvious definitions, on small grids where ties and flat hulls are common."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linprog

from moflow_nb.algorithms.pareto import convex_coverage_set, draw_preference, hypervolume, pareto_set, thin, undominated

grids = arrays(float, st.tuples(st.integers(1, 12), st.integers(1, 5)), elements=st.integers(0, 4), fill=st.nothing())
seeded = settings(max_examples=80, deadline=None, derandomize=True)


@seeded
@given(grids)
def test_dominance_and_hypervolume_match_their_definitions(points):
    unbeaten = [not any((other >= point).all() and (other > point).any() for other in points) for point in points]
    assert undominated(points).tolist() == unbeaten
    assert pareto_set(points).tolist() == np.unique(points[unbeaten], axis=0).tolist()
    cells = np.array(list(product(range(1, 5), repeat=points.shape[1])))
    assert hypervolume(points, np.zeros(points.shape[1])) == (points[:, None] >= cells).all(axis=2).any(axis=0).sum()


def a_mixture_is_as_good(point, others):
    ones = np.ones((1, len(others)))
    return len(others) and linprog(ones[0], A_ub=-others.T, b_ub=-point, A_eq=ones, b_eq=[1]).success


@seeded
@given(grids, st.sampled_from([1e-6, 1.0, 1e6]))
def test_the_hull_keeps_just_the_points_that_no_mixture_matches_in_any_units(points, unit):
    front, units = pareto_set(points), np.r_[unit, np.ones(points.shape[1] - 1)]
    needed = [not a_mixture_is_as_good(point, np.delete(front, i, axis=0)) for i, point in enumerate(front)]
    assert convex_coverage_set(points * units).tolist() == (front[needed] * units).tolist()


def test_a_cap_keeps_the_best_in_each_objective_and_more_volume_than_a_random_few():
    points = np.abs(np.random.default_rng(0).normal(size=(300, 3)))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    kept = thin(points, 30)
    assert len(kept) == 30
    assert kept.max(axis=0).tolist() == points.max(axis=0).tolist()
    assert hypervolume(kept, np.zeros(3)) > np.mean([hypervolume(some, np.zeros(3)) for some in np.split(points, 10)])


def test_preferences_are_uniform_or_near_the_one_asked_for():
    rng = np.random.default_rng(0)
    anywhere = np.array([draw_preference(rng, 3) for _ in range(2000)])
    assert (anywhere[:, 0] > 0.5).mean() == pytest.approx(0.25, abs=0.03)
    assert np.mean([draw_preference(rng, 2, around=[9, 1])[0] for _ in range(200)]) == pytest.approx(0.88, abs=0.02)


@pytest.mark.parametrize("points", [[1, 2], [[1, np.nan]], [[np.inf, 0]]])
def test_what_is_not_a_set_of_points_is_refused(points):
    with pytest.raises(ValueError, match="rows of finite numbers"):
        pareto_set(points)
