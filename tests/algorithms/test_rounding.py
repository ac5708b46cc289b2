"""Rounding decides nothing: a rule that wraps a built-in one repeats its search, whatever its last bits."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from moflow_nb.algorithms.hull_backups import BACKUPS
from moflow_nb.algorithms.momdp import Outcome
from moflow_nb.algorithms.problems import TableProblem, random_momdp
from moflow_nb.algorithms.red_black_colouring import Colour, progressive_widening, red_black
from moflow_nb.algorithms.selection import SELECTIONS
from moflow_nb.algorithms.tree import Tree

COLOURINGS = [None, red_black(max_children=3), progressive_widening(), lambda node, _: not node.improved]


def coarse_problem(seed):
    """Rewards in tenths, so that many sums are equal but for rounding."""
    problem = random_momdp(seed, depth=3, width=4, actions=3, outcomes=1 + seed % 2)
    table = {
        state: {a: [o._replace(reward=np.round(np.multiply(o.reward, 3)) / 10) for o in os] for a, os in moves.items()}
        for state, moves in problem.table.items()
    }
    return replace(problem, table=table)


def searched(seed, backup, selection):
    """Each iteration's path and colours, and the root's best values, with seams that the seed chooses."""
    problem, revisions = coarse_problem(seed), np.random.default_rng(seed)

    def propose(state, tried, preference, rng):
        untried = [action for action in problem.actions(state) if action not in tried]
        return untried[rng.integers(len(untried))] if untried else None

    seams = {"colouring": COLOURINGS[revisions.integers(4)], "noisy": revisions.random() < 0.5}
    if revisions.random() < 0.7:
        seams["evaluate"] = lambda state, preference, rng: rng.integers(3, size=2) / 10
    if revisions.random() < 0.5:
        seams["propose"] = propose
    if revisions.random() < 0.5:
        seams["preferences"] = lambda rng: [[1, 0], [1, 1], [0, 1]][rng.integers(3)]
    tree = Tree(problem, rng=np.random.default_rng(seed), backup=backup, selection=selection, **seams)
    for _ in range(30):
        tree.iterate()
        if revisions.random() < 0.2:
            tree.revise({state: revisions.integers(3, size=2) / 10 for state in tree.states[1::3]})
    choices = [(e.get("path"), [colour[:2] for colour in e.get("colours", ())]) for e in tree.trace.to_json()]
    return choices, (tree.front @ [[1, 0.5, 0], [0, 0.5, 1]]).max(axis=0)


@pytest.mark.parametrize("noise", [0, 1e-15])
@pytest.mark.parametrize(("number", "names"), list(enumerate(product(BACKUPS, SELECTIONS))))
def test_wrapped_rules_repeat_the_search_of_the_built_in_ones(number, names, noise):
    backup, selection, jitter = BACKUPS[names[0]], SELECTIONS[names[1]], np.random.default_rng(0)

    def shaken(values):
        return values + jitter.normal(0, noise, np.shape(values))

    for seed in range(12 * number, 12 * number + 12):
        choices, values = searched(seed, backup, selection)
        again, values_again = searched(
            seed,
            lambda *given: shaken(backup(*given)),
            lambda *given: {name: shaken(term) for name, term in selection(*given).items()},
        )
        assert again == choices, seed
        assert values_again == pytest.approx(values)


def arms(*rewards):
    table = {"start": {name: [Outcome(1, name, reward)] for name, reward in enumerate(rewards)}}
    return TableProblem(("x", "y"), ((0, 0), (1, 1)), table)


def test_a_tie_is_drawn_fairly_and_shifts_no_other_draw():
    def search(scores):
        problem, rng = arms((0, 0), (0, 0)), np.random.default_rng(0)
        tree = Tree(problem, rng=rng, selection=lambda *_: {"score": scores}, noisy=True)
        for _ in range(400):
            tree.iterate()
        return tree.root.children[0].visits, rng.random()

    (tied, next_draw), (untied, same_draw) = search([0.1 + 0.2, 0.3]), search([0.3001, 0.3])
    assert 150 < tied < 250 and untied == 399
    assert next_draw == same_draw


def test_a_node_is_improved_while_a_child_beats_its_own_estimate_for_the_preference():
    def improved(weights, own):
        seen = []

        def colouring(node, scores):
            seen.append(node)
            return Colour(red=False)

        problem, rng = arms((0.1, 0)), np.random.default_rng(0)
        seams = {"colouring": colouring, "preferences": lambda _: weights, "evaluate": lambda *_: (0.2, 0.2)}
        tree = Tree(problem, rng=rng, **seams)
        tree.iterate()
        tree.revise({"start": own} if own else {})
        tree.iterate()
        assert not any(node.improved for node in seen if node.depth == 1)  # an estimate, and no children
        return [node.improved for node in seen if node.depth == 0][-1]

    assert improved([1, 0], None) and improved([1, 0], (0.2, 0.9))
    assert not improved([0, 1], (0.2, 0.9))
    assert not improved([1, 0], (0.3, 0))  # 0.1 + 0.2 is no more than 0.3
