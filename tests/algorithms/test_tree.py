"""The tree's bookkeeping, its trace, and what it says to bad input."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from moflow_nb.algorithms.hull_backups import BACKUPS, expected, optimistic
from moflow_nb.algorithms.momdp import Outcome, solve
from moflow_nb.algorithms.planning import plan
from moflow_nb.algorithms.problems import TableProblem, random_momdp, treasure_hunt
from moflow_nb.algorithms.red_black_colouring import red_black
from moflow_nb.algorithms.selection import SELECTIONS, czt
from moflow_nb.algorithms.trace import Trace
from moflow_nb.algorithms.tree import Tree


def table_problem(table):
    return TableProblem(("x", "y"), ((0, 0), (10, 10)), table)


def diamond():
    return table_problem(
        {
            "start": {"left": [Outcome(1, "middle", (1, 0))], "right": [Outcome(1, "middle", (0, 1))]},
            "middle": {"x": [Outcome(1, "end x", (4, 0))], "y": [Outcome(1, "end y", (0, 4))]},
        }
    )


def all_nodes(tree):
    nodes, pending = {}, [tree.root]
    while pending:
        node = pending.pop()
        if node.number not in nodes:
            nodes |= {node.number: node} | {chance.number: chance for chance in node.children}
            pending += [branch.node for chance in node.children for branch in chance.branches if branch.node]
    return nodes


def test_a_shared_state_is_one_node_and_backs_up_to_every_parent():
    found = plan(diamond())
    assert found.episodes == 2  # each tries one way in and one way out
    assert found.front.tolist() == [[0, 5], [1, 4], [4, 1], [5, 0]]
    assert [node.label for node in found.trace.nodes].count("middle") == 1


def test_a_revised_estimate_reaches_the_root_by_every_way_even_if_it_falls():
    tree = plan(diamond()).tree
    tree.revise({"end x": (-9, -9)})
    assert tree.front.tolist() == tree.trace.front().tolist() == [[0, 5], [1, 4]]


@pytest.mark.parametrize("backup", [*BACKUPS, partial(expected, cap=3)])
@pytest.mark.parametrize("selection", SELECTIONS)
def test_a_trace_survives_json_and_replays_every_moment(backup, selection):
    problem = random_momdp(1, actions=3)
    problem.table[0, 0][0][0] = problem.table[0, 0][0][0]._replace(state="an early end")
    tree = Tree(problem, rng=np.random.default_rng(0), backup=backup, selection=selection, colouring=red_black())
    moments = []
    for _ in range(15):
        tree.iterate()
        moments.append({number: (node.points, node.exhausted) for number, node in all_nodes(tree).items()})
    trace = Trace(json.loads(json.dumps(tree.trace.to_json(), allow_nan=False)))
    assert trace.to_json() == tree.trace.to_json()
    for at, moment in enumerate(moments, 1):
        assert sum(node.born <= at for node in trace.nodes) == len(moment)
        for number, (points, exhausted) in moment.items():
            assert sorted(points.tolist()) == trace.points(number, at).tolist()
            assert trace.exhausted(number, at) == exhausted
    for number in moments[-1]:
        np.testing.assert_allclose(tree.backup(*trace.backup_inputs(number), np.ones(2) / 2), trace.points(number))


@pytest.mark.parametrize("selection", SELECTIONS)
def test_the_recorded_terms_explain_each_choice(selection):
    trace = plan(random_momdp(0, actions=3), selection=selection).trace
    choices = [choice for event in trace.to_json() for choice in event.get("choices", ())]
    assert choices
    for _, chosen, children, terms in choices:
        scores = np.sum(list(terms.values()), axis=0)
        assert scores[children.index(chosen)] == pytest.approx(scores.max())


def bandit(arms, selection, iterations, preferences=None):
    problem = table_problem({"start": {name: [Outcome(1, name, reward)] for name, reward in arms.items()}})
    tree = Tree(problem, rng=np.random.default_rng(0), selection=selection, noisy=True, preferences=preferences)
    for _ in range(iterations):
        tree.iterate()
    return tree


@pytest.mark.parametrize("selection", SELECTIONS)
def test_every_selection_rule_favours_a_dominating_arm(selection):
    tree = bandit({"good": (9, 9), "poor": (1, 1)}, selection, 300)
    visits = {child.action: child.visits for child in tree.root.children}
    margin = 1.1 if selection == "hypervolume" else 1.5  # a volume per visit fades faster than the bonus
    assert visits["good"] > margin * visits["poor"] > 0


def test_contextual_zooming_learns_an_arm_for_each_preference():
    trace = bandit({"x": (10, 0), "y": (0, 10)}, partial(czt, exploration=0.5), 600).trace
    late = [(event["preference"][0], trace.nodes[event["path"][1]].label) for event in trace.to_json(400)]
    assert np.mean([(weight > 0.5) == (arm == "x") for weight, arm in late if abs(weight - 0.5) > 0.2]) > 0.85
    assert min(ball.radius for ball in trace.balls(1)) <= 0.25


def test_a_seed_fixes_the_search():
    first, again, other = (plan(random_momdp(0), seed=seed).trace.to_json() for seed in (1, 1, 2))
    assert first == again != other


def test_a_failed_evaluation_leaves_the_tree_usable():
    answers = iter([(1, 1), (np.nan, 0), (2, 2)])
    tree = Tree(diamond(), rng=np.random.default_rng(0), evaluate=lambda *_: next(answers))
    tree.iterate()
    with pytest.raises(ValueError, match="an estimate must be 2 finite"):
        tree.iterate()
    tree.iterate()
    assert tree.iterations == 2
    assert len(tree.trace.nodes) == len(all_nodes(tree))


def test_red_black_goes_deeper_than_trying_every_action_first():
    def deepest(colouring):
        problem, rng = random_momdp(0, depth=6, width=200, actions=16, outcomes=1), np.random.default_rng(0)
        tree = Tree(problem, rng=rng, backup="optimistic", colouring=colouring, evaluate=lambda *_: (0, 0))
        for _ in range(10):
            tree.iterate()
        return max(node.depth for node in tree.trace.nodes)

    assert deepest(None) == 1
    assert deepest(red_black()) >= 3


def test_a_node_gets_no_more_children_than_the_colouring_has_room_for():
    found = plan(random_momdp(0, actions=5), colouring=red_black(max_children=2))
    assert max(len(getattr(node, "children", ())) for node in all_nodes(found.tree).values()) == 2
    assert found.exhausted


def changes_its_input(node, children, preference):
    points = optimistic(node, children, preference)
    for child in children:
        child.points[:] = 0
    return points


def one_step(*outcomes):
    return table_problem({"start": {"go": list(outcomes)}})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backup": "best"}, "unknown rule 'best'.*expected"),
        ({"selection": 3}, "unknown rule 3"),
        ({"colouring": "red"}, "a colouring is a function"),
        ({"colouring": red_black}, r"such as red_black\(\)"),
        ({"backup": lambda children: children}, r"of \(node, children, preference\)"),
        ({"iterations": 0}, "iterations"),
        ({"iterations": 2.5}, "iterations"),
        ({"seed": -1}, "seed"),
        ({"seed": "a"}, "seed"),
        ({"backup": lambda *_: np.zeros(2)}, "shape"),
        ({"backup": lambda *_: [[np.nan, 0]]}, "finite"),
        ({"backup": lambda *_: None}, "returned None"),
        ({"backup": changes_its_input}, "must not change its inputs"),
        ({"selection": lambda *_: [1, 2], "problem": random_momdp(0)}, "dict of named terms"),
        ({"selection": lambda *_: {"value": [1]}, "problem": random_momdp(0)}, "each of the 2 children"),
        ({"colouring": lambda *_: "red"}, "must return True"),
        ({"problem": 42}, "lacks objectives"),
        ({"problem": "no-such-world-v0"}, "cannot make"),
        ({"problem": "mo-mountaincarcontinuous-v0"}, "Discrete"),
        ({"problem": replace(treasure_hunt(), bounds=((0, 0), (-1, 1)))}, "lowest, highest"),
        ({"problem": replace(treasure_hunt(), bounds=((0,), (1,)))}, "bounds must be 2"),
        ({"problem": one_step()}, "sum to 1"),
        ({"problem": one_step(Outcome(0.5, "end", (0, 0)))}, "sum to 1"),
        ({"problem": one_step(Outcome(np.nan, "end", (0, 0)))}, "sum to 1"),
        ({"problem": one_step(Outcome(1, "end", (0, 0, 0)))}, "a reward must be 2"),
        ({"problem": one_step(Outcome(1, "end", (np.inf, 0)))}, "a reward must be 2 finite"),
        ({"problem": one_step(Outcome(1, ["end"], (0, 0)))}, "hashable"),
        ({"problem": one_step(Outcome(1, "start", (0, 0)))}, "horizon"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*precision lowered")
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        plan(**{"problem": treasure_hunt()} | options)


@pytest.mark.parametrize(
    ("preference", "at_least", "message"),
    [
        ([1], None, "2 finite weights"),
        ([0, 0], None, "not all 0"),
        ([-1, 2], None, "none negative"),
        ([np.nan, 1], None, "finite"),
        ([1, 1], [7, 7], "no point of the front"),
        ([1, 1], [np.nan, 0], "at_least"),
    ],
)
def test_a_bad_lookup_is_named(preference, at_least, message):
    with pytest.raises(ValueError, match=message):
        plan(treasure_hunt()).pick(preference, at_least=at_least)


def test_a_problem_with_nothing_to_do_is_worth_nothing():
    assert plan(table_problem({})).front.tolist() == solve(table_problem({})).tolist() == [[0, 0]]


def test_a_long_corridor_needs_no_recursion():
    found = plan(table_problem({"start" if n == 0 else n: {"on": [Outcome(1, n + 1, (1, 0))]} for n in range(3000)}))
    assert found.front.tolist() == found.trace.front().tolist() == [[3000, 0]]
    assert len(found.pick([1, 1]).actions) == 3000


@pytest.mark.parametrize("events", [[{"kind": "iteration"}], ["start"], [{"kind": "start"}, {"kind": "start"}]])
def test_events_that_are_no_trace_are_refused(events):
    with pytest.raises(ValueError, match="of a trace must be"):
        Trace(events)


@pytest.mark.parametrize("outcomes", [1, 2])
@pytest.mark.parametrize("rule", [expected, optimistic])
def test_taking_in_one_point_is_the_same_as_redoing_the_backup(rule, outcomes):
    def sets(backup, **options):
        problem = random_momdp(0, depth=4, width=9, actions=3, outcomes=outcomes, objectives=4 - outcomes)
        tree = Tree(problem, rng=np.random.default_rng(0), backup=backup, **options)
        for _ in range(40):
            tree.iterate()
        nodes = all_nodes(tree)
        assert all(node.points.tolist() == tree.trace.points(number).tolist() for number, node in nodes.items())
        return {number: node.points.tolist() for number, node in nodes.items()}

    for options in [{}, {"evaluate": lambda state, preference, rng: 3 * preference, "noisy": True}]:
        assert sets(rule, **options) == sets(lambda *given: rule(*given), **options)


def test_a_trace_long_enough_to_be_compressed_reads_back_the_same():
    events = [{"kind": "start"}, *({"kind": "iteration", "value": [n / 7]} for n in range(1200))]
    assert Trace(events).to_json() == events
