"""What does an earlier run save?

`start_from=`, against a fresh search with the same budget and with larger ones.

The 800 CRUXEval questions, with recorded replies of 16 real models, are cut in two. One search spends $1 on the first
half. Later searches on the second half start from it, or from nothing. A third kind starts from a misleading run, in
which each model's replies went under another's name and price.

A search's score is the mean of w·v over eleven weights on accuracy from 0.5 to 1, in points, where v is what its pick
really does on all 400 questions. Seeds change the order of the questions; the halves and the earlier runs stay the
same. It needs the recordings in `../shared/data/cruxeval`.
"""

import tempfile
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import moflow_nb as mf
from benchmarks.folders import RECORDINGS
from moflow_nb.evaluation.objectives import utility
from moflow_nb.evaluation.recorded import read_recording
from moflow_nb.evaluation.replies import Order, ReplyTable
from moflow_nb.front_ends.result import Result
from moflow_nb.models.ledger import Ledger

BUDGETS = {"nothing": [0.03, 0.1, 0.3], "earlier run": [0.03, 0.1], "misleading run": [0.03]}
TRIALS = [(start, budget) for start, budgets in BUDGETS.items() for budget in budgets]


def score(result: Result, table: ReplyTable) -> float:
    """The mean worth of a result's picks on all the table's rows, in points."""
    worths = []
    for weight in np.linspace(0.5, 1, 11):
        workflow = result.pick(accuracy=weight, cost=1 - weight).workflow
        table.buy([Order(workflow, range(len(table.examples)))])
        end = table.outcome(workflow)
        worths.append(weight * end.lead.score.mean() + (1 - weight) * utility("cost", end.cost.mean()))
    return 100 * float(np.mean(worths))


def run(quick: bool = False) -> pd.DataFrame:
    """Means over seeds, with the half-width of the score's 95% interval."""
    examples, models, grader = read_recording(RECORDINGS / "cruxeval")
    first, second = examples[::2], examples[1::2]
    table = ReplyTable(second, Ledger({model.name: model for model in models}), grader)
    recorded: list[Any] = models
    mixed_up = [
        replace(model, replies=other.replies, max_tokens=other.max_tokens)
        for model, other in zip(recorded, recorded[::-1], strict=True)
    ]
    options: Any = {"objectives": ["accuracy", "cost"], "grader": grader, "holdout": 0, "progress": False}
    with tempfile.TemporaryDirectory() as folder:
        starts = {"nothing": None, "earlier run": mf.search(first, models, 1.0, run=f"{folder}/earlier", **options)}
        if not quick:
            starts["misleading run"] = mf.search(first, mixed_up, 1.0, run=f"{folder}/misleading", **options)
        rows = []
        for start, budget in [TRIALS[0], TRIALS[3]] if quick else TRIALS:
            for seed in range(1 if quick else 8):
                where = f"{folder}/{start} {budget} {seed}"
                result = mf.search(second, models, budget, start_from=starts[start], seed=seed, run=where, **options)
                rows.append({"start": start, "budget": budget, "spent": result.spent, "score": score(result, table)})
    groups = pd.DataFrame(rows).groupby(["start", "budget"], sort=False)
    return groups.mean().join(2.36 * groups[["score"]].sem(), rsuffix=" ±").assign(seeds=groups.size())
