"""Regret on a planted task: the true utility that a search's picks lose, in points. Simulated.

The reference for each preference is found by local search on the truth itself. It starts from every model in every
role, and from what the user included. It then tries other models, more samples, a review and cascades around each
preference's best, until no best changes. It owes nothing to the search, which can now and then do better.
"""

from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np

from benchmarks.planted_replies import OWN_PROMPT
from benchmarks.planted_tasks import FIVE
from benchmarks.problems import preferences_for
from benchmarks.regret import escalation, voter
from moflow_nb.evaluation.objectives import utility
from moflow_nb.jobs.edits import in_role
from moflow_nb.workflows.workflow import Step, Worked, Workflow


class PlantedRegret:
    """A planted task, with the best that could be served on it."""

    def __init__(self, task):
        self.task, self.search, self.full_price = task, task.search, task.full_price
        self.names = task.objectives or FIVE
        self.preferences = preferences_for(len(self.names))

    def utilities(self, workflows):
        """[workflow, preference]"""
        vectors = [[utility(*each) for each in self.task.truth(workflow).items()] for workflow in workflows]
        return np.array(vectors) @ self.preferences.T

    def winners(self, workflows):
        return list(dict.fromkeys(workflows[place] for place in self.utilities(workflows).argmax(0)))

    def singles(self):
        worked = tuple(Worked(each.input, f"Answer: {each.target}") for each in self.task.examples[:3])
        roles = [Step(""), in_role("direct"), in_role("careful"), Step("", examples=worked)]
        roles += [Step("", role=OWN_PROMPT)] * (self.task.include == "prompt")
        return [Workflow((replace(role, model=model),)) for model in self.task.team for role in roles]

    def neighbours(self, workflow, good):
        """Those one change away. `good` are the steps worth adding."""
        steps = workflow.steps
        for place, old in enumerate(steps):
            changed = [replace(old, model=model) for model in self.task.team] + [replace(old, samples=3)]
            yield from (Workflow((*steps[:place], new, *steps[place + 1 :])) for new in changed)
        if len(steps) == 1:
            yield from (Workflow((*steps, in_role("reviewer", step.model))) for step in good)
            yield from (Workflow((*steps, voter(one), escalation(other))) for one, other in product(good, good))

    @cached_property
    def best(self):
        """The reference's utility for each preference."""
        singles = self.singles()
        good, best = [each.steps[0] for each in self.winners(singles)], []
        # The user's workflow climbs by itself, since it may start far behind a single call.
        for start in [singles, *([[self.task.included]] if self.task.included else [])]:
            scored, expanded = dict.fromkeys(start), set()
            while fresh := [each for each in self.winners(list(scored)) if each not in expanded]:
                expanded.update(fresh)
                scored |= dict.fromkeys(near for each in fresh for near in self.neighbours(each, good))
            best.append(self.utilities(scored).max(0))
        return np.max(best, axis=0)

    def regret(self, result):
        """The mean over the test preferences. With no result, the cheapest model is served."""
        weights = [dict(zip(self.names, each, strict=True)) for each in self.preferences]
        served = [result.pick(**each).workflow if result else self.task.cheapest for each in weights]
        return 100 * float((self.best - self.utilities(served).diagonal()).mean())
