"""The two presets, as methods.

Through `search` and the lookup behind `pick`, as a user would. A method takes a split and some budgets, and says what
it would serve for each test preference within each budget. The search gets the first half with `holdout=0`, and the
benchmark's roles and operators.

A recording refuses what it does not hold, which tells the search for free that roles and reviews are not worth trying.
A server gives no such hint. So here each model answers any prompt, with its recorded reply to the question in it, and
the search has its default settings: its own roles and operators, the proposer, and a reservation of the worst case
before each call. It has to pay to learn that none of them helps.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

import moflow_nb as mf
from benchmarks.problems import OPERATORS
from benchmarks.regret import Split
from benchmarks.scratch_runs import search_within
from moflow_nb.evaluation.entries import Entry
from moflow_nb.jobs import edits
from moflow_nb.models.calls import MAX_TOKENS, Model, Reply, Request
from moflow_nb.results.lookup import Front, Summary
from moflow_nb.workflows.examples import Task
from moflow_nb.workflows.workflow import Step, Workflow, from_plain

BUDGETS = [0.5 * 2**doublings for doublings in range(17)]  # per cent of the full price


class Reading(NamedTuple):
    """What a method serves for each test preference within a budget. Amounts are per cent of the full price."""

    budget: float
    spent: float
    served: Sequence[Workflow]
    setting: int | str = 0  # to be chosen in hindsight, such as the examples of a trial


Method = Callable[[Split, Sequence[float]], Iterable[Reading]]


def looked_up(split: Split, entries: Sequence[Entry]) -> list[Workflow]:
    """What `pick` serves for each test preference."""
    if not entries:
        return [split.cheapest] * len(split.problem.preferences)
    front, names = Front(entries), split.problem.space.objectives
    places = [front.best(dict(zip(names, weights, strict=True))) for weights in split.problem.preferences]
    workflows = {place: from_plain(entries[place]["workflow"]) for place in set(places)}
    return [workflows[place] for place in places]


def search_on(split: Split, budget: float, models: Sequence[Model] = (), **options: Any) -> mf.Result | None:
    """One `search` on the first half; None if the budget is too little to start."""
    problem, usd = split.problem, budget / 100 * split.full_price
    given = Task([problem.examples[row] for row in split.rows]), models or problem.models, usd
    fixed: dict[str, Any] = {"objectives": problem.space.objectives, "grader": problem.grader, "roles": problem.roles}
    fixed |= {"proposer": False, "worked": 0}  # either would add to the space
    fixed |= {"operators": OPERATORS, "holdout": 0, "seed": split.seed}
    return search_within(*given, **fixed | options)


def searched(split: Split, budget: float, **options: Any) -> tuple[float, list[Entry]]:
    """The spend and the front of that search."""
    result = search_on(split, budget, **options)
    return (100 * result.spent / split.full_price, result.front) if result else (0.0, [])


def default(split: Split, budgets: Sequence[float], **options: Any) -> Iterator[Reading]:
    """The default preset. It plans by its budget, so each budget is a search of its own. `options` go to `search`."""
    for budget in budgets:
        spent, front = searched(split, budget, **options)
        yield Reading(budget, spent, looked_up(split, front))


def paper(split: Split, budgets: Sequence[float]) -> Iterator[Reading]:
    """The paper's preset. It takes no notice of its budget until that ends, so one search gives every reading."""
    spends, fronts = [0.0], [list[Entry]()]

    def watch(summary: Summary) -> None:
        spends.append(100 * summary["spent"] / split.full_price)
        # Regret is in our utilities, so a lookup by the paper's own would be unfair to it.
        fronts.append([{key: entry[key] for key in entry if key != "utilities"} for entry in summary["front"]])

    searched(split, max(budgets), preset="paper", watch=watch)
    for budget, last in zip(budgets, np.searchsorted(spends, budgets, "right") - 1, strict=True):
        yield Reading(budget, spends[last], looked_up(split, fronts[last]))


class Obliging:
    """A recorded model that takes no notice of roles or earlier replies, as a server of recordings would."""

    max_tokens, timed = MAX_TOKENS, False

    def __init__(self, recorded: Model) -> None:
        self.recorded, self.name, self.price = recorded, recorded.name, recorded.price

    def accepts(self, request: Request) -> bool:
        return True

    def __call__(self, request: Request) -> Reply:
        question = re.split(r"\n\n(?:Previous reply|Reply 1):\n", request.messages[-1][1])[0]
        plain = Request(self.name, (("user", question),))
        reply = self.recorded(plain) if self.recorded.accepts(plain) else Reply("I cannot say.", 500, 200)
        return reply._replace(output_tokens=min(reply.output_tokens, self.max_tokens))  # a few ran on past it


def as_answered(workflow: Workflow) -> Workflow:
    """The workflow that such models really run."""
    bare = (Step(step.model, samples=step.samples, when=step.when, repeat=step.repeat) for step in workflow.steps)
    pairs = zip(bare, workflow.steps, strict=True)
    return Workflow(tuple(replace(new, vote=True) if old.vote else replace(new, sees="task") for new, old in pairs))


def unhinted(split: Split, budgets: Sequence[float]) -> Iterator[Reading]:
    """The default preset with default settings, for a recording with one reply to each question."""
    settings = {"roles": None, "operators": edits.OPERATORS, "proposer": True, "worked": None}
    for reading in default(split, budgets, models=[*map(Obliging, split.problem.models)], **settings):
        yield reading._replace(served=[*map(as_answered, reading.served)])
