"""`plan` against published fronts, the exact solver, and the environments themselves."""

from functools import partial

import gymnasium
import mo_gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moflow_nb.algorithms.hull_backups import expected
from moflow_nb.algorithms.momdp import Outcome, solve
from moflow_nb.algorithms.pareto import convex_coverage_set, hypervolume, pareto_set
from moflow_nb.algorithms.planning import plan
from moflow_nb.algorithms.problems import GymProblem, TableProblem, random_momdp, treasure_hunt
from moflow_nb.algorithms.red_black_colouring import progressive_widening, red_black
from moflow_nb.algorithms.selection import SELECTIONS

pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")


def published(env):
    return pareto_set(env.unwrapped.pareto_front(gamma=1.0))


def play(env, policy, seed=0):
    env.reset(seed=seed)
    total = 0
    while True:
        observation, reward, terminated, truncated, _ = env.step(policy.action)
        total += reward.astype(float)
        if terminated or truncated:
            return total
        policy = policy.after(observation)


def exact_return(problem, state, policy):
    """The policy's expected return by the problem's own probabilities, with no use of the tree's sets."""
    if not problem.actions(state):
        return 0
    return sum(
        p * (np.asarray(reward) + exact_return(problem, after, policy.after(after)))
        for p, after, reward in problem.outcomes(state, policy.action)
    )


@pytest.mark.parametrize(("name", "seed"), [("deep-sea-treasure-v0", 0), ("deep-sea-treasure-concave-v0", 1)])
def test_deep_sea_treasure_is_found_whole_and_each_point_is_earned(name, seed):
    env = mo_gymnasium.make(name)
    found = plan(name, iterations=160, seed=seed)
    np.testing.assert_allclose(found.front, published(env), atol=1e-5)
    assert found.episodes <= 160
    for point in published(env):
        np.testing.assert_allclose(play(env, found.pick([1, 1], at_least=point)), point, atol=1e-5)


@pytest.mark.parametrize("depth", [5, 6, 7])
def test_fruit_tree_takes_one_episode_for_each_leaf(depth):
    env = mo_gymnasium.make("fruit-tree-v0", depth=depth)
    resets, reset = [], env.unwrapped.reset
    env.unwrapped.reset = lambda **options: resets.append(1) or reset(**options)
    found = plan(env)
    np.testing.assert_allclose(found.front, published(env), atol=1e-5)
    assert found.exhausted
    assert found.episodes == len(resets) <= 2**depth
    for weights in np.random.default_rng(depth).dirichlet(np.ones(6), 5):
        assert play(env, found.pick(weights)) @ weights == pytest.approx((published(env) @ weights).max(), abs=1e-5)


@pytest.mark.parametrize("selection", SELECTIONS)
def test_every_selection_rule_finds_the_fruit_and_the_stochastic_hull(selection):
    env = mo_gymnasium.make("fruit-tree-v0", depth=5)
    np.testing.assert_allclose(plan(env, selection=selection, iterations=32).front, published(env), atol=1e-5)
    problem = random_momdp(3)
    np.testing.assert_allclose(convex_coverage_set(plan(problem, selection=selection).front), solve(problem))


def test_resource_gathering_has_the_published_front_at_the_published_horizon():
    """The published policies take at most 14 steps. The enemy's 10% is sampled, hence the tolerance."""
    problem = GymProblem("resource-gathering-v0", horizon=14, samples=200)
    found = plan(problem, iterations=5000)
    assert found.exhausted
    np.testing.assert_allclose(convex_coverage_set(found.front), solve(problem), atol=1e-9)
    np.testing.assert_allclose(convex_coverage_set(found.front), published(problem.env), atol=0.04)
    policy = found.pick([1, 1, 1])
    returns = [play(problem.env, policy, seed) for seed in range(300)]
    np.testing.assert_allclose(np.mean(returns, axis=0), policy.point, atol=0.06)


