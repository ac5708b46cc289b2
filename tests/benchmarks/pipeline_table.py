"""Recorded runs of real pipelines, with every choice of a model for each step, replayed to a search.

`hotpotqa` has a planner and a solver, and `gpqa` one call. The recordings hold scores and costs but no text, so only
the choice of models can be searched. Scripted models bill what was recorded, at their own prices, and a first step is
paid for once. The search is given the pipeline as a `program`, with default settings. The models take any prompt and
ignore what it adds, so the search must pay to learn that rewrites and worked examples gain nothing here.

Regret is the utility lost against the whole table, in points, as a mean over eleven evenly spaced weights on accuracy
and cost. Spend is a share of running the whole table.
"""

import json
import re
from functools import cache

import numpy as np
import pandas as pd

import moflow_nb as mf
from benchmarks.folders import RECORDINGS
from benchmarks.matrix_ucb import Matrix
from benchmarks.problems import preferences_for
from benchmarks.scratch_runs import search_within
from moflow_nb.evaluation.objectives import utility
from moflow_nb.models.calls import Reply
from moflow_nb.workflows.workflow import from_plain

PIPELINES, NAMES, PREFERENCES = ("hotpotqa", "gpqa"), ["accuracy", "cost"], preferences_for(2)


class Table:
    """Scores and costs by [assignment, question]."""

    def __init__(self, name):
        runs = pd.read_json(RECORDINGS / "pipelines" / name / "runs.jsonl.gz", lines=True, precise_float=True)
        listed = json.loads((RECORDINGS / "pipelines" / name / "prices.json").read_text("utf-8"))
        self.prices = {model: mf.Price(*(usd[key] for key in mf.Price._fields[:2])) for model, usd in listed.items()}
        self.steps = list(runs["steps"][0])
        wide = runs.assign(steps=[tuple(each.values()) for each in runs["steps"]]).pivot(
            index="steps", columns="question"
        )
        self.arms = {models: place for place, models in enumerate(wide.index)}
        self.score, self.usd, self.first_usd = (wide[key].to_numpy(float) for key in ("score", "usd", "first_step_usd"))
        self.first_arm = {models[0]: place for models, place in self.arms.items()}
        self.utilities = np.c_[self.score.mean(1), utility("cost", self.usd.mean(1))] @ PREFERENCES.T

    def program(self, row, ask):
        said = ""
        for step in self.steps:
            said = ask(step, f"{row['input']}\n{said}")
        return said


table_for = cache(Table)


class Replayed:
    """One model in any step of a table. A reply names the models so far, from which the grader looks up the score."""

    max_tokens, timed, instant = 8192, False, True

    def __init__(self, table, name):
        self.table, self.name, self.price = table, name, table.prices[name]

    def accepts(self, request):
        return True

    def __call__(self, request):
        table, asked = self.table, request.messages[-1][1]
        if not asked.startswith("Question"):
            return Reply("I cannot say.", request.tokens(), 200)
        question = int(asked.split()[1])
        models = (*re.findall(r"Plan by (.+)", asked), self.name)
        if (arm := table.arms.get(models)) is None:
            text, usd = f"Plan by {self.name}", table.first_usd[table.first_arm[self.name], question]
        else:
            text, usd = f"Answer: {arm}", table.usd[arm, question] - table.first_usd[arm, question]
        written = int(1e6 * usd / 2 / self.price.output_usd_per_mtok)  # the split is not recorded, and changes no bill
        return Reply(text, round(1e6 * (usd - self.price.of(0, written)) / self.price.input_usd_per_mtok), written)


class Pipeline:
    """One seed of one table."""

    def __init__(self, name, seed):
        self.table, self.seed, rng = table_for(name), seed, np.random.default_rng([seed, 1])
        self.questions, self.full_price = rng.permutation(self.table.score.shape[1]), float(self.table.usd.sum())
        self.examples = [mf.Example(f"Question {number}", str(number)) for number in self.questions]
        self.models = [Replayed(self.table, model) for model in self.table.first_arm]

    def search(self, budget, **options):
        """A search with `budget` per cent of the full price; None if that is too little to start."""
        scores = self.table.score

        def recorded_score(answer, target):
            return float(scores[int(answer), int(target)]) if answer.isdecimal() else 0.0

        asked = {"objectives": NAMES, "grader": recorded_score, "program": self.table.program}
        asked |= {"seed": self.seed, "holdout": 0}
        return search_within(self.examples, self.models, budget / 100 * self.full_price, **asked | options)

    def matrix(self):
        """The table as matrix UCB meets it."""
        table = self.table
        score, usd, first = (each[:, self.questions] for each in (table.score, table.usd, table.first_usd))
        places, values = np.arange(usd.size).reshape(usd.shape), np.stack([score, usd], -1)
        calls = np.stack([places[[table.first_arm[models[0]] for models in table.arms]], usd.size + places], -1)
        return Matrix(NAMES, np.stack([values, np.ones_like(values)], 2), calls, np.append(first, usd - first))

    def regret_of(self, arms):
        """The regret of serving an assignment for each preference; with None, the lowest list prices."""
        if arms is None:
            prices = [sum(self.table.prices[model].of(1, 1) for model in models) for models in self.table.arms]
            arms = np.argmin(prices)
        return 100 * float((self.table.utilities.max(0) - self.table.utilities[arms, range(len(PREFERENCES))]).mean())

    def regret(self, result):
        def arm(entry):
            return self.table.arms[tuple(step.model for step in from_plain(entry["workflow"]).steps)]

        picks = result and [arm(result.pick(**dict(zip(NAMES, w, strict=True))).entry) for w in PREFERENCES]
        return self.regret_of(picks)
