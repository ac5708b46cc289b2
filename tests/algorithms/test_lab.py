"""The contract check finds planted faults and shrinks them; the comparison measures what policies earn."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

import numpy as np
import pytest
from test_known_fronts import exact_return

from moflow_nb.algorithms.hull_backups import BACKUPS, expected, optimistic
from moflow_nb.algorithms.momdp import Outcome
from moflow_nb.algorithms.pareto import convex_coverage_set
from moflow_nb.algorithms.planning import plan
from moflow_nb.algorithms.problems import TableProblem, random_momdp, treasure_hunt
from moflow_nb.algorithms.red_black_colouring import progressive_widening, red_black
from moflow_nb.algorithms.selection import SELECTIONS, with_prior
from moflow_nb.lab.comparison import Yardstick, compare_rules
from moflow_nb.lab.contract import check_rule
from moflow_nb.lab.rules import guaranteed

SMALL = {"problems": {"small": random_momdp(1)}, "seeds": 2, "iterations": 6}


@pytest.mark.parametrize(
    ("rule", "kind"),
    [
        *((rule, "backup") for rule in [*BACKUPS, guaranteed, partial(expected, prune=convex_coverage_set, cap=3)]),
        *((rule, "selection") for rule in [*SELECTIONS, with_prior("ucb")]),
        *((rule, "colouring") for rule in [red_black(), progressive_widening(), lambda node, _: node.children < 2]),
    ],
)
def test_the_built_in_rules_keep_the_contract(rule, kind):
    verdict = check_rule(rule, kind, trials=40)
    assert verdict, verdict
    assert verdict.reported


def doubles_in_place(node, children, preference):
    for child in children:
        child.points[:] *= 2
    return optimistic(node, children, preference)


def first_child(node, children, preference):
    return children[0].points if children else node.estimate[None]


def counting(node, children, preference, calls=count()):  # noqa: B008
    return optimistic(node, children, preference) + next(calls)


def erases_scores(node, scores):
    scores[:] = 0
    return True


@pytest.mark.parametrize(
    ("rule", "kind", "broken"),
    [
        (lambda *given: optimistic(*given)[0], "backup", "finite points of the right shape"),
        (lambda *given: optimistic(*given)[:, :2], "backup", "finite points of the right shape"),
        (lambda *given: np.where(optimistic(*given) < 0, np.nan, 0), "backup", "finite points of the right shape"),
        (doubles_in_place, "backup", "inputs untouched"),
        (counting, "backup", "same answer twice"),
        (first_child, "backup", "children in any order"),
        (lambda node, children, _: [1.0] * len(children), "selection", "finite named terms"),
        (lambda node, children, _: {"place": range(len(children))}, "selection", "children in any order"),
        (lambda node, scores: node.value < scores[0], "colouring", "a colour"),
        (erases_scores, "colouring", "inputs untouched"),
    ],
)
def test_a_planted_fault_is_named(rule, kind, broken):
    verdict = check_rule(rule, kind, trials=50)
    assert not verdict
    assert [name for name, found in verdict.required.items() if found] == [broken]
    assert "BREAKS" in repr(verdict)


@pytest.mark.parametrize("seed", range(3))
def test_a_counterexample_is_as_small_as_can_be_and_repeats(seed):
    node, children, preference = check_rule(first_child, seed=seed).required["children in any order"].case
    assert sorted(child.points.tolist() for child in children) == [[[0.0]], [[1.0]]]
    assert first_child(node, children, preference) != first_child(node, children[::-1], preference)


def test_monotonicity_is_reported_and_not_required():
    verdict = check_rule(lambda *given: -optimistic(*given), trials=40)
    assert verdict
    assert verdict.reported["monotone"]
    assert not any(check_rule("expected", trials=40).reported.values())


@pytest.mark.parametrize("backup", ["expected", "optimistic", "scalar", guaranteed])
def test_the_yardstick_measures_the_policies_that_pick_serves(backup):
    problem = random_momdp(2)
    yardstick, found = Yardstick(problem), plan(problem, backup=backup)
    utilities = [exact_return(problem, problem.start, found.pick(w)) @ w for w in yardstick.weights.T]
    earned = yardstick.measure(found.tree)["earned"]
    assert earned == pytest.approx((np.mean(utilities) - yardstick.floor) / yardstick.unit)
    assert earned == pytest.approx(1) if backup == "expected" else earned <= 1 + 1e-9


def test_risk_is_the_deviation_of_one_episode():
    toss = {"toss": [Outcome(0.5, "heads", [4]), Outcome(0.5, "tails", [0])], "pass": [Outcome(1, "end", [0])]}
    problem = TableProblem(["gold"], ([0], [4]), {"start": toss})
    # Random play earns 1 and tossing 2, so the unit is one coin.
    assert Yardstick(problem).measure(plan(problem).tree) == {"earned": 1, "promised": 1, "risk": 2, "points": 1}


def test_a_comparison_holds_every_rule_even_if_two_share_a_name():
    comparison = compare_rules([partial(expected, cap=1), partial(expected, cap=2)], **SMALL)
    assert comparison.table.loc["small"].points.tolist()[3:] == [1, 2]
    assert len(comparison.plot().axes[0].lines) == 6
    assert comparison.readings.earned.max() <= 1 + 1e-9


@pytest.mark.filterwarnings("ignore:.*precision lowered")
def test_an_environment_can_be_named():
    table = compare_rules(problems={"fruit": "fruit-tree-v0"}, seeds=2, iterations=64).table.loc["fruit"]
    assert table.earned["expected"] == pytest.approx(1)
    assert table.earned["scalar"] < 0.9


class Pickling(ThreadPoolExecutor):
    """It asks of its work what a process pool does, without the seconds that a new process takes."""

    def submit(self, *work):
        return super().submit(*pickle.loads(pickle.dumps(work)))


def test_an_executor_and_a_dask_client_give_the_same_figures():
    from distributed import Client

    here = compare_rules(kind="colouring", **SMALL).readings
    assert compare_rules(kind="colouring", executor=Pickling(1), **SMALL).readings.equals(here)
    loopback = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, n_workers=1, worker_dashboard_address="127.0.0.1:0", **loopback) as client:
        for executor in [client, client.get_executor()]:
            assert compare_rules(kind="colouring", executor=executor, **SMALL).readings.equals(here)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "backups"}, "kind must be"),
        ({"backup": "scalar"}, "only the other two"),
        ({"seeds": 1}, "seeds"),
        ({"rules": "best"}, "unknown rule"),
        ({"rules": red_black()}, "node, children, preference"),
        ({"problems": [treasure_hunt()]}, "by name"),
        ({"problems": {"forced": random_momdp(0, actions=1)}}, "cannot tell rules apart"),
    ],
)
def test_a_bad_comparison_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        compare_rules(**SMALL | options)
