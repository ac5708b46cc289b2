"""The peers.

Every peer works in trials: propose a workflow, run it on the first n search examples, and learn its values. It serves
the trial that looked best for each preference. They all get every advantage that we could think of:

- Our call cache. A call is paid for once, and all trials meet the same examples, so most late trials are free.
- Hindsight. Each runs once for every n in `EXAMPLES`. The best n is chosen afterwards, for each problem and budget.
- No expensive mistakes. A trial that would pass the budget is refused for free, and the peer may propose others.
- No idle workflows. Proposals are tidied by the product's own `Space.built`.

A peer is a generator: it yields a workflow, and is sent its values, or `None` for a refusal. One run gives the readings
for all budgets. It stays within the smallest until `PATIENCE` trials have been refused, is read, and goes on within the
next.

The parameters are conditional: a step's model and role exist only if the step does. Counts are on log scales, so that
about half of the random proposals are single calls, as they should be when calls cost money. A step that does not fit
is left out.

In the manner of AFlow: each node of the tree is a whole workflow with one score. A round picks a parent among the four
best and the empty start, mostly by a softmax of their scores and sometimes at random, and makes one edit that has not
been tried. AFlow has a model propose the edit. Here it is drawn from the same operators as everyone's.

Free trials would let a peer run for ever, so each has a cap: 300 trials for TPE (12 for each example, if that is
fewer), 1,000 for NSGA-II, 500 for random search and 100 for each scalar search. Refused trials do not count. Once a
peer has reached its cap, more money buys it nothing, and its curve ends.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import optuna
from scipy.special import softmax

from benchmarks.bank import Scorer
from benchmarks.methods import Reading
from benchmarks.problems import Problem
from benchmarks.regret import TIE_BREAK, Split, escalation, voter
from moflow_nb.jobs.edits import Chooser, Draft, Space, in_role
from moflow_nb.workflows.control import Lanes
from moflow_nb.workflows.workflow import Step, Workflow


class Trials:
    """The workflows that a peer has tried, and what it has paid."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self.usd = scorer, 0.0
        self.utilities: dict[Workflow, Lanes] = {}
        self._paid = np.zeros(scorer.bank.cost.size, bool)

    def attempt(self, workflow: Workflow, limit: float) -> Lanes | None:
        """A workflow's utilities; None, and nothing paid, if they cannot be had within `limit` dollars in all."""
        if workflow not in self.utilities:
            end = self.scorer.run(workflow)
            places = np.concatenate([each.place[ran & ~self._paid[each.place]] for each, ran in end.heard])
            usd = self.usd + float(self.scorer.bank.cost.take(places).sum(dtype=float))
            if usd > limit:
                return None
            self.usd, self._paid[places], self.utilities[workflow] = usd, True, self.scorer.utilities(end)
        return self.utilities[workflow]

    def best(self, preferences: Lanes, otherwise: Workflow) -> list[Workflow]:
        """The best so far for each preference."""
        if not (tried := list(self.utilities)):
            return [otherwise] * len(preferences)
        return [tried[at] for at in (np.array([*self.utilities.values()]) @ (preferences + TIE_BREAK).T).argmax(0)]


Proposals = Generator[Workflow, Lanes | None]
Peer = Callable[[Problem, np.random.Generator], Proposals]
EXAMPLES, PATIENCE = (8, 20, 50, 150, 400), 10


def within(budgets: Sequence[float], proposals: Proposals, trials: Trials, most: int, patience: int) -> Iterator[None]:
    """Run up to `most` trials, and pause at the end of each budget, given in dollars."""
    workflow = next(proposals)
    for limit in budgets:
        refusals = 0
        while most and refusals < patience:
            utilities = trials.attempt(workflow, limit)
            most, refusals = most - (utilities is not None), refusals + (utilities is None)
            workflow = proposals.send(utilities)
        yield


def readings(
    peer: Peer, most: Callable[[int], int], split: Split, budgets: Sequence[float], preferences: Lanes | None = None
) -> Iterator[Reading]:
    """A peer as a method, with up to `most(size)` trials of each size."""
    problem, dollar = split.problem, 100 / split.full_price
    preferences = problem.preferences if preferences is None else preferences
    for size in dict.fromkeys(min(size, len(split.rows)) for size in EXAMPLES):
        trials = Trials(problem.scorer(split.rows[:size]))
        proposals = peer(problem, np.random.default_rng([split.seed, size, *(100 * preferences[0]).astype(int)]))
        pauses = within([budget / dollar for budget in budgets], proposals, trials, most(size), PATIENCE)
        for budget, _ in zip(budgets, pauses, strict=True):
            yield Reading(budget, trials.usd * dollar, trials.best(preferences, split.cheapest), size)


