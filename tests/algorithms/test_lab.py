"""The contract check finds planted faults and shrinks them; the comparison measures what policies earn."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from random import Random

import numpy as np
import pytest
from test_known_fronts import exact_return

import moflow_nb as mf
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


def adds_nothing_in_place(node, children, preference):
    preference += 0
    return optimistic(node, children, preference)


def sorts_the_children(node, children, preference):
    children.sort(key=lambda child: child.visits)
    return optimistic(node, children, preference)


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
        (adds_nothing_in_place, "backup", "inputs untouched"),
        (sorts_the_children, "backup", "inputs untouched"),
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
    assert earned == pytest.approx(1 + (np.mean(utilities) - yardstick.limit) / yardstick.unit)
    assert earned == pytest.approx(1) if backup == "expected" else earned <= 1 + 1e-9


def test_risk_is_the_deviation_of_one_episode():
    toss = {"toss": [Outcome(0.5, "heads", [4]), Outcome(0.5, "tails", [0])], "pass": [Outcome(1, "end", [0])]}
    problem = TableProblem(["gold"], ([0], [4]), {"start": toss})
    # Random play earns 1 and tossing 2, so the unit is one coin.
    assert Yardstick(problem).measure(plan(problem).tree) == {"earned": 1, "promised": 1, "risk": 2, "points": 1}


def test_a_comparison_holds_every_rule_even_if_two_share_a_name():
    comparison = compare_rules([partial(expected, cap=1), partial(expected, cap=2)], **SMALL)
    assert comparison.table.loc["small"].points.tolist()[3:] == [1, 2]
    assert len(comparison.plot().legends[0].texts) == 6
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
        ({"seed": 1}, "no option 'seed'"),
        ({"kind": {"small": treasure_hunt()}}, "kind must be"),
        ({"rules": "ucb"}, "pass kind='selection'"),
        ({"seeds": 1}, "seeds"),
        ({"rules": "best"}, "unknown rule"),
        ({"rules": red_black()}, "pass kind='colouring'"),
        ({"problems": [treasure_hunt()]}, "by name"),
    ],
)
def test_a_bad_comparison_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        compare_rules(**SMALL | options)


@pytest.mark.parametrize(
    ("rule", "kind", "message"),
    [
        (SELECTIONS["czt"], "backup", "czt is a selection rule, not a backup: pass kind='selection'"),
        (guaranteed, "selection", "pass kind='backup'"),
        ("expected", "colouring", "pass kind='backup'"),
        (guaranteed, 200, "kind must be"),
        (lambda children: children, "backup", "node, children, preference"),
    ],
)
def test_a_rule_of_another_kind_is_named(rule, kind, message):
    with pytest.raises(ValueError, match=message):
        check_rule(rule, kind)


def test_a_sure_five_and_a_toss_differ_only_in_risk():
    moves = {"sure": [Outcome(1, "paid", [5])], "toss": [Outcome(0.5, "won", [10]), Outcome(0.5, "lost", [0])]}
    problem = TableProblem(["gold"], ([0], [10]), {"start": moves})
    table = compare_rules(guaranteed, problems={"bet": problem}, seeds=4).table.loc["bet"]
    assert table.earned.tolist() == pytest.approx([1] * 4)
    assert (table.risk["guaranteed"], table.risk["optimistic"]) == pytest.approx((0, 0.5))


@pytest.mark.parametrize(
    ("kind", "shape"),
    [("backup", {"outcomes": 1}), ("selection", {"actions": 1}), ("colouring", {"actions": 1, "outcomes": 1})],
)
def test_a_rule_that_never_had_a_choice_is_said_to(kind, shape):
    problems = {"forced": random_momdp(0, **shape), "open": random_momdp(0)}
    (note,) = compare_rules(kind=kind, problems=problems, seeds=2, iterations=8).notes
    assert note.startswith("In 'forced', ") and "never had a choice" in note


def worded(messages):
    """A simulated model whose skill is the luck of its role's wording."""
    number = int(messages[-1]["content"].split("?")[0].split()[-1])
    return f"Answer: {2 * number if Random(number).random() < Random(messages[0]['content']).random() else -1}"


def paper_search(**options):
    model, rows = mf.function_model(worded, price=mf.Price(1, 4), max_tokens=16), doubling_questions()
    fixed = {"objectives": ["accuracy", "cost"], "preset": "paper", "proposer": False, "worked": 0}
    return mf.search(rows, [model], 0.04, **fixed | options)


def doubling_questions():
    return [{"input": f"What is twice {n}?", "target": 2 * n} for n in range(60)]


def test_on_a_workflow_search_a_rule_that_does_nothing_changes_nothing_and_one_that_acts_is_seen_to(tmp_path):
    rules = {"wrapped": lambda *given: optimistic(*given), "guaranteed": guaranteed}
    comparison = compare_rules(rules, problems={"doubling": paper_search}, seeds=2, run=tmp_path)
    own, wrapped, wary = (
        rows.drop(columns="rule").values.tolist() for _, rows in comparison.readings.groupby("rule", sort=False)
    )
    assert own == wrapped != wary
    assert not comparison.notes and comparison.table.choices.min() > 0
    assert comparison.table.loc["doubling", "wrapped"][["gain", "gain ±"]].tolist() == [0, 0]
    assert len(list(tmp_path.iterdir())) == 6


def test_rules_can_be_compared_on_a_reconstruction(tmp_path):
    model = mf.function_model(lambda chat: chat[0]["content"][:40], price=mf.Price(1, 1), max_tokens=16)
    pairs = [{"input": f"Say {n}", "output": "Be brief."} for n in range(20)]
    job = partial(mf.reconstruct, pairs, [model], 0.02, primitives={"a": "Be brief.", "b": "Be bold."}, preset="paper")
    table = compare_rules(progressive_widening(), "colouring", problems={"box": job}, seeds=2, run=tmp_path).table
    assert table.loc["box"].index.tolist() == ["the preset's", "progressive_widening"]
    assert table.choices.min() > 0 and table.spent.between(0, 0.02).all() and table.notna().all(axis=None)


def test_a_result_keeps_its_own_trace_when_its_folder_is_searched_again(tmp_path):
    first = paper_search(run=tmp_path, progress=False)
    loaded = mf.load(tmp_path)
    second = paper_search(run=tmp_path, progress=False, backup=guaranteed, objectives=["accuracy", "cost"])
    backups = [each.trace.start["rules"]["backup"] for each in (first, loaded, second)]
    assert backups == ["optimistic", "optimistic", "guaranteed"]