def test_a_lucky_escape_is_not_taken_for_a_safe_road():
    found = plan("resource-gathering-v0", iterations=100)
    assert not found.exhausted
    env, policy = mo_gymnasium.make("resource-gathering-v0"), found.pick([1, 1, 1])
    returns = [play(env, policy, seed) for seed in range(40)]
    assert (np.mean(returns, axis=0)[0] == 0) == (policy.point[0] == 0)
    road = {"start": {"cross": [Outcome(0.99, "over", (0, 0)), Outcome(0.01, "drowned", (0, -100))]}}
    problem = TableProblem(
        ("gold", "health"), ((0, -100), (1, 0)), road | {"over": {"dig": [Outcome(1, "end", (1, 0))]}}
    )
    np.testing.assert_allclose(plan(problem, iterations=1).front, [[0.99, -1]])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    depth=st.integers(1, 3),
    actions=st.integers(1, 3),
    outcomes=st.integers(1, 3),
    objectives=st.integers(1, 3),
    hull=st.booleans(),
)
def test_the_expected_backup_converges_to_the_exact_hull(seed, hull, **shape):
    problem = random_momdp(seed, **shape)
    small = shape["depth"] < 3 or shape["outcomes"] < 3
    backup = partial(expected, prune=convex_coverage_set) if hull or not small else "expected"
    found = plan(problem, backup=backup, seed=seed)
    assert found.exhausted
    weights = np.random.default_rng(seed).dirichlet(np.ones(shape["objectives"]), 20)
    best = (found.front @ weights.T).max(axis=0)
    np.testing.assert_allclose(best, (solve(problem) @ weights.T).max(axis=0))
    np.testing.assert_allclose(best, [scalar_optimum(problem, problem.start, w) for w in weights])


def scalar_optimum(problem, state, weights):
    """Plain expectimax, which shares no geometry with the solver."""
    worths = (
        sum(p * (reward @ weights + scalar_optimum(problem, after, weights)) for p, after, reward in outcomes)
        for outcomes in problem.table.get(state, {}).values()
    )
    return max(worths, default=0.0)


@pytest.mark.parametrize("backup", ["expected", partial(expected, prune=convex_coverage_set), partial(expected, cap=5)])
@pytest.mark.parametrize("seed", range(3))
def test_a_policy_earns_its_point_in_expectation(seed, backup):
    problem = random_momdp(seed, outcomes=2 + seed // 2)
    found = plan(problem, backup=backup)
    for point in found.front[:: 1 + len(found.front) // 5]:
        policy = found.pick([1, 1], at_least=point)
        np.testing.assert_allclose(exact_return(problem, problem.start, policy), point)


def test_weights_miss_the_dent_and_a_constraint_reaches_it():
    found = plan(treasure_hunt())
    assert found.front.tolist() == [[0, 10], [3, 4], [6, 2]]
    assert {found.pick([w, 1 - w]).actions[-1] for w in np.linspace(0, 1, 51)} == {"rest", "dive"}
    assert found.pick([1, 0], at_least=[-np.inf, 3]).actions == ["sail", "dig"]


@pytest.mark.parametrize("colouring", [red_black(max_children=4, max_depth=3), progressive_widening()])
@pytest.mark.parametrize("seed", range(3))
def test_colouring_with_set_valued_backups_reaches_the_exact_hull(seed, colouring):
    problem = random_momdp(seed, actions=4)
    found = plan(problem, colouring=colouring, seed=seed)
    assert found.exhausted
    np.testing.assert_allclose(convex_coverage_set(found.front), solve(problem))
    assert {colour.red for at in range(1, len(found.trace)) for colour in found.trace.colours(at).values()} == {0, 1}


def test_the_front_of_a_deterministic_problem_only_grows():
    trace = plan(random_momdp(0, depth=5, outcomes=1, actions=3, objectives=3)).trace
    volumes = [trace.hypervolume(at) for at in range(len(trace))]
    assert volumes == sorted(volumes)
    assert volumes[-1] == hypervolume(trace.front(), np.zeros(3)) > 0


class Clock(gymnasium.Env):
    """It shows one observation for three steps, while its rewards change with the time that it hides."""

    action_space, observation_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(1)
    reward_space = gymnasium.spaces.Box(0, 6, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return 0, np.array([self.time, self.np_random.random() < 0.5]), self.time == 3, False, {}


def test_samples_are_not_reused_when_the_step_has_changed():
    np.testing.assert_allclose(solve(GymProblem(Clock())), [[6, 1.5]], atol=0.3)


def test_an_environment_that_does_not_repeat_itself_is_refused():
    class Restless(Clock):
        resets = 0

        def reset(self, **options):
            self.resets += 1
            return self.resets, super().reset(**options)[1]

    with pytest.raises(ValueError, match="did not repeat itself"):
        plan(Restless())