def suggested(trial: Any, problem: Problem) -> Workflow:
    """The workflow that an Optuna trial stands for."""
    models, roles = list(problem.space.models), list(problem.roles)
    voters = trial.suggest_int("voters", 1, Space.most_calls, log=True)
    later = trial.suggest_int("groups", 1, Space.most_groups, log=True) - 1
    resampled = problem.most_uses > 1 and trial.suggest_categorical("resampled", [False, True])
    steps: tuple[Step, ...] = ()
    for place in [*(f"voter {n}" for n in range(voters)), *(f"later {n}" for n in range(later))]:
        model, votes = trial.suggest_categorical(f"{place} model", models), place.startswith("voter")
        if not votes and problem.reviewers and trial.suggest_categorical(f"{place} reviews", [False, True]):
            step = in_role("reviewer", model)
        else:
            role = trial.suggest_categorical(f"{place} role", roles) if len(roles) > 1 else roles[0]
            step = Step(model, role, problem.roles[role])
            step = step if not steps else voter(step) if votes else escalation(step)
        if resampled:
            step = replace(step, samples=trial.suggest_int(f"{place} samples", 1, min(5, problem.most_uses), log=True))
        steps += (step,) if problem.fits((*steps, step)) else ()
    shorter = [*(steps[:length] for length in range(len(steps), 0, -1)), (replace(steps[0], samples=1),)]
    return next(filter(None, map(problem.space.built, shorter)))


def optuna_study(sampler: Callable[..., Any], problem: Problem, rng: np.random.Generator) -> Proposals:
    """A multi-objective study. A refused trial is marked as failed, which samplers ignore."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    directions = [optuna.study.StudyDirection.MAXIMIZE] * len(problem.objectives)
    study = optuna.create_study(directions=directions, sampler=sampler(seed=int(rng.integers(2**31))))
    while True:
        trial = study.ask()
        utilities = yield suggested(trial, problem)
        if utilities is None:
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
        else:
            study.tell(trial, utilities.tolist())


tpe = partial(readings, partial(optuna_study, optuna.samplers.TPESampler), lambda size: min(12 * size, 300))
nsga2 = partial(
    readings, partial(optuna_study, partial(optuna.samplers.NSGAIISampler, population_size=20)), lambda _: 1000
)
random_search = partial(readings, partial(optuna_study, optuna.samplers.RandomSampler), lambda _: 500)


PARENTS, UNIFORM_SHARE, SHARPNESS, ROUNDS = 4, 0.3, 20, 100


def scalar_tree(preference: Lanes, problem: Problem, rng: np.random.Generator) -> Proposals:
    """A search for one preference."""
    chooser, scores = Chooser(lambda: problem.steps[rng.integers(len(problem.steps))], rng), dict[Workflow, float]()
    while True:
        best, parent = sorted(scores, key=scores.__getitem__)[-PARENTS:], None
        if best and rng.random() < UNIFORM_SHARE:
            parent = chooser.choose([None, *best])
        elif best:
            parent = best[rng.choice(len(best), p=softmax([SHARPNESS * scores[each] for each in best]))]
        children = (edit.results[0] for edit in problem.space.edits(Draft(parent), chooser))
        child = next((each for each in children if each not in scores), parent or Workflow((chooser.draw(),)))
        if (utilities := (yield child)) is not None:
            scores[child] = float(utilities @ (preference + TIE_BREAK))


def scalar_each(split: Split, budgets: Sequence[float]) -> Iterator[Reading]:
    """The paper's protocol: every preference gets the whole budget. The spend shown is that of one of them."""
    preferences = split.problem.preferences
    runs = [readings(partial(scalar_tree, each), lambda _: ROUNDS, split, budgets, each[None]) for each in preferences]
    for parts in zip(*runs, strict=True):
        spent = float(np.mean([part.spent for part in parts]))
        yield parts[0]._replace(spent=spent, served=[part.served[0] for part in parts])


def in_turns(problem: Problem, rng: np.random.Generator) -> Proposals:
    """A scalar search for each preference, taking turns."""
    searches = [scalar_tree(preference, problem, rng) for preference in problem.preferences]
    waiting = [next(search) for search in searches]
    for turn in cycle(range(len(searches))):
        waiting[turn] = searches[turn].send((yield waiting[turn]))


def scalar_shared(split: Split, budgets: Sequence[float]) -> Iterator[Reading]:
    """At equal total budget. The searches share one cache, and each may serve what another found."""
    return readings(in_turns, lambda _: ROUNDS * len(split.problem.preferences), split, budgets)
