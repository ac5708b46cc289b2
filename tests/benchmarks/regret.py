"""Held-out regret.

Split the examples in half, and search on one half. For each test preference, take the utility of the served workflow on
the other half. Subtract it from the utility, on that same half, of what an exhaustive search of the first half would
have served. The mean over the preferences is the regret, in points: hundredths on the product's `utility` scales, where
one point is one per cent of accuracy.

An exhaustive search fits the noise in its half too, so a cautious search can have a regret below zero.

None of these spaces can be listed. So the reference scores every single call, every review of one, and every vote and
cascade of three (one order of each pair). Then, for each preference, it scores all neighbours of the three best
workflows so far, until those three stay the same. It sees the whole first half, and pays nothing.

Running a workflow costs more than summing its scores over ten different halves, so ten seeds are searched together.
Each seed chooses by its own first half alone, from all that was scored. The answers are kept in `runs/bench/`.

Hypervolume is that of the served workflows on the held-out half, as a share of the reference's. It is measured from
zero for the shares, and from seven times the worst single call for cost and latency.
"""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import combinations, product
from random import Random

import numpy as np

from benchmarks.bank import Scorer
from benchmarks.folders import CACHE
from benchmarks.problems import BLOCK, Problem, problem_for
from moflow_nb.algorithms.pareto import hypervolume
from moflow_nb.evaluation.objectives import LOG_SCALES
from moflow_nb.jobs.edits import Space, Steps, in_role
from moflow_nb.workflows.control import Lanes
from moflow_nb.workflows.workflow import Step, Workflow, from_plain, to_plain

SAMPLE_COUNTS = (1, 2, 3, 4, 5)


def voter(step: Step) -> Step:
    return replace(step, vote=True)


def escalation(step: Step) -> Step:
    return replace(step, when="disagree", sees="task")


class Neighbours:
    """The workflows of a problem, as a place for local search."""

    def __init__(self, problem: Problem) -> None:
        self.firsts, self.voters = problem.steps, [*map(voter, problem.steps)]
        self.later = [*map(escalation, problem.steps), *(in_role("reviewer", model) for model in problem.reviewers)]

    def family(self) -> Iterator[Steps]:
        """Those that are scored whatever they promise."""
        for first in self.firsts:
            for samples in SAMPLE_COUNTS:
                yield (head := replace(first, samples=samples),)
                yield from ((head, step) for step in self.later if samples > 1 or step.sees != "task")
        for (one, other), last in product(combinations(range(len(self.firsts)), 2), self.voters + self.later):
            yield self.firsts[one], self.voters[other], last

    def of(self, steps: Steps) -> Iterator[Steps]:
        """One step replaced, resampled, moved to the front, left out or added."""
        voting = 1 + sum(step.vote for step in steps)
        for place, old in enumerate(steps):
            others = self.later if place >= voting else self.voters if place else self.firsts
            others = others if old.samples == 1 else [replace(step, samples=old.samples) for step in others]
            for new in [*others, *(replace(old, samples=samples) for samples in SAMPLE_COUNTS)]:
                yield (*steps[:place], new, *steps[place + 1 :])
            if place:
                yield (rest := steps[:place] + steps[place + 1 :])
                if old.vote:
                    yield (replace(old, vote=False), voter(rest[0]), *rest[1:])
                    yield (replace(old, vote=False), *rest[1:])
        for place, new in [*product([voting], self.voters), *product(range(voting, len(steps) + 1), self.later)]:
            yield (*steps[:place], new, *steps[place:])


TIE_BREAK = 1e-6  # a little weight on every objective, as in `pick`
BEAM = 3


