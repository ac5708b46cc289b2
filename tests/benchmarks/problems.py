"""The problems on which searches are compared, and their space of workflows.

- `cruxeval`: 800 examples and 16 recorded models; accuracy and cost.
- `humaneval`: 164 examples and 8 recorded models; accuracy, cost, latency and consistency.
- `cruxeval_samples`: 800 examples and 20 recorded settings, at a notional $0.001 a call; accuracy and consistency.
- `simulated`: 300 examples, and 6 simulated models in 4 roles; all five objectives.

The recordings are not part of this repository. They are read from `../shared/data`, beside it.

A seed splits the examples in half. Seeds 0 to 29 are reported, and seeds from 1000 up are for tuning. Every ten seeds
have a simulated task of their own, so no reported task was tuned on. The recordings are the same for both, and only
their splits differ.

A workflow begins with a vote among one or more steps. Up to three more steps follow, each a review or an escalation on
disagreement. Any step may take up to five samples, and there are at most seven calls in all. On a recording, only
workflows whose every call was recorded exist.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from benchmarks.bank import REVIEW, Bank, Scorer, recorded_bank
from benchmarks.folders import RECORDINGS
from benchmarks.simulator import ROLES, simulate
from moflow_nb.algorithms.pareto import paper_preferences
from moflow_nb.evaluation.graders import Grader, resolve_grader
from moflow_nb.evaluation.objectives import OBJECTIVES, Objective
from moflow_nb.evaluation.recorded import read_recording
from moflow_nb.jobs.edits import Operator, Space, Steps, add_voters, drop, escalate, read_roles, resample, review, swap
from moflow_nb.models.calls import Model
from moflow_nb.workflows.control import Lanes
from moflow_nb.workflows.examples import Example
from moflow_nb.workflows.workflow import Step

OPERATORS: list[Operator] = [swap, swap, swap, escalate, escalate, add_voters, resample, review, drop]


def preferences_for(objectives: int) -> Lanes:
    """Eleven evenly spaced weights on two objectives, or the paper's preferences on more."""
    shares = np.linspace(0, 1, 11)
    return np.c_[shares, 1 - shares] if objectives == 2 else paper_preferences(objectives)


@dataclass(eq=False, repr=False)
class Problem:
    """What every method is given."""

    name: str
    examples: list[Example]
    models: list[Model]
    grader: Grader
    objectives: list[Objective]
    roles: dict[str, str]
    bank: Bank

    @cached_property
    def space(self) -> Space:
        models = {model.name: model for model in self.models}
        return Space(models, read_roles(self.roles), self.objectives, self.examples[0], "", OPERATORS)

    @cached_property
    def steps(self) -> list[Step]:
        """Every model in every role."""
        return [single.steps[0] for single in self.space.singles]

    @cached_property
    def reviewers(self) -> list[str]:
        return [model.name for model in self.models if (model.name, REVIEW) in self.bank.shelves]

    @cached_property
    def most_uses(self) -> int:
        """How often one workflow can send the same prompt, before the samples run out."""
        trials = 1 + max(variant.trial for each in self.objectives for variant in each.variants)
        return int(self.bank.answer.shape[1] // trials)

    @cached_property
    def preferences(self) -> Lanes:
        """The test preferences."""
        return preferences_for(len(self.objectives))

    def fits(self, steps: Steps) -> bool:
        """Whether steps of the right form are within the space's limits. Much faster than asking the space."""
        uses = Counter((step.model, step.role) for step in steps for _ in range(step.samples))
        small = uses.total() <= Space.most_calls and sum(not step.vote for step in steps) <= Space.most_groups
        return small and max(uses.values()) <= self.most_uses

    def scorer(self, rows: Lanes) -> Scorer:
        return Scorer(self.bank, self.objectives, rows)

    def halves(self, seed: int) -> list[Lanes]:
        """The rows to search on, and those held out."""
        return np.array_split(np.random.default_rng([seed, 1]).permutation(len(self.examples)), 2)

    def full_price(self, rows: Lanes) -> float:
        """What it costs to ask every model each of these rows once. Spends are shares of this."""
        shelves = [self.bank.shelf(model.name, "") for model in self.models]
        return float(self.bank.cost[shelves, 0, 0][:, rows].sum())


RECORDED = {
    "cruxeval": (["accuracy", "cost"], None),
    "humaneval": (["accuracy", "cost", "latency", "consistency"], None),
    "cruxeval_samples": (["accuracy", "consistency"], 0.001),
}
PROBLEMS = [*RECORDED, "simulated"]
SEEDS, TUNING_SEEDS, BLOCK = range(30), range(1000, 1010), 10


def simulated(seed: int, count: int = 300) -> Problem:
    """A simulated task with all five objectives."""
    examples, models, bank = simulate(seed, count)
    return Problem("simulated", examples, [*models], resolve_grader("exact"), [*OBJECTIVES.values()], ROLES, bank)


@lru_cache(maxsize=8)
def _problem(name: str, block: int) -> Problem:
    if name == "simulated":
        return simulated(block)
    if name == "tiny":  # for tests
        whole = simulated(100, 40)
        return replace(whole, name=name, models=whole.models[:3], objectives=whole.objectives[:2], roles={"plain": ""})
    names, usd_per_call = RECORDED[name]
    recording = read_recording(RECORDINGS / name, usd_per_call=usd_per_call)
    examples = [replace(example, visible_tests=()) for example in recording.examples]  # no operator here reads them
    objectives = [OBJECTIVES[each] for each in names]
    return Problem(name, examples, *recording[1:], objectives, {"plain": ""}, recorded_bank(recording))


def problem_for(name: str, seed: int) -> Problem:
    """The problem that a seed is run on."""
    return _problem(name, seed // BLOCK if name == "simulated" else 0)
