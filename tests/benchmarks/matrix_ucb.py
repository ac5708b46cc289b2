"""Matrix UCB, AgentOpt's rule, as a peer.

Each workflow of a fixed list is an arm. A pull draws a new test preference, takes the arm with the highest
mean utility + sqrt(a / n), and runs it on its next two rows. All arms meet the rows in one order, and a call is paid
for once. Each preference is served the arm with the best mean. The setting is chosen in hindsight: `a`, and on the
recordings whether the arms are the single calls or also the cascades in which two models defer to a more expensive one.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from benchmarks.methods import Reading
from benchmarks.regret import TIE_BREAK, escalation, voter
from moflow_nb.evaluation.objectives import utility
from moflow_nb.workflows.workflow import Workflow

EXPLORATIONS, PULL = (0.01, 0.03, 0.1, 0.3, 1, 3), 2


class Matrix(NamedTuple):
    """What every arm would do on every row."""

    names: list  # of the objectives
    tallies: np.ndarray  # [arm, row, above or below the line, objective]
    calls: np.ndarray  # [arm, row, call]: places in `prices`
    prices: np.ndarray


def pulls(matrix, preferences, exploration, limits, rng):
    """For each limit in dollars: the spend, and the arm to serve for each preference, or None before any pull."""
    (arms, rows), weights = matrix.calls.shape[:2], preferences + TIE_BREAK
    met, sums, unpaid = np.zeros(arms, int), np.zeros((arms, *matrix.tallies.shape[2:])), matrix.prices.copy()
    means, bounds = np.full((len(weights), arms), -np.inf), np.full((len(weights), arms), np.inf)
    order, usd, left = rng.permutation(arms), 0.0, arms  # arms that have not been pulled go in this order
    for limit in limits:
        while left:
            arm = order[bounds[rng.integers(len(weights)), order].argmax()]
            span = slice(met[arm], met[arm] + PULL)
            price = unpaid[calls := matrix.calls[arm, span]].sum()
            if usd + price > limit:
                break
            usd, unpaid[calls], met[arm] = usd + price, 0, min(span.stop, rows)
            sums[arm] += matrix.tallies[arm, span].sum(0)
            values = sums[arm, 0] / np.maximum(sums[arm, 1], 1e-9)
            means[:, arm] = weights @ [utility(*each) for each in zip(matrix.names, values, strict=True)]
            bounds[:, arm] = means[:, arm] + (exploration / met[arm]) ** 0.5 if met[arm] < rows else -np.inf
            left -= met[arm] == rows
        yield usd, means.argmax(1) if met.any() else None


def matrix_of(split, workflows):
    """The matrix of some workflows on a split's search rows."""
    scorer = split.problem.scorer(split.rows)
    prices = np.append(scorer.bank.cost.astype(float), 0)  # the last place stands for a call that is not made
    ends = [scorer.run(workflow) for workflow in workflows]
    calls = np.full((len(ends), len(split.rows), max(len(end.heard) for end in ends) * len(scorer.variants)), -1)
    for arm, end in enumerate(ends):
        made = np.concatenate([np.where(ran, replies.place, -1) for replies, ran in end.heard])
        calls[arm, :, : len(made)] = made.T
    tallies = np.array([scorer.tallies(end) for end in ends], float).transpose(0, 3, 1, 2)
    return Matrix([each.name for each in scorer.objectives], tallies, calls, prices)


def matrix_ucb(split, budgets):
    """The method, on a problem with a bank."""
    problem, dollar = split.problem, 100 / split.full_price
    steps = sorted(problem.steps, key=lambda step: problem.space.models[step.model].price.of(1, 1))
    singles = [Workflow((step,)) for step in steps]
    cascades = [Workflow((one, voter(other), escalation(last))) for one, other, last in combinations(steps, 3)]
    for kind, arms in {"singles": singles, "cascades": singles + cascades}.items():
        matrix = matrix_of(split, arms)
        for exploration in EXPLORATIONS:
            rng = np.random.default_rng(split.seed)
            found = pulls(matrix, problem.preferences, exploration, np.divide(budgets, dollar), rng)
            for budget, (usd, best) in zip(budgets, found, strict=True):
                served = [split.cheapest] * len(problem.preferences) if best is None else [arms[at] for at in best]
                yield Reading(budget, usd * dollar, served, f"{kind}, a={exploration}")
