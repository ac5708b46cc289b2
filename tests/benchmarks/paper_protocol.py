"""The paper's own protocol.

Searched once, blind to the preferences, does the default beat a scalar search that is rerun for each of them?

MoFlow's paper searches on 20 examples and tests on 50. It serves a workflow for each of eleven preferences, and reports
the hypervolume of those workflows on the test examples. Here that is done on ten simulated tasks, so no figure is a
real model's.

- default: One search with the money that the paper's preset spent on the same task. It works with its own objectives,
  and is judged by the paper's.
- paper: One search, until the paper's rule stops it.
- scalar, n rounds: A scalar tree search for each preference, on the paper's objectives, with no limit on money.
- exhaustive: The widest search of the 20 examples, on the paper's objectives.
- exhaustive on the test: The same on the 50 test examples themselves: a ceiling, not a method.

Cost is tokens, and latency is calls in a row. So it is enough to give the bank a price of one for each token, and a
time of one for each call.

The paper's reference point is 300,000 tokens, hundreds of times what these workflows use, so cost hardly counts. And
its robustness and consistency reward a workflow that is always wrong. Regret has neither fault.
"""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.folders import CACHE
from benchmarks.methods import BUDGETS, looked_up, searched
from benchmarks.peers import Trials, scalar_tree, within
from benchmarks.problems import Problem, simulated
from benchmarks.regret import Split, exhaustive
from benchmarks.seeds import margin
from moflow_nb.algorithms.pareto import hypervolume
from moflow_nb.evaluation.objectives import OBJECTIVES, Objective, Tally, mean_of
from moflow_nb.workflows.control import Progress
from moflow_nb.workflows.workflow import Workflow


def steadiness(runs: Sequence[Progress]) -> Tally:
    return mean_of(1 - 4 * np.var([run.lead.score for run in runs], axis=0))


PAPER_OBJECTIVES = [
    OBJECTIVES["accuracy"],
    Objective("tokens", lambda runs: mean_of(1 - runs[0].cost / 20_000)),
    Objective("calls", lambda runs: mean_of(1 - runs[0].seconds / 8)),
    Objective("robustness", steadiness, OBJECTIVES["robustness"].variants[1:]),
    Objective("consistency", steadiness, OBJECTIVES["consistency"].variants),
]
CORNER = [0, 1 - 300_000 / 20_000, 1 - 20 / 8, 0, 0]


def as_in_paper(problem: Problem) -> Problem:
    """The same problem, with the paper's objectives."""
    bank = problem.bank._replace(cost=problem.bank.tokens, seconds=np.ones_like(problem.bank.seconds))
    return replace(problem, objectives=PAPER_OBJECTIVES, bank=bank)


SEARCH_ROWS, TEST_ROWS, TASKS = 20, 50, range(10)


class Protocol:
    """One simulated task, split and judged as in the paper."""

    def __init__(self, seed: int) -> None:
        problem, rows = simulated(seed, SEARCH_ROWS + TEST_ROWS), np.arange(SEARCH_ROWS + TEST_ROWS)
        self.split = Split(problem, seed, np.split(rows, [SEARCH_ROWS]))
        self.judged = Split(as_in_paper(problem), seed, np.split(rows, [SEARCH_ROWS]))

    def volume(self, served: Sequence[Workflow]) -> float:
        return hypervolume(self.judged.held_out(served), CORNER)

    def scalar(self, rounds: int) -> float:
        problem, rng, served = self.judged.problem, np.random.default_rng(self.split.seed), []
        for preference in problem.preferences:
            trials = Trials(problem.scorer(self.judged.rows))
            next(within([np.inf], scalar_tree(preference, problem, rng), trials, rounds, 1))
            served += trials.best(preference[None], self.split.cheapest)
        return self.volume(served)

    def baselines(self) -> dict[str, float]:
        """The hypervolumes that owe nothing to either preset. They are kept."""
        file = CACHE / "protocol" / f"{self.split.seed}.json"
        if not file.exists():
            problem, rows = self.judged.problem, np.arange(SEARCH_ROWS + TEST_ROWS)
            fair, ceiling = exhaustive(
                problem, problem.scorer(rows), np.array([rows < SEARCH_ROWS, rows >= SEARCH_ROWS])
            )
            found = {f"scalar, {rounds} rounds": self.scalar(rounds) for rounds in (20, 100)}
            found |= {"exhaustive": self.volume(fair), "exhaustive on the test": self.volume(ceiling)}
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(found))
        return dict(json.loads(file.read_text()))

    def volumes(self) -> dict[str, float]:
        """Every row's hypervolume."""
        spent, front = searched(self.split, 100 * max(BUDGETS), preset="paper")
        fronts = {"default": searched(self.split, spent)[1], "paper": front}
        return {name: self.volume(looked_up(self.split, each)) for name, each in fronts.items()} | self.baselines()


def run(quick: bool = False) -> pd.DataFrame:
    """Mean hypervolumes, and how far the first row is above each. A quick run has only short scalar searches."""
    if quick:
        volumes = pd.DataFrame({f"scalar, {n} rounds": Protocol(seed).scalar(n) for n in (20, 5)} for seed in (0, 1, 2))
    else:
        volumes = pd.DataFrame(Protocol(seed).volumes() for seed in TASKS)
    lead = 100 * volumes.rsub(volumes.iloc[:, 0], axis=0) / volumes.mean()
    table = {"tasks": len(volumes), "hypervolume": volumes.mean(), "±": volumes.apply(margin)}
    return pd.DataFrame(table | {"first row's lead, %": lead.mean(), "± %": lead.apply(margin)}).rename_axis("method")