def exhaustive(problem: Problem, scorer: Scorer, subsets: Lanes, beam: int = BEAM) -> list[list[Workflow]]:
    """The best workflow for each preference on each subset of the scorer's rows, given as a mask."""
    near, weights, masks = Neighbours(problem), problem.preferences + TIE_BREAK, subsets.T.astype(np.float32)
    scored, built = dict[Workflow, None](), cache(lambda steps: problem.fits(steps) and problem.space.built(steps))
    utilities, expanded = np.empty((len(subsets), len(weights), 0), np.float32), set[int]()
    wanted: Iterable[Steps] = near.family()
    while new := [each for each in dict.fromkeys(map(built, wanted)) if each and each not in scored]:
        scored |= dict.fromkeys(new)
        above, below = np.stack([scorer.tallies(scorer.run(workflow)) @ masks for workflow in new], -1)
        scaled = scorer.scaled(above / np.maximum(below, 1e-9))
        utilities = np.concatenate([utilities, np.einsum("po,osw->spw", weights, scaled)], -1)
        listed, best = list(scored), set(np.argsort(-utilities, kind="stable")[..., :beam].ravel().tolist())
        wanted = [steps for place in sorted(best - expanded) for steps in near.of(listed[place].steps)]
        expanded |= best
    return [[listed[place] for place in places] for places in utilities.argmax(-1)]


def reference_for(problem: Problem, seed: int) -> list[Workflow]:
    """What the exhaustive search serves for each preference."""
    block, place = divmod(seed, BLOCK)
    file = CACHE / "references" / f"{problem.name}-{block}.json"
    if not file.exists():
        rows = np.arange(len(problem.examples))
        masks = np.array([np.isin(rows, problem.halves(block * BLOCK + each)[0]) for each in range(BLOCK)])
        served = exhaustive(problem, problem.scorer(rows), masks)
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}")  # another process may be reading
        draft.write_text(json.dumps([[to_plain(workflow) for workflow in each] for each in served]))
        draft.replace(file)
    return [from_plain(plain) for plain in json.loads(file.read_text())[place]]


class Split:
    """One seed of one problem."""

    def __init__(self, problem: Problem, seed: int, parts: Sequence[Lanes] = ()) -> None:
        self.problem, self.seed = problem, seed
        self.rows, held_rows = parts or problem.halves(seed)
        self.full_price, self._held_out = problem.full_price(self.rows), problem.scorer(held_rows)
        self._utilities: dict[Workflow, Lanes] = {}

    @cached_property
    def reference(self) -> list[Workflow]:
        return reference_for(self.problem, self.seed)

    @cached_property
    def cheapest(self) -> Workflow:
        """What a search that has measured nothing serves: the plain call with the lowest list price. A tie is drawn."""
        models = Random(self.seed).sample(self.problem.models, len(self.problem.models))
        model = min(models, key=lambda model: model.price.of(1, 1) if model.price else np.inf)
        return Workflow((Step(model.name),))

    def held_out(self, workflows: Sequence[Workflow]) -> Lanes:
        """Utilities on the other half, [workflow, objective]."""
        for workflow in set(workflows) - self._utilities.keys():
            self._utilities[workflow] = self._held_out.utilities(self._held_out.run(workflow))
        return np.array([self._utilities[workflow] for workflow in workflows])

    def regrets(self, served: Sequence[Workflow]) -> Lanes:
        """The regret for each preference, in points."""
        return np.asarray(
            100 * (self.problem.preferences * (self.held_out(self.reference) - self.held_out(served))).sum(1)
        )

    def hypervolume(self, served: Sequence[Workflow]) -> float:
        """The served workflows' hypervolume, as a share of the reference's."""
        worst, names = self.held_out(self.problem.space.singles).min(0), self.problem.space.objectives
        corner = [
            low - np.log10(Space.most_calls) / LOG_SCALES[name].decades if name in LOG_SCALES else 0
            for name, low in zip(names, worst, strict=True)
        ]
        return hypervolume(self.held_out(served), corner) / hypervolume(self.held_out(self.reference), corner)


def split_for(name: str, seed: int) -> Split:
    """A seed of one of the benchmark's problems."""
    return Split(problem_for(name, seed), seed)
